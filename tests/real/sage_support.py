"""The real server on real Sage, driven over stdio by the SDK's client."""

import asyncio
import atexit
import functools
import json
import socket
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

from mcp import ClientSession, StdioServerParameters, stdio_client, types
from support import LAUNCH, bare_environment, wait_until

from sagemath_mcp.engine.sage.locate import find_sage
from sagemath_mcp.remote import wire
from sagemath_mcp.values.settings import Settings

PATIENCE = 300


@functools.cache
def real_sage():
    """Raises if there is none: these tests fail, and never skip, without Sage."""
    return find_sage(Settings())


@functools.cache
def scratch():
    """One HOME for the whole run, so that Sage builds its caches once."""
    folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    atexit.register(folder.cleanup)
    return Path(folder.name).resolve()


def new_folder():
    return Path(tempfile.mkdtemp(dir=scratch()))


def real_environment(**variables):
    """Each has a home of its own, but the help index is built once."""
    folder, indexes = new_folder(), scratch() / "help"
    indexes.mkdir(exist_ok=True)
    (folder / "help").symlink_to(indexes)
    home = {"SAGEMATH_MCP_HOME": str(folder)}
    return bare_environment(scratch(), real_sage(), **{**home, **variables})


def wait_until_warm(environment):
    sockets = Path(environment["SAGEMATH_MCP_HOME"], "sockets")
    path = wait_until(lambda: next(sockets.glob("*.sock"), None), "the server has its socket")
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(PATIENCE)
        connection.connect(str(path))
        for message in (
            wire.Hello("test", {"sandbox": "off"}),
            wire.Subscribe(events=True, past=True),
        ):
            connection.sendall(wire.encode(message))
        with connection.makefile() as lines:
            for line in lines:
                state = json.loads(line).get("event", {}).get("fields", {}).get("template")
                if state in ("ready", "failed"):
                    return


class Client:
    """A blocking face on the SDK's client, whose event loop runs in a thread."""

    def __init__(self, *, warm=True, **variables):
        self.environment = real_environment(**variables)
        self._connected = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._hold()], daemon=True)
        self._thread.start()
        if not self._connected.wait(PATIENCE):
            raise AssertionError("The server did not start")
        if warm:
            wait_until_warm(self.environment)

    async def _hold(self):
        self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
        server = StdioServerParameters(command=LAUNCH, env=self.environment, cwd="/")
        info = types.Implementation(name="real tests", version="1")
        async with (
            stdio_client(server) as streams,
            ClientSession(*streams, client_info=info) as self.session,
        ):
            await self.session.initialize()
            self._connected.set()
            await self._closing.wait()

    def start(self, tool="sage_execute", **arguments):
        """Return a future of the whole tool result. Cancelling it cancels the request."""
        return asyncio.run_coroutine_threadsafe(self.session.call_tool(tool, arguments), self._loop)

    def call(self, tool, **arguments):
        return self.start(tool, **arguments).result(PATIENCE).structured_content

    def run(self, code, **arguments):
        return self.call("sage_execute", code=code, **arguments)

    def close(self):
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()


@functools.cache
def shared_client():
    client = Client()
    atexit.register(client.close)
    return client


class SageTest(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.client = shared_client()

    def value(self, code, **arguments):
        result = self.client.run(code, **arguments)
        self.assertTrue(result["ok"], result)
        return result["result"]

    def error(self, code, **arguments):
        result = self.client.run(code, **arguments)
        self.assertFalse(result["ok"], result)
        return result["error"]

    def assertValues(self, cases):
        for code, expected in cases.items():
            with self.subTest(code=code):
                self.assertEqual(self.value(code, timeout_seconds=120), expected)

    def new_session(self):
        name = self.id()[-60:]
        self.addCleanup(self.client.call, "sage_session", action="close", name=name)
        return name


def launch(environment, *arguments, input=""):
    return subprocess.run(
        [LAUNCH, *arguments],
        input=input,
        env=environment,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
