"""Where a call runs: a worker of its own, or a session (see sessions/)."""

import asyncio
import contextlib
import itertools
import os
from typing import Protocol

from ...protocol.messages import Done
from ...results import SessionState
from ..process.workspace import Workspace
from ..sage.template import Template
from ..tasks import Tasks

TO_KEEP_FILES = "To keep files, pass `cwd` or save to an absolute path."

_MAX_NAMED_FILES = 8
_REPLY_SECONDS = 0.002  # Let the reply out before the next fork takes a core.

Farewell = tuple[SessionState | None, list[str]]


class Host(Protocol):
    cwd: str
    steps: int  # The calls that its worker has run.

    async def acquire(self) -> Workspace:
        """Return a workspace whose worker is waiting for a request."""

    async def commit(self, done: Done, *, wait: bool) -> None:
        """The code ended by itself. With `wait`, return only once its effects are safe."""

    async def abort(self, *, undoes_call: bool) -> None:
        """End the worker, and all that it did since the last commit."""

    async def release(self, returned_files: set[str], is_abandoned: bool) -> Farewell:
        """The call is over. Return the session's state, and notes.

        `returned_files` came back as pictures. Nobody reads the result of an abandoned call.
        """


class FreshHost:
    def __init__(self, template: Template, tasks: Tasks, cwd: str) -> None:
        self.cwd, self.steps = cwd, 0
        self._template, self._tasks = template, tasks
        self._workspace: Workspace | None = None

    async def acquire(self) -> Workspace:
        if self._workspace:  # It died before it was given the code.
            self._tasks.start(self._workspace.destroy())
            self._workspace = None
        self._workspace = await self._template.spares.take()
        return self._workspace

    async def commit(self, done: Done, *, wait: bool) -> None:
        self._template.note_imports(done.imported)

    async def abort(self, *, undoes_call: bool) -> None:
        if self._workspace:
            await self._workspace.process.stop()

    async def release(self, returned_files: set[str], is_abandoned: bool) -> Farewell:
        workspace = self._workspace
        if workspace is None:
            return None, []
        asyncio.get_running_loop().call_later(_REPLY_SECONDS, self._template.spares.refill)
        has_descendants = True
        with contextlib.suppress(OSError):  # Out of descriptors: take the slow way.
            has_descendants = bool(workspace.descendants())
        workspace.process.kill()
        if not has_descendants and _remove_if_empty(workspace):
            self._tasks.start(workspace.destroy())  # The reply needn't wait for the exit.
            return None, []
        await workspace.process.stop()
        names = saved_files(workspace.working_folder, returned_files)
        await workspace.destroy()
        note = f"Discarded with the call's temporary folder: {names}. {TO_KEEP_FILES}"
        return None, [note] if names else []


def _remove_if_empty(workspace: Workspace) -> bool:
    try:
        os.rmdir(os.path.join(workspace.folder, "tmp"))
        os.rmdir(workspace.working_folder)
    except OSError:
        return False
    return True


def saved_files(folder: str, returned_files: set[str]) -> str:
    """Name the first few files in a temporary folder, but for those that came back as pictures."""
    if os.path.islink(folder):
        return ""
    paths = (
        os.path.relpath(os.path.join(parent, name), folder)
        for parent, _, names in itertools.islice(os.walk(folder), 200)
        for name in sorted(names)
    )
    found = (repr(path) for path in paths if path not in returned_files)
    named = ", ".join(itertools.islice(found, _MAX_NAMED_FILES))
    return named + " and more" * any(found)
