"""The TUI in a real terminal, watching a real server that was started with a bare environment."""

import shlex
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

import psutil
from sage_support import new_folder, real_environment
from support import LAUNCH, RawServer, descendants, is_alive, wait_until

TMUX = shutil.which("tmux")


@unittest.skipUnless(TMUX, "tmux is not installed")
class TerminalTest(unittest.TestCase):
    def setUp(self):
        self.folder, self.environment = new_folder(), real_environment()
        self.addCleanup(self.tmux, "kill-server", check=False)

    def tmux(self, *arguments, check=True):
        command = [TMUX, "-u", "-S", str(self.folder / "sock"), "-f", "/dev/null", *arguments]
        return subprocess.run(
            command, env=self.environment, check=check, capture_output=True, encoding="utf-8"
        ).stdout

    def open_tui(self):
        """Return its process, which runs under a shell that reports its exit status."""
        script = f"{shlex.quote(LAUNCH)} tui; echo status $?; read line"
        self.tmux("new-session", "-d", "-x", "80", "-y", "24", "-c", str(self.folder), script)
        self.sees("No calls yet")
        [tui] = psutil.Process(int(self.tmux("display", "-p", "#{pane_pid}"))).children()
        return tui

    def sees(self, text):
        try:
            wait_until(lambda: text in self.tmux("capture-pane", "-p"), f"{text!r} is shown")
        except AssertionError as error:
            self.fail(f"{error}:\n{self.tmux('capture-pane', '-p')}")

    def try_snippet(self, code):
        self.tmux("send-keys", "-l", f"n{code}\r")  # In one burst, as over a slow connection.

    def test_tui_watches_cancels_and_runs_again(self):
        tui = self.open_tui()
        with RawServer(self.environment, "bare client") as server:
            version = server.call("sage_info")["sage_version"]
            self.sees("bare client")
            self.sees(version[:4])
            request = server.send(code="print(factorial(12)); sleep(100)", timeout_seconds=110)
            self.sees("479001600")
            self.sees("/110s")
            self.tmux("send-keys", "x")
            self.sees("Cancel this call?")
            self.tmux("send-keys", "y")
            self.assertEqual(server.result(request)["error"]["kind"], "cancelled")
            self.assertTrue(server.call(code="factor(2^32 + 1)")["ok"])
            self.sees("641 * 6700417")
        self.sees("0 executors")
        self.assertEqual(tui.children(), [])
        self.tmux("send-keys", "r")
        self.sees("✓ ok · tui")
        self.sees("641 * 6700417")
        started = [child.pid for child in descendants(tui.pid)]
        self.tmux("send-keys", "q")
        self.sees("status 0")
        self.assertEqual(list(filter(is_alive, started)), [])

    def start_own_call(self):
        tui = self.open_tui()
        self.try_snippet("print(2^20); sleep(100)")
        self.sees("1048576")
        return tui, [child.pid for child in descendants(tui.pid)]

    def test_tui_leaves_nothing_running_when_terminated(self):
        tui, started = self.start_own_call()
        tui.terminate()
        self.sees(f"status {128 + signal.SIGTERM}")
        self.assertEqual(list(filter(is_alive, started)), [])

    def test_tui_leaves_nothing_running_when_its_terminal_closes(self):
        tui, started = self.start_own_call()
        self.tmux("kill-server")
        wait_until(lambda: not is_alive(tui.pid), "the TUI has gone")
        self.assertEqual(list(filter(is_alive, started)), [])
        home = Path(self.environment["SAGEMATH_MCP_HOME"])
        self.assertEqual(list(home.glob("sockets/*")), [])
