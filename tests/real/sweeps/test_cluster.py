"""Sweeps on a real Dask cluster: a scheduler and two worker processes, on loopback."""

import asyncio
import contextlib
import csv
import json
import os
import socket
import subprocess
import sys
import unittest
from unittest import mock

import distributed
import psutil
from sage_support import Client, new_folder, real_environment
from support import ROOT, is_alive, wait_until

from sagemath_mcp import Executor
from sagemath_mcp.dask_worker import folder_problem, memory_share
from sagemath_mcp.values.requests import ClusterBatch
from sagemath_mcp.values.settings import Settings, usable_memory_bytes

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def dask(*arguments):
    command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
    environment = real_environment(PYTHONPATH=str(ROOT))
    return subprocess.Popen(command, env=environment, cwd="/", stderr=subprocess.DEVNULL)


def end(process):
    """A nanny's worker is a process of its own."""
    with contextlib.suppress(psutil.NoSuchProcess):
        for each in (*psutil.Process(process.pid).children(), process):
            each.kill()


class ClusterTest(unittest.TestCase):
    worker_options = ("--no-nanny",)

    @classmethod
    def start(cls, *arguments):
        process = cls.enterClassContext(dask(*arguments))
        cls.addClassCleanup(end, process)
        return process

    @classmethod
    def start_worker(cls):
        return cls.start("worker", cls.address, "--nthreads", "1", *cls.worker_options)

    @classmethod
    def setUpClass(cls):
        card = new_folder() / "scheduler.json"
        cls.start("scheduler", "--port", "0", "--scheduler-file", str(card))

        def address():
            with contextlib.suppress(OSError, ValueError):  # It is not written yet.
                return json.loads(card.read_text())["address"]

        cls.address = wait_until(address, "the scheduler listens")
        cls.start_worker()
        cls.client = Client(warm=False, SAGEMATH_MCP_CLUSTER=cls.address)
        cls.addClassCleanup(cls.client.close)

    def sweep(self, function, inputs, **arguments):
        arguments = {"wait_seconds": 120, **arguments}
        return self.client.call("sage_map", function=function, inputs=inputs, **arguments)


class Cluster(ClusterTest):
    def test_a_worker_killed_half_way_loses_and_doubles_no_row(self):
        doomed, folder = self.start_worker(), new_folder()
        function = """
            def square(n):
                open(f'{os.getpid()}.pid', 'w').close()
                while not os.path.exists('go'): sleep(0.01r)
                while n >= 200 and not os.path.exists('go on'):
                    open(f'{os.getpid()}.half', 'w').close(); sleep(0.01r)
                return {'square': n^2}"""
        arguments = {"setup": "import os", "cwd": str(folder), "output": "rows.csv"}
        job = self.sweep(function, "[0..399]", **arguments, wait_seconds=0)["job"]["id"]

        def lanes_of_the_doomed(suffix):
            own = {child.pid for child in psutil.Process(doomed.pid).children(recursive=True)}
            return own & {int(path.stem) for path in folder.glob(f"*.{suffix}")}

        wait_until(lambda: lanes_of_the_doomed("pid"), "the second worker has a batch")
        (folder / "go").touch()
        (lane,) = wait_until(lambda: lanes_of_the_doomed("half"), "it is in the second half")
        doomed.kill()
        wait_until(lambda: not is_alive(lane), "its Sage has gone too")
        (folder / "go on").touch()
        reply = self.client.call("sage_job", action="wait", id=job, wait_seconds=120)
        self.assertEqual((reply["ok"], reply["progress"]["ok"]), (True, 400), reply)
        with open(folder / "rows.csv", newline="") as file:
            rows = sorted((int(row["input"]), int(row["square"])) for row in csv.DictReader(file))
        self.assertEqual(rows, [(n, n * n) for n in range(400)])
        self.assertIn("400 rows", self.sweep(function, "[0..399]", **arguments)["notes"][0])

    def test_rows_are_as_on_one_machine(self):
        setup = "import os\ndef f(n): return os.abort() if n == 1 else print('hi') or factor(n)"
        inputs = "[QQ['t'].0^2 - 1, 0, 1, 2^1277 - 1, (n for n in [])]"
        reply = self.sweep("f", inputs, setup=setup, item_timeout_seconds=2)
        texts = [row["result"] or row["error"].partition(":")[0] for row in reply["rows"]]
        errors = ["ArithmeticError", "WorkerError", "TimeoutError", "PicklingError"]
        self.assertEqual(texts, ["(t - 1) * (t + 1)", *errors])
        self.assertEqual((reply["rows"][0]["input"], reply["stdout"]), ("t^2 - 1", "hi\n" * 3))

    def test_a_random_setup_is_the_same_everywhere(self):
        reply = self.sweep("lambda n: n == k", "[k] * 3", setup="k = ZZ.random_element(10^20)")
        self.assertEqual([row["result"] for row in reply["rows"]], ["True"] * 3)

    def texts(self, function, inputs, **arguments):
        reply = self.sweep(function, inputs, **arguments)
        self.assertTrue(reply["ok"], reply)
        return [row["result"] or row["error"] for row in reply["rows"]]

    def test_so_is_one_that_draws_from_any_other_source(self):
        sources = (
            "random.random()",
            "numpy.random.rand()",
            "pari('random(10^20)').sage()",
            "numpy.random.default_rng().random()",
            "time.time()",
        )
        for source in sources:
            with self.subTest(source):
                setup = f"import numpy, random, time\nk = {source}"
                self.assertEqual(
                    self.texts("lambda n: bool(n == k)", "[k] * 3", setup=setup), ["True"] * 3
                )
        closure = "import numpy\nf = (lambda k: lambda n: float(k))({})"
        texts = self.texts("f", "[1..3]", setup=closure.format("numpy.random.rand()"))
        self.assertEqual(texts, [str(float(texts[0]))] * 3)
        reply = self.sweep("f", "[1]", setup=closure.format("numpy.random.default_rng().random()"))
        self.assertIn("can't travel: the function", reply["error"]["message"])

    def test_what_inputs_define_is_there_too(self):
        self.assertEqual(
            self.texts("lambda f: f + t", "R.<t> = QQ[]; [t, t^2]"), ["2*t", "t^2 + t"]
        )
        self.assertEqual(self.texts("lambda n: g(n)", "def g(n): return -n\n[1]"), ["-1"])
        self.assertEqual(self.texts("lambda p: p.k", "class P: k = 5\n[P()]"), ["5"])
        self.assertEqual(self.texts("lambda n: bool(x > n)", "assume(x > 0); [0]"), ["True"])

    def test_rows_are_independent_and_checked(self):
        setup, function = "G = graphs.PetersenGraph()", "lambda v: G.delete_vertex(v) or G.order()"
        self.assertEqual(self.texts(function, "[0..9]", setup=setup), ["9"] * 10)
        reply = self.sweep("lambda f: integrate(f, x, 0, 2*pi)", "[x, sqrt(3 - 3*cos(x))]")
        verdicts = [row["checks"][0]["verdict"] for row in reply["rows"]]
        self.assertEqual(verdicts, ["agrees", "disagrees"])

    def test_a_machines_workers_share_its_memory(self):
        self.enterContext(mock.patch.dict(os.environ, real_environment(), clear=True))
        settings = Settings()
        self.assertLess(32 * memory_share(settings, 32), usable_memory_bytes())
        self.assertEqual(memory_share(Settings(max_memory_mb=77), 32), 0)
        batch = ClusterBatch(
            "lambda n: sleep(60r) if (big := b'x' * (400 << 20)) else 0", "[1]", memory_mb=200
        )

        async def run():
            async with Executor(settings, warm=False) as executor:
                return await executor.ask(batch)

        self.assertIn("more than 200 MB", asyncio.run(run()).rows[0].error)

    def test_cancelling_ends_the_items_there(self):
        folder = new_folder()
        function = "lambda n: open(str(os.getpid()), 'w') and factor(2^1277 - 1)"
        reply = self.sweep(function, "[1]", setup="import os", cwd=str(folder), wait_seconds=0)
        (pid,) = wait_until(lambda: os.listdir(folder), "the item runs")
        self.client.call("sage_job", action="cancel", id=reply["job"]["id"])
        wait_until(lambda: not is_alive(int(pid)), "the item has gone")

    def test_what_cannot_travel_is_named(self):
        self.client.run("1", session="here")
        self.assertIn("can't travel", self.sweep("abs", "[1]", session="here")["error"]["message"])
        here, elsewhere = new_folder(), new_folder()
        self.assertIsNone(folder_problem(str(here), here.stat().st_ino))
        for path in (elsewhere, here / "missing"):
            self.assertIn("not shared", folder_problem(str(path), here.stat().st_ino).message)

    def test_a_cluster_that_is_not_there(self):
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
            client = Client(warm=False, SAGEMATH_MCP_CLUSTER=address)
            self.addCleanup(client.close)
            reply = client.call("sage_map", function="abs", inputs="[1]", wait_seconds=120)
        self.assertIn("can't be reached", reply["error"]["message"])


class DyingWorkers(ClusterTest):
    """One worker, which its nanny starts again. So each death also hits the batch that waits."""

    worker_options = ("--nanny",)

    def test_only_the_item_that_ends_its_worker_fails(self):
        folder = new_folder()
        function = "lambda n: open(f'{os.getpid()}.pid', 'w') and sleep(600r) if n == 0 else n"
        reply = self.sweep(function, "[0, 1]", setup="import os", cwd=str(folder), wait_seconds=0)
        job = reply["job"]["id"]
        while reply["job"]["state"] != "finished":
            for sign in folder.glob("*.pid"):
                ancestors = psutil.Process(int(sign.stem)).parents()
                nanny = next(k for k, each in enumerate(ancestors) if each.ppid() == os.getpid())
                sign.unlink()
                ancestors[nanny - 1].kill()
            reply = self.client.call("sage_job", action="wait", id=job, wait_seconds=0.1)
        texts = [row["result"] or row["error"] for row in reply["rows"]]
        self.assertEqual(texts, ["WorkerError: It ended each Dask worker that ran it.", "1"])

    def test_a_restart_by_another_client_is_named(self):
        folder = new_folder()
        function = "lambda n: open('begun', 'w') and sleep(600r)"
        job = self.sweep(function, "[1]", cwd=str(folder), wait_seconds=0)["job"]["id"]
        while not (folder / "begun").exists():
            self.assertTrue(
                self.client.call("sage_job", action="wait", id=job, wait_seconds=0.1)["ok"]
            )
        with distributed.Client(self.address, set_as_default=False) as other:
            other.restart()
        error = self.client.call("sage_job", action="wait", id=job, wait_seconds=120)["error"]
        self.assertIn("was restarted", error["message"])
        self.assertNotIn("hint", error)
