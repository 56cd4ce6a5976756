"""What the tests share: a scratch home, the fake Sage, and ways to wait for things to happen."""

import asyncio
import contextlib
import json
import os
import queue
import shlex
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from pathlib import Path
from unittest import mock

import psutil

ROOT = Path(__file__).resolve().parent.parent
LAUNCH = str(ROOT / "launch.sh")
sys.path[:0] = [str(ROOT), str(ROOT / "tui"), str(ROOT / "repl")]

from sagemath_mcp.api.events import CallOutput  # noqa: E402
from sagemath_mcp.executor import Executor  # noqa: E402
from sagemath_mcp.values.settings import Settings  # noqa: E402

PATIENCE = 60  # Only a failing test ever waits this long.

# Prints its pid, and then never ends by itself.
HANG = "import os, signal; print('pid', os.getpid()); signal.pause()"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(16)


def write_fake_sage(path, prelude=""):
    """`prelude` is shell code that runs first, to make the start fail or wait."""
    command = shlex.join([sys.executable, str(ROOT / "tests" / "fake_sage.py")])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{prelude}\nexec {command}\n")
    path.chmod(0o755)
    return str(path)


def bare_environment(folder, sage, **variables):
    """Little more than what a client gives a server, with everything inside `folder`."""
    (folder / "tmp").mkdir(parents=True, exist_ok=True)
    kept = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    return {
        **{name: os.environ[name] for name in kept if name in os.environ},
        "HOME": str(folder),
        "TMPDIR": str(folder / "tmp"),
        "PATH": os.defpath,
        "LANG": "C.UTF-8",
        "SAGEMATH_MCP_PYTHON": sys.executable,
        **({"SAGE_EXECUTABLE": sage} if sage else {}),
        **variables,
    }


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition, what):
    """For the few things that have no event, such as the end of a process that isn't a child."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Gave up waiting until {what}")
        time.sleep(0.01)
    return value


def descendants(pid):
    """Listed until two lists agree: one misses all those below a parent that ends meanwhile."""
    root, former = psutil.Process(pid), None
    while (found := root.children(recursive=True)) != former:
        former = found
    return found


async def eventually(condition, what):
    return await asyncio.to_thread(wait_until, condition, what)


class Scratch:
    """Gives a test an empty HOME and TMPDIR, the fake Sage, and no other settings."""

    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.home = self.folder / ".sagemath-mcp"
        self.project = self.folder / "ordinary"  # Guarded code can make no file directly in HOME.
        self.project.mkdir()
        self.sage = write_fake_sage(self.folder / "bin" / "sage")
        self.environment = bare_environment(self.folder, self.sage)
        self.enterContext(mock.patch.dict(os.environ, self.environment, clear=True))
        self.enterContext(mock.patch.object(tempfile, "tempdir", self.environment["TMPDIR"]))

    def launch(self, *arguments, input="", launcher=LAUNCH, **variables):
        return subprocess.run(
            [launcher, *arguments],
            input=input,
            env={**self.environment, **variables},
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )


class Recorder:
    def __init__(self, executor):
        self.events = []
        self._arrived = asyncio.Event()
        executor.subscribe(self._on_event)

    def _on_event(self, event):
        self.events.append(event)
        self._arrived.set()

    async def until(self, condition):
        """Return what `condition` makes of the events so far, once that is true."""
        async with asyncio.timeout(PATIENCE):
            while not (value := condition(self.events)):
                self._arrived.clear()
                await self._arrived.wait()
        return value

    async def hanging(self, count=1):
        """Wait until `count` calls have printed a line as HANG does; return their pids."""

        def pids(events):
            printed = {}
            for event in events:
                if isinstance(event, CallOutput):
                    printed[event.id] = printed.get(event.id, "") + event.text
            lines = [line for text in printed.values() for line in text.split("\n")[:-1]]
            found = [int(line.split()[1]) for line in lines if line.startswith("pid ")]
            return found if len(found) >= count else None

        return await self.until(pids)


class ExecutorTest(Scratch, unittest.IsolatedAsyncioTestCase):
    """`await self.open(workers=1)` gives an Executor on the fake Sage; `self.seen` has its events."""

    async def open(self, client="test", **settings):
        asyncio.get_running_loop().set_debug(False)
        executor = Executor(Settings(**settings), history=True, client=client)
        self.seen = Recorder(executor)
        return await self.enterAsyncContext(executor)

    def assertFails(self, result, kind, mentions=""):
        self.assertIsNotNone(result.error, result)
        self.assertEqual(result.error.kind, kind, result.error)
        self.assertIn(mentions, result.error.message)


class RawServer:
    """The server, through launch.sh, driven by JSON lines without any SDK."""

    def __init__(self, environment, client="raw client", *, reads=True, command=(LAUNCH,)):
        self.process = subprocess.Popen(
            command, env=environment, cwd="/", stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.messages = queue.Queue()
        self.notifications = []
        self._replies = {}
        self._last_id = 0
        self._reader = threading.Thread(target=self._read, daemon=True)
        if reads:
            self.start_reading()
        info = {"name": client, "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info}
        self.hello_id = self.request("initialize", hello)
        if reads:
            self.hello = self.reply(self.hello_id)["result"]
        self.notify("notifications/initialized")

    def start_reading(self):
        self._reader.start()

    def _read(self):
        for line in self.process.stdout:
            self.messages.put(line)

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def notify(self, method, params=None, **more):
        message = {"jsonrpc": "2.0", "method": method, "params": params or {}, **more}
        self.write(json.dumps(message).encode())

    def request(self, method, params=None):
        self._last_id += 1
        self.notify(method, params, id=self._last_id)
        return self._last_id

    def send(self, tool="sage_execute", **arguments):
        return self.request("tools/call", {"name": tool, "arguments": arguments})

    def cancel(self, request_id):
        self.notify("notifications/cancelled", {"requestId": request_id})

    def receive(self):
        message = json.loads(self.messages.get(timeout=PATIENCE))
        if "id" in message:
            self._replies[message["id"]] = message
        else:
            self.notifications.append(message)

    def reply(self, request_id):
        while request_id not in self._replies:
            self.receive()
        return self._replies.pop(request_id)

    def result(self, request_id):
        return self.reply(request_id)["result"]["structuredContent"]

    def call(self, tool="sage_execute", **arguments):
        return self.result(self.send(tool, **arguments))

    def descendants(self):
        return [child.pid for child in descendants(self.process.pid)]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            if self._reader.is_alive():
                self._reader.join()
            self.process.stdout.close()
