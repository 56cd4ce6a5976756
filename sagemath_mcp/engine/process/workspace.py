"""A worker with its folder and its output pipes. In a session these outlast a rollback."""

import asyncio
import contextlib
import os
import socket

from ...protocol.messages import ForkWorker
from ...settings import Settings
from . import folders, usage
from .capture import Stream
from .family import descendants_of
from .process import Process

WORKER_OOM_SCORE = 1000


class Workspace:
    process: Process

    def __init__(self, folder: str, streams: tuple[Stream, Stream]) -> None:
        self.folder = folder
        self.working_folder = os.path.join(folder, "work")
        self.stdout, self.stderr = streams
        self.shared_bytes = 0  # What came from the template, which no cap counts.
        self.disk_allowance = 0  # What a rollback could not take back.
        self._terminals: socket.socket | None = None

    @classmethod
    async def fork(cls, template: Process, folder: str, settings: Settings) -> "Workspace":
        with contextlib.ExitStack() as undo, contextlib.ExitStack() as unsent:
            undo.callback(_remove_if_bare, folder)
            for name in ("", "work", "tmp"):
                os.mkdir(os.path.join(folder, name), 0o700)
            streams = []
            for _ in range(2):
                streams.append(Stream(settings.max_stream_bytes))
                undo.callback(streams[-1].close)
                unsent.callback(os.close, streams[-1].far_end)
            self = cls(folder, (streams[0], streams[1]))
            descriptors = [stream.far_end for stream in streams]
            is_confined = settings.sandbox == "strict"
            if is_confined:
                descriptors.append(self._offer_terminals())
                undo.callback(self._close_terminals)
            unsent.pop_all()
            request = ForkWorker(
                folder,
                settings.max_result_chars,
                settings.max_worker_json_bytes,
                is_confined,
                readable=list(settings.sandbox_read),
                writable=list(settings.sandbox_write),
                private=[os.path.realpath(settings.home), os.path.dirname(folder)],
            )
            self.process = await template.fork(request, descriptors, is_trusted=True)
            undo.pop_all()
        self.shared_bytes = usage.resident_bytes(template.sage_pid)
        usage.offer_to_oom_killer(self.process.pid, WORKER_OOM_SCORE)
        return self

    def descendants(self) -> list[int]:
        """Return the processes that the caller's code started, so without the standby."""
        if self.process.exited.is_set():
            return []
        return descendants_of(self.process.pid, set(self.process.guard.processes))

    def _offer_terminals(self) -> int:
        """A confined worker may not open a pty, so it asks for each here."""
        self._terminals, other = socket.socketpair()
        self._terminals.setblocking(False)
        asyncio.get_running_loop().add_reader(self._terminals, self._send_terminal, self._terminals)
        return other.detach()

    def _send_terminal(self, connection: socket.socket) -> None:
        pair: tuple[int, ...] = ()
        try:
            if not connection.recv(1):
                raise ConnectionError
            with contextlib.suppress(OSError):  # None is left, which the worker's code is told.
                pair = os.openpty()
            socket.send_fds(connection, [b"!"], pair)
        except OSError:
            self._close_terminals()
        finally:
            for descriptor in pair:
                os.close(descriptor)

    def _close_terminals(self) -> None:
        if self._terminals:
            asyncio.get_running_loop().remove_reader(self._terminals)
            self._terminals.close()
            self._terminals = None

    async def destroy(self) -> None:
        await self.process.stop()
        self.stdout.close()
        self.stderr.close()
        self._close_terminals()
        if not _remove_if_bare(self.folder):
            await asyncio.to_thread(folders.remove, self.folder)


def _remove_if_bare(folder: str) -> bool:
    """The usual case needs neither a thread nor a descriptor."""
    for name in ("work", "tmp", ""):
        with contextlib.suppress(OSError):  # It isn't empty.
            os.rmdir(os.path.join(folder, name))
    return not os.path.lexists(folder)
