"""Kept work on real Sage."""

import os
import signal
import subprocess
import sys
import unittest

from sage_support import PATIENCE, new_folder, real_environment, real_sage
from support import LAUNCH, ROOT, RawServer, is_alive, wait_until

from sagemath_mcp.keeper import records


class Keeper(unittest.TestCase):
    def command(self, *arguments):
        return subprocess.run(
            [LAUNCH, *arguments],
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )

    def test_a_session_outlives_its_server_and_its_steps_outlive_the_keeper(self):
        home = new_folder()
        self.environment = real_environment(SAGEMATH_MCP_HOME=str(home))
        self.addCleanup(self.command, "keeper", "stop")
        self.command("run", "--session", "curve", "--timeout", "120", "E = EllipticCurve('389a')")
        with RawServer(self.environment) as server:
            code = "p = random_prime(10^12); r = E.rank(); r"
            job = server.call(code=code, session="curve", background=True)["job"]["id"]
            server.process.kill()
        with RawServer(self.environment) as server:
            done = server.call("sage_job", action="wait", id=job, wait_seconds=120)
            self.assertEqual(done["result"], "2")
        question = "(E.conductor(), r, p)"
        before = self.command("run", "--session", "curve", question).stdout
        self.assertRegex(before, r"\(389, 2, \d+\)")

        (record,) = records.read_all(home)
        os.kill(record.pid, signal.SIGKILL)
        wait_until(lambda: not is_alive(record.pid), "the keeper has died")
        self.assertIn("has died", self.command("run", "--session", "curve", question).stderr)
        script = new_folder() / "curve.sage"
        self.assertEqual(self.command("export", "curve", str(script)).returncode, 0)
        self.command("run", "--session", "curve", "--timeout", "120", f"load('{script}')")
        self.assertEqual(self.command("run", "--session", "curve", question).stdout, before)

    def test_each_of_the_campaigns_kinds_of_fault(self):
        """Pruning, a full disk, an upgrade, a pause, a new template and many sessions."""
        done = subprocess.run(
            [sys.executable, "-m", "benchmarks.proofs.kept_faults"],
            cwd=ROOT,
            env={**os.environ, "SAGE_EXECUTABLE": real_sage()},
            capture_output=True,
            text=True,
            timeout=4 * PATIENCE,
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertIn("'upgraded': 1", done.stdout)
