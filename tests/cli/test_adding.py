"""`setup --add` and the hints that lead to it, on the fake Sage and with stand-ins for installers."""

import contextlib
import io
import os
import re
import signal
import subprocess
import unittest
from unittest import mock

from support import RawServer, Scratch, write_fake_sage

from sagemath_mcp.cli import installers
from sagemath_mcp.engine.sage import packages
from sagemath_mcp.values.remedies import Remedy

KNOWN = "librsvg latte_int plantri gap_package_hap database_knotinfo tdlib"
LACKING = "error = RuntimeError(); error.lacks = {!r}; raise error"


class WithASage(Scratch, unittest.TestCase):
    def setUp(self):
        super().setUp()
        self.prefix = self.folder / "my home" / "sage"
        self.log = self.folder / "log"
        prelude = f"""export FAKE_PACKAGES='{KNOWN}' FAKE_PACKAGES_IN='{self.prefix}/bin'
        case $2 in assert*) [ ! -e '{self.prefix}/broken' ]; exit;; esac"""
        self.sage = write_fake_sage(self.prefix / "bin" / "sage", prelude)
        self.environment["SAGE_EXECUTABLE"] = self.sage
        self.environment["PATH"] = os.environ["PATH"] = f"{self.folder}/tools:{os.defpath}"

    def make(self, *paths):
        for path in paths:
            (self.prefix / path).parent.mkdir(parents=True, exist_ok=True)
            (self.prefix / path).touch()

    def make_conda(self):
        self.make("conda-meta/sage-10.9-py313_0.json", "conda-meta/gap-core-4.15.1-h6_2.json")

    def make_passagemath(self):
        record = "lib/python3.11/site-packages/passagemath_standard-10.6.1.dist-info/METADATA"
        self.make(record)
        fields = "Name: passagemath-standard\nVersion: 10.6.1\nProvides-Extra: tdlib\n"
        (self.prefix / record).write_text(fields + "Provides-Extra: database-cremona-ellcurve\n")

    def make_private(self):
        self.make(".installed", "../setup.lock")

    def stand_in(self, path, steps):
        path.parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_text(f'#!/bin/sh\necho "$*" >> {self.log}\ncd "{self.prefix}"\n{steps}\n')
        path.chmod(0o755)

    def conda_does(self, steps):
        self.stand_in(self.folder / "tools" / "micromamba", steps)

    def pip_does(self, steps):
        self.stand_in(self.prefix / "bin" / "python", steps)

    def files(self):
        return sorted(self.prefix.parent.rglob("*"))


class Adding(WithASage):
    def setUp(self):
        super().setUp()
        self.make_conda()
        self.make_private()

    def test_the_hints_command_serves_a_running_server_and_its_session_lives_on(self):
        self.conda_does("touch bin/librsvg")
        with RawServer(self.environment) as server:
            server.call(code="kept = 41", session="s")
            self.assertIn("librsvg", server.call("sage_info")["packages"]["missing"])
            hint = server.call(code=LACKING.format("librsvg"))["error"]["hint"]
            shell = {**self.environment, "SAGE_EXECUTABLE": ""}
            command = re.search("`(.*)`", hint)[1]
            done = subprocess.run(command, shell=True, env=shell, capture_output=True, text=True)
            self.assertIn("Added librsvg", done.stdout, done.stderr)
            for request in [server.send("sage_info") for _ in range(3)]:
                self.assertEqual(server.result(request)["packages"]["present"], ["librsvg"])
            self.assertEqual(server.call(code="kept + 1", session="s")["result"], "42")
        self.assertIn("already has librsvg", self.launch("setup", "--add", "LibRSVG").stdout)
        (call,) = self.log.read_text().splitlines()
        self.assertLessEqual({"sage=10.9=py313_0", "gap-core=4.15.1=h6_2"}, set(call.split()))

    def test_pip_may_change_nothing_that_is_installed(self):
        self.make_passagemath()
        self.pip_does("case $PIP_CONSTRAINT in file:*/my%20home/*) cat .constraints;; esac")
        done = self.launch("setup", "--add", "knotinfo")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("passagemath-standard==10.6.1", done.stderr)

    def test_a_failure_leaves_sage_as_it_was(self):
        half = "mkdir -p new/deep; touch new/deep/file bin/gap_package_hap; ln -s bin link"
        for last_step, status in (
            ("exit 1", 2),
            ("touch broken", 2),
            ("kill $PPID; sleep 60", 130),
        ):
            with self.subTest(last_step):
                self.conda_does(f"{half}; {last_step}")
                before = self.files()
                self.assertEqual(self.launch("setup", "--add", "hap").returncode, status)
                self.assertEqual(self.files(), before)

    def test_a_signal_that_comes_as_the_installer_starts_ends_it(self):
        start, programs = subprocess.Popen, []

        def start_and_be_signalled(*args, **keywords):
            programs.append(start(*args, **keywords))
            self.addCleanup(programs[0].kill)
            signal.raise_signal(signal.SIGTERM)
            return programs[0]

        with (
            mock.patch("subprocess.Popen", start_and_be_signalled),
            self.assertRaises(KeyboardInterrupt),
            installers.installing_in(self.prefix) as each,
        ):
            each.install(["sleep", "60"])
        self.assertEqual(programs[0].returncode, -signal.SIGKILL)

    def test_half_a_package_is_not_taken_for_one_after_a_kill(self):
        self.conda_does("touch half bin/librsvg; kill -9 $PPID")
        self.assertEqual(self.launch("setup", "--add", "librsvg").returncode, -signal.SIGKILL)
        self.conda_does("touch bin/librsvg")
        self.assertIn("Added librsvg", self.launch("setup", "--add", "librsvg").stdout)
        self.assertFalse((self.prefix / "half").exists())

    def test_a_workspace_that_gap_saved_meanwhile_is_outdated(self):
        self.make("share/gap/pkg/old/init.g")
        os.utime(old := self.prefix / "share/gap/pkg/old", (0, 0))
        self.conda_does("mkdir share/gap/pkg/half; touch ../workspace; exit 1")
        self.launch("setup", "--add", "hap")
        self.assertGreaterEqual(
            old.stat().st_mtime, (self.prefix.parent / "workspace").stat().st_mtime
        )

    def test_a_helper_that_sage_leaves_running_holds_up_no_later_addition(self):
        os.mkfifo(gate := self.folder / "gate")
        self.enterContext(open(gate, "r+b", buffering=0))  # Its closing ends the helper.
        helper = f"case $2 in assert*) cat < {gate} > /dev/null 2>&1 & exit;; esac"
        write_fake_sage(self.prefix / "bin" / "sage", helper)
        self.conda_does("")
        for name in ("librsvg", "hap"):
            self.assertIn("Added", self.launch("setup", "--add", name).stdout)

    def test_a_wheels_programs_stand_in_for_what_conda_lacks(self):
        self.conda_does("exit 1")
        self.pip_does("p=opt/latte_int/sage_wheels/bin; mkdir -p $p; echo counts > $p/count")
        self.assertEqual(self.launch("setup", "--add", "latte").returncode, 0)
        self.assertEqual((self.prefix / "bin" / "count").read_text(), "counts\n")

    def test_a_name_is_only_looked_up(self):
        self.conda_does("")
        cases = {
            "--channel=evil $(touch x)\x1b[2J": "to be had: librsvg, latte_int, plantri",
            "": "No optional package is called ''",
            "gap": "any of gap_package_design, gap_package_grape",
        }
        for name, message in cases.items():
            with self.subTest(name):
                done = self.launch("setup", f"--add={name}")
                self.assertEqual(done.returncode, 2)
                self.assertIn(message, done.stderr)
                self.assertNotIn("\x1b", done.stderr)
        self.assertFalse(self.log.exists())

    def test_doctor_tells_what_is_to_be_had(self):
        self.make("bin/plantri")
        lines = self.launch("doctor").stdout
        self.assertIn("Optional packages: plantri\n", lines)
        self.assertRegex(lines, "setup --add.*librsvg")
        self.assertRegex(lines, "no command.*: tdlib\n")


class AnotherSage(WithASage):
    def test_the_command_is_printed_and_nothing_is_changed(self):
        self.make_conda()
        self.conda_does("")
        before = self.files()
        done = self.launch("setup", "--add", "hap")
        self.assertEqual((done.returncode, self.files(), self.log.exists()), (1, before, False))
        subprocess.run(re.findall("`(.*?)`", done.stdout)[-1], shell=True, check=True)
        self.assertRegex(self.log.read_text(), f"^install .*{self.prefix} .*conda-forge gap\n$")

    def command(self, name, sage=None):
        with mock.patch("shutil.which", lambda name: name if name == "apt-get" else None):
            advice = packages.advice(sage or self.sage, name)
        self.assertEqual(advice.remedy, Remedy.INSTALL_A_PACKAGE if advice.value else None)
        return advice.value or advice.fact

    def test_each_kind_of_sage_has_its_own_command(self):
        self.assertIn("No ready-made plantri", self.command("plantri"))
        self.assertRegex(self.command("gap_package_hap", "/usr/bin/sage"), "apt-get .* gap-hap$")
        self.make("bin/build/pkgs/gap_packages/type")
        self.assertEqual(self.command("gap_package_hap"), f"'{self.sage}' -i gap_packages")
        self.make_passagemath()
        self.assertRegex(self.command("plantri"), "pip install .* passagemath-plantri==10.6.1$")
        self.assertIn("'passagemath-standard[tdlib]==10.6.1'", self.command("tdlib"))
        self.assertIn("apt-get", self.command("database_cremona_ellcurve"))  # It has no wheel.
        (self.prefix / "pyvenv.cfg").write_text("home = /usr/bin\nuv = 0.9.0\n")
        self.assertRegex(self.command("plantri"), "^uv pip install --python ")

    def test_a_conda_that_is_not_on_the_servers_path_is_known_by_its_history(self):
        self.make_conda()
        self.assertRegex(self.command("librsvg"), "^conda install ")
        (self.prefix / "conda-meta" / "history").write_text("# cmd: /opt/micromamba create sage\n")
        self.assertRegex(self.command("librsvg"), "^micromamba install ")

    def test_a_worker_gets_nothing_into_a_command(self):
        self.make("bin/build/pkgs/a/type")
        for name in ("..", "a/../a", "a; rm x"):
            self.assertEqual(self.command(name), "")


class Installing(WithASage):
    def test_the_tested_release_is_asked_for(self):
        self.conda_does("exit 1")
        self.launch("setup", SAGE_EXECUTABLE="", PATH=f"{self.folder}/tools")
        self.assertIn("sage=10.9", self.log.read_text().split())

    def test_progress_is_shown_while_an_installer_is_silent(self):
        told = io.StringIO()
        os.mkfifo(gate := self.folder / "gate")
        keeping_it_shut = self.enterContext(open(gate, "r+b", buffering=0))

        def say(text):
            told.write(text)
            keeping_it_shut.write(b"\n")

        with (
            mock.patch.multiple(installers, _PROGRESS_SECONDS=0.01, say=say, GB=1024),
            contextlib.redirect_stderr(self.enterContext(open(os.devnull, "w"))),
            installers.installing_in(self.prefix) as installer,
        ):
            installer.install(["sh", "-c", f"read line < {gate}"], expected_gb=99)
        self.assertRegex(told.getvalue(), r"so far, and [1-9][0-9.]* of about 99 GB written")
