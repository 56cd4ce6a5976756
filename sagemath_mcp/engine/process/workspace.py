"""A worker with its folder and its output pipes. In a session these outlast a rollback."""

import asyncio
import contextlib
import os
import socket

from ...settings import Settings
from . import folders, usage
from .capture import Stream
from .family import descendants_of
from .process import Process
from .tree import Tree

WORKER_OOM_SCORE, STANDBY_OOM_SCORE = 1000, 700

_REHEARSE_AFTER_MS = 30  # In a burst of calls, a rehearsal would only take a core from them.


class Workspace:
    process: Process

    def __init__(self, tree: Tree, folder: str, streams: tuple[Stream, Stream]) -> None:
        self.folder = folder
        self.working_folder = os.path.join(folder, "work")
        self.stdout, self.stderr = streams
        self.shared_bytes = 0  # What came from the template, which no cap counts.
        self.disk_allowance = 0  # What a rollback could not take back.
        self._tree = tree
        self._terminals: socket.socket | None = None

    @classmethod
    async def fork(
        cls, template: Process, tree: Tree, folder: str, settings: Settings
    ) -> "Workspace":
        with contextlib.ExitStack() as undo, contextlib.ExitStack() as unsent:
            undo.callback(_remove_if_bare, folder)
            for name in ("", "work", "tmp"):
                os.mkdir(os.path.join(folder, name), 0o700)
            streams = []
            for _ in range(2):
                streams.append(Stream(settings.max_stream_bytes))
                undo.callback(streams[-1].close)
                unsent.callback(os.close, streams[-1].far_end)
            self = cls(tree, folder, (streams[0], streams[1]))
            descriptors = [stream.far_end for stream in streams]
            confine = None
            if settings.sandbox == "strict":
                private = [os.path.realpath(settings.home), os.path.dirname(folder)]
                confine = {
                    "read": settings.sandbox_read,
                    "write": settings.sandbox_write,
                    "private": private,
                }
                descriptors.append(self._offer_terminals())
                undo.callback(self._close_terminals)
            unsent.pop_all()
            self.process = await template.fork(
                "worker",
                descriptors,
                folder=folder,
                confine=confine,
                rehearse_after_ms=_REHEARSE_AFTER_MS,
            )
            undo.pop_all()
        self.shared_bytes = usage.resident_bytes(template.sage_pid)
        usage.offer_to_oom_killer(self.process.pid, WORKER_OOM_SCORE)
        return self

    def descendants(self) -> list[int]:
        """Return the processes that the caller's code started, so without the standby."""
        if self.process.exited.is_set():
            return []
        return descendants_of(self.process.pid, set(self._tree.processes))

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
            with contextlib.suppress(OSError):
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
        with contextlib.suppress(OSError):
            os.rmdir(os.path.join(folder, name))
    return not os.path.lexists(folder)
