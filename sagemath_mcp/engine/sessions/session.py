"""A worker that stays, and a standby fork that takes over when a call has to be killed.

A call is never interrupted: Maxima, for one, may hang or crash afterwards.
"""

import asyncio
import contextlib
import time

from ...results import Failure, SessionState
from ...settings import Settings
from ..hosts import TO_KEEP_FILES, Farewell, saved_files
from ..limits import Monitor
from ..process import usage
from ..process.process import Process, ProcessLost
from ..process.workspace import STANDBY_OOM_SCORE, WORKER_OOM_SCORE, Workspace
from ..sage.template import Template
from ..tasks import Tasks

_IDLE_SAMPLE_SECONDS = 0.25
_ANSWER_SECONDS = 5
_CLOSE_SECONDS = 1.5  # Clients send SIGTERM two seconds after they close stdin.


class Session:
    def __init__(self, name: str, cwd: str, template: Template, tasks: Tasks, settings: Settings):
        self.name, self.cwd = name, cwd
        self.created_at = self.used_at = time.monotonic()
        self.calls = 0
        self.workspace: Workspace | None = None
        self.standby: Process | None = None
        self.loss: str | None = None  # Why the state is gone, until a caller has been told.
        self.closing: asyncio.Task[None] | None = None
        self.notes: list[str] = []  # For the next result that someone reads.
        self._template, self._tasks, self._settings = template, tasks, settings
        self._state = "new"
        self._saving: asyncio.Task[None] | None = None
        self._retiring: asyncio.Task[None] | None = None
        self._unsaved_calls = 0
        self._was_committed = self._has_told_of_files = False
        self._has_threads = self._has_children = False
        self._idle_monitor: Monitor | None = None
        self._idle_breach = ""

    async def acquire(self) -> Workspace:
        self._stop_idle_monitor()
        await self.settled()
        if self.workspace and self.workspace.process.is_lost:
            self._saving = self._tasks.start(self._recover_from_idle_death(self.workspace))
            await self.settled()
        if self.loss:
            self._state = "lost"
            raise Failure("crash", "The session is lost, so the code was not run.")
        if self.workspace is None:
            self._state, self.calls = "new", 0
            self.workspace = await self._template.spares.take()
            self._template.spares.refill()
        if self.standby is None or self.standby.is_lost:
            self._saving = self._tasks.start(self._save())
            await self.settled()
        return self.workspace

    async def settled(self) -> None:
        """Wait until the standby holds the present state."""
        while pending := [t for t in (self._saving, self._retiring) if t and not t.done()]:
            await asyncio.wait(pending)

    async def commit(self, *, wait: bool, has_threads: bool) -> None:
        self._unsaved_calls += 1
        self._was_committed = True
        self._has_threads = has_threads
        self._saving = self._tasks.start(self._save())
        if wait:
            await self._saving

    async def _save(self) -> None:
        assert self.workspace is not None
        worker = self.workspace.process
        try:
            self._has_children = bool(self.workspace.descendants())
            standby = await worker.fork("standby", has_children=self._has_children)
        except (ProcessLost, OSError) as error:
            if isinstance(error, TimeoutError):
                worker.kill()
            elif not worker.is_lost:
                self.notes.append(
                    f"The session's standby copy could not be renewed ({error}), so a timeout or "
                    "crash would now undo more than one call."
                )
            return
        usage.offer_to_oom_killer(standby.pid, STANDBY_OOM_SCORE)
        # The old standby goes only now that the new one has reported.
        old, self.standby, self._unsaved_calls = self.standby, standby, 0
        self._retiring = self._tasks.start(self._retire(old, worker))

    async def _retire(self, old: Process | None, worker: Process) -> None:
        if old:
            await old.stop()
        worker.send("rehearse")

    async def abort(self, *, undoes_call: bool) -> None:
        assert self.workspace is not None
        await self.workspace.process.stop()
        await self.settled()
        if self.closing:
            self._state = "lost"
        elif await self._promote_standby(self.workspace):
            self._state = "rolled_back" if undoes_call else self._state
            self._saving = self._tasks.start(self._save())
        else:
            self._state = "lost"

    async def _recover_from_idle_death(self, workspace: Workspace) -> None:
        end = self._idle_breach or f"Its process {await workspace.process.explain_end()}."
        self._idle_breach = ""
        await workspace.process.stop()
        self.notes.append(f"The session was interrupted between calls. {end}")
        if await self._promote_standby(workspace):
            self.notes.append("Its standby copy took over.")
            await self._save()

    async def _promote_standby(self, workspace: Workspace) -> bool:
        standby, self.standby = self.standby, None
        try:
            if standby is None:
                raise ProcessLost
            standby.send("resume")
            async with asyncio.timeout(_ANSWER_SECONDS):
                await standby.receive("resumed")
        except (ProcessLost, TimeoutError):
            end = await standby.explain_end() if standby else "could not be forked"
            self.loss = f"its process ended, and its standby copy {end}"
            self.workspace = None
            self._tasks.start(workspace.destroy())
            return False
        workspace.process = standby
        usage.offer_to_oom_killer(standby.pid, WORKER_OOM_SCORE)
        if self._unsaved_calls:
            self.notes.append(
                f"The effects of the last {self._unsaved_calls} finished call(s) are gone too: "
                "the standby copy was older."
            )
        if self._has_children:
            self.notes.append(
                "Child programs are gone, with the objects that they held: gap(...), singular(...), "
                "gp(...), maxima(...). Make those again. Objects of libgap and pari are intact."
            )
        if self._has_threads:
            self.notes.append("Threads that earlier calls started are gone.")
        self._unsaved_calls, self._has_threads = 0, False
        return True

    async def release(self, returned_files: set[str], is_abandoned: bool) -> Farewell:
        state, notes = self._state, list(self.notes)
        if state == "rolled_back":
            notes.insert(0, "The session is as it was before this call. Files that it wrote stay.")
        elif state == "lost":
            reason = "it was closed" if self.closing else self.loss
            notes.append(f"The session's variables are gone: {reason}. The next call starts anew.")
        if self.workspace and not (self.cwd or self._has_told_of_files or is_abandoned):
            if names := saved_files(self.workspace.working_folder, returned_files):
                self._has_told_of_files = True
                notes.append(
                    f"The session's folder is temporary, so these end with it: {names}. {TO_KEEP_FILES}"
                )
        if not is_abandoned:
            self.notes, self.loss = [], None
        # A cancelled request gets no reply, so the next result tells what became of it.
        elif state == "rolled_back":
            self.notes.insert(0, "The previous call was cancelled, and the session rolled back.")
        elif self._was_committed:
            self.notes.append("The previous call was cancelled too late: its effects were kept.")
        self.notes = list(dict.fromkeys(self.notes))
        self.used_at = time.monotonic()
        self.calls += 1
        self._state, self._was_committed = "kept" if self.workspace else "new", False
        self._watch_while_idle()
        return SessionState(name=self.name, state=state), notes

    def _watch_while_idle(self) -> None:
        """Threads and child programs run on between calls. Otherwise there is nothing to poll."""
        workspace = self.workspace

        def on_breach(breach: Failure) -> None:
            assert workspace is not None
            self._idle_breach = breach.error.message
            self._stop_idle_monitor()
            workspace.process.kill()

        with contextlib.suppress(OSError):
            if workspace and (self._has_threads or workspace.descendants()):
                period = _IDLE_SAMPLE_SECONDS
                self._idle_monitor = Monitor(workspace, self._settings, on_breach, period=period)

    def _stop_idle_monitor(self) -> None:
        if self._idle_monitor:
            self._idle_monitor.close()
            self._idle_monitor = None

    async def close(self) -> None:
        self._stop_idle_monitor()
        workspace = self.workspace
        if workspace:
            with contextlib.suppress(ProcessLost, TimeoutError):
                async with asyncio.timeout(_CLOSE_SECONDS):
                    await self.settled()
                    workspace.process.send("close")
                    await workspace.process.receive("closed")
            await workspace.process.stop()
        await self.settled()
        if self.standby:
            await self.standby.stop()
        if workspace:
            await workspace.destroy()
        self.workspace = self.standby = None
