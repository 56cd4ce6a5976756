"""The Executor's own suites again, through its socket.

Each class here inherits its tests, so that a new one runs against both clients without more ado.
"""

from engine import test_executor as calls
from engine import test_sessions as sessions
from support import Recorder

from sagemath_mcp.remote import address
from sagemath_mcp.remote.connection import Connection


class OverSocket:
    async def open(self, client="test", **settings):
        executor = await super().open("owner", **settings)
        path = address.socket_path(executor.settings.home, executor.id)
        connection = await Connection.open(path, executor.settings, client)
        self.seen = Recorder(connection)
        self.addAsyncCleanup(connection.close)
        connection.__aexit__ = executor.__aexit__  # For a test that shuts the Executor down.
        connection.wait_until_warm = executor.wait_until_warm
        return connection


class Calls(OverSocket, calls.Calls):
    pass


class Validation(OverSocket, calls.Validation):
    pass


class Queue(OverSocket, calls.Queue):
    pass


class Faults(OverSocket, calls.Faults):
    pass


class Sessions(OverSocket, sessions.Sessions):
    pass


class Jobs(OverSocket, sessions.Jobs):
    pass
