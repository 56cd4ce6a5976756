"""A worker with its folder and its pipes. In a session these outlast a rollback.

A copy of a session gets a workspace too. Its folder lies within the session's, since Landlock can
only narrow a process's rights. So a folder stays until the last copy within it has ended.
"""

import asyncio
import contextlib
import os
from typing import TypeVar

from ...protocol.messages import ForkWorker
from ...values import sandbox
from ...values.settings import Settings
from . import folders, usage
from .capture import Stream
from .errands import Errands
from .family import descendants_of
from .process import Process
from .stacks import StackPipe

WORKER_OOM_SCORE = 1000

_Pipe = TypeVar("_Pipe", Stream, StackPipe, Errands)


class Workspace:
    process: Process  # The worker.

    def __init__(self, folder: str, settings: Settings, source: "Workspace | None") -> None:
        self.folder = folder
        self.working_folder = os.path.join(folder, "work")
        self.shared_bytes = 0  # What came from the template, which no cap counts.
        self.disk_allowance = 0  # What a rollback could not take back.
        self.copies: set[Workspace] = set()  # Those whose folders lie in this one.
        self.parting: asyncio.Task[None] | None = None  # A copy runs nothing until that has ended.
        self._source, self._is_destroyed = source, False
        self._run_folder: str = source._run_folder if source else os.path.dirname(folder)
        self._far_ends: list[int] = []
        with contextlib.ExitStack() as pipes, contextlib.ExitStack() as unsent:

            def own(pipe: _Pipe) -> _Pipe:
                pipes.callback(pipe.close)
                unsent.callback(os.close, pipe.far_end)
                self._far_ends.append(pipe.far_end)
                return pipe

            self.stdout = own(Stream(settings.max_stream_bytes))
            self.stderr = own(Stream(settings.max_stream_bytes))
            self.stacks = own(StackPipe())
            self._errands = own(Errands()) if settings.sandbox == "strict" else None
            unsent.pop_all()
            self._pipes = pipes.pop_all()

    @classmethod
    async def fork(
        cls, parent: Process, folder: str, settings: Settings, source: "Workspace | None" = None
    ) -> "Workspace":
        """Fork the template or, with a `source`, a checkpoint of that workspace's worker."""
        with contextlib.ExitStack() as undo:
            if not source:
                undo.callback(_remove_if_bare, folder)
                _make(folder)
                _make_shown_folders(settings)
            self = cls(folder, settings, source)
            undo.callback(self._pipes.close)
            request = ForkWorker(
                folder,
                settings.max_result_chars,
                settings.max_worker_json_bytes,
                sandbox.in_force(settings),
                readable=list(settings.sandbox_read),
                writable=list(settings.sandbox_write),
                shown=[*sandbox.shown_folders(settings), *sandbox.tool_folders(settings)],
                private=[os.path.realpath(settings.home), self._run_folder],
                source=source.folder if source else "",
            )
            self.employ(await parent.fork(request, self._far_ends, is_trusted=not source))
            undo.pop_all()
        if source:
            source.copies.add(self)
        self.shared_bytes = source.shared_bytes if source else usage.resident_bytes(parent.sage_pid)
        return self

    def employ(self, worker: Process) -> None:
        self.process = worker
        if self._errands:
            self._errands.worker = worker
        usage.offer_to_oom_killer(worker.pid, WORKER_OOM_SCORE)

    async def parted(self) -> None:
        if self.parting:
            await asyncio.wait([self.parting])

    def descendants(self) -> list[int]:
        """Return the processes that the caller's code started, so without the checkpoints."""
        if self.process.exited.is_set():
            return []
        return descendants_of(self.process.pid, set(self.process.guard.processes))

    @property
    def has_folders(self) -> bool:
        return all(os.path.isdir(os.path.join(self.folder, name)) for name in ("work", "tmp"))

    def restore_folders(self) -> None:
        """A system's cleaner, or the code itself, may have deleted them."""
        _make(self.folder)

    async def destroy_after_last_words(self) -> None:
        await self.process.stop()
        self.stdout.drain()
        self.stderr.drain()
        await self.destroy()

    async def destroy(self) -> None:
        await self.process.stop()
        self._pipes.close()
        self._is_destroyed = True
        await self._remove_folder()

    async def _remove_folder(self) -> None:
        if self._is_destroyed and not self.copies:
            if not _remove_if_bare(self.folder):
                await asyncio.to_thread(folders.remove, self.folder)
            if source := self._source:
                source.copies.discard(self)
                await source._remove_folder()


def _make(folder: str) -> None:
    for name in ("", "work", "tmp"):
        os.makedirs(os.path.join(folder, name), 0o700, exist_ok=True)


def _make_shown_folders(settings: Settings) -> None:
    """A rule needs its folder, and a session keeps the rules that it began with."""
    if settings.history and settings.sandbox == "guarded" and settings.home.is_dir():
        for folder in sandbox.shown_folders(settings):
            with contextlib.suppress(OSError):  # It is there, or the disk is full or read-only.
                os.mkdir(folder, 0o700)


def _remove_if_bare(folder: str) -> bool:
    """The usual case needs neither a thread nor a descriptor."""
    for name in ("work", "tmp", ""):
        with contextlib.suppress(OSError):  # It isn't empty.
            os.rmdir(os.path.join(folder, name))
    return not os.path.lexists(folder)
