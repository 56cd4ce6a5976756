"""The REPL as a program on the fake Sage, behind a pipe and on a pseudo-terminal."""

import contextlib
import os
import pty
import re
import signal
import subprocess
import sys
import termios
import threading
import unittest

from support import HANG, LAUNCH, PATIENCE, PNG, ROOT, Scratch, descendants, is_alive

COLOUR = re.compile(r"\x1b\[(?:\d+;)*[349][0-8](?:;\d+)*m")


class PipeTest(Scratch, unittest.TestCase):
    def test_it_prints_plain_text(self):
        script = ":session s\ndef f(n):\n\n    return n + 1\nf(1)\nprint('\\x1b[2J')"
        done = self.launch("repl", input=script, FORCE_COLOR="1")
        self.assertEqual((done.returncode, done.stdout), (0, "2\n\\x1b[2J\n"))
        self.assertFalse((self.home / "repl-history").exists())

    def test_a_failure_sets_the_status_but_stops_nothing(self):
        for failure in ("1 / 0", ":nonsense", "f(", f":bg {HANG}"):
            with self.subTest(failure=failure):
                done = self.launch("repl", input=f"1\n{failure}\n")
                self.assertEqual((done.returncode, done.stdout), (1, "1\n"))
        done = self.launch("repl", input="1 / 0\n2\n:quit\n3\n")
        self.assertEqual((done.returncode, done.stdout), (1, "2\n"))

    def test_flags(self):
        flags = ["--session", "s", "--latex", "--cwd", "bin"]
        done = self.launch("repl", *flags, input="a = len(os.listdir())\na\n")
        self.assertEqual(done.stdout, "1\n\\mathrm{1}\n")
        for flag, value, cause in (("--timeout", "0", "above 0"), ("--cwd", "none", "existing")):
            done = self.launch("repl", flag, value)
            self.assertEqual(done.returncode, 2)
            self.assertIn(cause, done.stderr)

    def test_a_file_as_stdin(self):
        script = self.folder / "script"
        script.write_bytes(b"\xef\xbb\xbf:latex off\r\n1 + 1\r\n'\xe9'\r\n")
        with script.open() as stdin:
            done = subprocess.run([LAUNCH, "repl"], stdin=stdin, capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stdout), (2, "2\n"))
        self.assertIn("Line 3 of stdin is not UTF-8", done.stderr)

    def test_the_first_prompt_needs_no_slow_import(self):
        code = (
            "import sys, sagemath_mcp_repl.main, sagemath_mcp_repl.terminal\n"
            "print({'mcp', 'pydantic', 'rich', 'pygments.lexers.python'} & set(sys.modules))"
        )
        roots = {"PYTHONPATH": f"{ROOT}:{ROOT / 'repl'}"}
        self.assertEqual(
            subprocess.check_output([sys.executable, "-c", code], env=roots), b"set()\n"
        )


class OnTerminal:
    """Holds every byte that the REPL writes, escapes included."""

    def __init__(self, environment):
        self.near, self.far = pty.openpty()
        termios.tcsetwinsize(self.far, (24, 200))
        self.modes = termios.tcgetattr(self.far)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.far)
        self.process = subprocess.Popen(
            [LAUNCH, "repl"], env=environment, cwd="/", start_new_session=True, **streams
        )
        self.written, self._seen, self._arrived = b"", 0, threading.Condition()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with contextlib.suppress(OSError):
            while data := os.read(self.near, 1 << 16):
                with self._arrived:
                    self.written += data
                    self._arrived.notify()

    def expect(self, text):
        with self._arrived:
            if not self._arrived.wait_for(
                lambda: text.encode() in self.written[self._seen :], PATIENCE
            ):
                raise AssertionError(f"No {text!r} in {self.written[self._seen :]!r}")
            self._seen = self.written.index(text.encode(), self._seen) + len(text.encode())

    def type(self, keys, *, until=""):
        os.write(self.near, keys.encode())
        self.expect(until)

    def close(self):
        self.process.terminate()
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
        os.close(self.far)
        self._reader.join(PATIENCE)
        os.close(self.near)


class TerminalTest(Scratch, unittest.TestCase):
    def start(self, **variables):
        usual = {"TERM": "xterm-256color", "PROMPT_TOOLKIT_NO_CPR": "1"}
        terminal = OnTerminal({**self.environment, **usual, **variables})
        self.addCleanup(terminal.close)
        terminal.expect("sage:")
        return terminal

    def test_every_way_out_leaves_nothing_running(self):
        for number in (None, signal.SIGTERM, signal.SIGHUP):
            with self.subTest(signal=number):
                terminal = self.start()
                terminal.type(f":bg {HANG}\r:session s\r6 * 700\r", until="4200")
                if number:
                    terminal.type(f"print(6 * 800); {HANG}\r", until="4800")
                family = descendants(terminal.process.pid)
                if number:
                    terminal.process.send_signal(number)
                else:
                    terminal.type("\x04", until="Quit? [y/N]")
                    terminal.type("\r6 * 900\r", until="5400")
                    terminal.type("\x04", until="Quit? [y/N]")
                    terminal.type("y\r")
                self.assertEqual(terminal.process.wait(PATIENCE), 128 + number if number else 0)
                self.assertGreater(len(family), 3)
                self.assertEqual([child for child in family if is_alive(child.pid)], [])
                self.assertEqual(termios.tcgetattr(terminal.far), terminal.modes)
                self.assertEqual(os.listdir(self.folder / "tmp"), [])

    def test_a_signal_ends_the_editor_too(self):
        terminal = self.start(EDITOR="sh -c 'echo editing; exec sleep 600'")
        terminal.type("\x18\x05", until="editing")
        family = descendants(terminal.process.pid)
        terminal.process.terminate()
        self.assertEqual(terminal.process.wait(PATIENCE), 143)
        self.assertEqual([child for child in family if is_alive(child.pid)], [])

    def test_escapes_and_markup_stay_text(self):
        terminal = self.start()
        terminal.type("t = '\\x1b]0;title\\x07[' + 'red]:smile:'; print(t); raise OSError(t)\r")
        for _ in range(2):
            terminal.expect("\\x1b]0;title\\x07[red]:smile:")
        self.assertNotIn(b"\x1b]0;", terminal.written)

    def test_no_color(self):
        for variables, has_colour in (({}, True), ({"NO_COLOR": "1"}, False)):
            terminal = self.start(PAGER="cat", **variables)
            terminal.type("1 / 0\r:raw\r", until="bytes as sent")
            self.assertEqual(bool(COLOUR.search(terminal.written.decode())), has_colour)

    def test_a_dumb_terminal(self):
        terminal = self.start(TERM="dumb")
        terminal.type("1 / 0\r6 * 700\r", until="4200")
        self.assertIn(b"\nZeroDivisionError on line 1: division by zero\r\n", terminal.written)

    def test_a_failing_editor_loses_nothing(self):
        terminal = self.start(EDITOR="false")
        terminal.type("6 * 700\x18\x05", until="false exited with 1")
        terminal.type("\r", until="4200")

    def test_a_picture_is_drawn_in_kitty(self):
        terminal = self.start(TERM="xterm-kitty")
        terminal.type(f"picture({PNG!r})\r", until=str(self.home / "images"))
        self.assertIn(b"\x1b_Ga=T,f=100,q=2,m=0;iVBORw0KGgo", terminal.written)

    def test_history_off_leaves_no_code_on_disk(self):
        terminal = self.start(SAGEMATH_MCP_HISTORY="0")
        terminal.type("6 * 700\r\x04", until="4200")
        self.assertEqual(terminal.process.wait(PATIENCE), 0)
        self.assertEqual([path for path in self.home.rglob("*") if path.is_file()], [])

    def test_an_unusable_home_is_only_a_warning(self):
        self.home.write_text("not a folder")
        terminal = self.start()
        terminal.expect("Warning: Entries are not being saved")
        terminal.type("6 * 700\r", until="4200")
        self.assertEqual(self.home.read_text(), "not a folder")
