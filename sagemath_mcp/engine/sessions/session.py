"""A worker that stays, and the checkpoints that take over when it has to be killed.

A call is never interrupted: Maxima, for one, may hang or crash afterwards. It is killed, and the
newest checkpoint, a paused fork made after the last call, becomes the worker. Callers know that
checkpoint as the standby. It is made after the reply has gone, so the next call first waits until
the session has settled. The scheduler gives a session one call at a time.

A loss may happen between calls, or in a call whose result nobody reads. The session stays LOST, and
runs nothing, until a caller has been told.
"""

import asyncio
import contextlib
import dataclasses
import enum
import logging
import time

from ...protocol import messages as m
from ...results import Failure, SessionState
from ...settings import Settings
from ..calls.hosts import Farewell, saved_files
from ..calls.limits import Monitor
from ..process import usage
from ..process.process import Process, ProcessLost
from ..process.workspace import WORKER_OOM_SCORE, Workspace
from ..sage.template import Template
from ..states import Machine
from ..tasks import Tasks
from . import notices

_IDLE_SAMPLE_SECONDS = 0.25
_ANSWER_SECONDS = 5
_CLOSE_SECONDS = 1.5  # Clients send SIGTERM two seconds after they close stdin.
_CHECKPOINT_OOM_SCORE = 700

State = enum.Enum("State", "EMPTY NEW KEPT ROLLED_BACK LOST CLOSING")
Step = enum.Enum("Step", "BEGIN ROLL_BACK LOSE RELEASE TELL CLOSE")

_ALIVE = (State.NEW, State.KEPT, State.ROLLED_BACK)
_TRANSITIONS = {
    (State.EMPTY, Step.BEGIN): State.NEW,
    **{(state, Step.ROLL_BACK): State.ROLLED_BACK for state in _ALIVE},
    **{(state, Step.RELEASE): State.KEPT for state in _ALIVE},
    **{(state, Step.LOSE): State.LOST for state in _ALIVE},
    (State.LOST, Step.TELL): State.EMPTY,
    **{(state, Step.CLOSE): State.CLOSING for state in (State.EMPTY, *_ALIVE, State.LOST)},
}
_REPORTED = {State.EMPTY: "new", State.CLOSING: "lost"}  # The others go by their names.


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    process: Process
    steps: int  # How many calls made its state.
    losses: tuple[str, ...]  # What a fork could not copy.


class Session:
    def __init__(self, name: str, cwd: str, template: Template, settings: Settings) -> None:
        self.name, self.cwd = name, cwd
        self.created_at = self.used_at = time.monotonic()
        self.calls = 0
        self.steps = 0  # The calls whose effects it holds.
        self.life = Machine(State.EMPTY, _TRANSITIONS)
        self.workspace: Workspace | None = None
        self.checkpoints: list[Checkpoint] = []  # Oldest first.
        self._template, self._settings = template, settings
        self._settling = Tasks()
        self._notes: list[str] = []  # For the next result that someone reads.
        self._end = ""  # Why the worker ended between calls, or why the state is lost.
        self._last_call: m.Done | None = None  # Until it is released.
        self._has_threads = self._has_told_of_files = False
        self._idle_monitor: Monitor | None = None

    async def settled(self) -> None:
        """Wait until the newest checkpoint holds the present state."""
        await self._settling.wait()

    async def acquire(self) -> Workspace:
        self._stop_idle_monitor()
        await self.settled()
        if self.workspace and self.workspace.process.is_lost:
            await asyncio.shield(self._settling.start(self._recover(self.workspace)))
        if self.life.state is State.LOST:
            raise Failure("crash", notices.NOT_RUN)
        if self.workspace is None:
            self.workspace = await self._template.spares.take()
            self._template.spares.refill()
            self.life.take(Step.BEGIN)
            self.calls = self.steps = 0
        if not self.checkpoints or self.checkpoints[-1].process.is_lost:
            await asyncio.shield(self._settling.start(self._save()))
        return self.workspace

    async def commit(self, done: m.Done, *, wait: bool) -> None:
        self.steps += 1
        self._template.note_imports(done.imported)
        self._last_call, self._has_threads = done, done.has_threads
        self._settling.start(self._save())
        if wait:
            await self.settled()

    async def _save(self) -> None:
        assert self.workspace is not None
        worker = self.workspace.process
        try:
            has_children = bool(self.workspace.descendants())
            copy = await worker.fork(m.ForkCheckpoint(has_children))
        except (ProcessLost, OSError) as error:
            if isinstance(error, TimeoutError):
                worker.kill()
            elif not worker.is_lost:
                self._notes.append(notices.NOT_SAVED.format(error))
            return
        usage.offer_to_oom_killer(copy.pid, _CHECKPOINT_OOM_SCORE)
        losses = (notices.NO_CHILDREN,) * has_children + (notices.NO_THREADS,) * self._has_threads
        # The old checkpoint goes only now that the new one has reported.
        old, self.checkpoints = self.checkpoints, [Checkpoint(copy, self.steps, losses)]
        await _stop_all(old)
        worker.send(m.Rehearse())

    async def abort(self, *, undoes_call: bool) -> None:
        assert self.workspace is not None
        await self.workspace.process.stop()
        await self.settled()
        if self.life.state is not State.CLOSING and await self._resume(self.workspace):
            if undoes_call:
                self.life.take(Step.ROLL_BACK)
            self._settling.start(self._save())

    async def _recover(self, workspace: Workspace) -> None:
        end = self._end or f"Its process {await workspace.process.explain_end()}."
        self._end = ""
        await workspace.process.stop()
        self._notes.append(notices.INTERRUPTED.format(end))
        if await self._resume(workspace):
            self._notes.append(notices.TOOK_OVER)

    async def _resume(self, workspace: Workspace) -> bool:
        """Make the newest checkpoint the worker, or else lose the session."""
        log = logging.getLogger(__name__)
        end = "could not be forked"
        while self.checkpoints:
            checkpoint = self.checkpoints.pop()
            try:
                async with asyncio.timeout(_ANSWER_SECONDS):
                    await checkpoint.process.ask(m.Resume(), m.Ready)
            except (ProcessLost, TimeoutError):
                end = await checkpoint.process.explain_end()
                continue
            workspace.process = checkpoint.process
            usage.offer_to_oom_killer(checkpoint.process.pid, WORKER_OOM_SCORE)
            if checkpoint.steps < self.steps:
                self._notes.append(notices.OLDER.format(self.steps - checkpoint.steps))
            self._notes += checkpoint.losses
            self.steps, self._has_threads = checkpoint.steps, False
            log.info("Session %r rolled back.", self.name)
            return True
        self._end, self.workspace = f"its process ended, and its standby copy {end}", None
        log.info("Session %r is lost: %s.", self.name, self._end)
        self.life.take(Step.LOSE)
        await workspace.destroy()
        return False

    async def release(self, returned_files: set[str], is_abandoned: bool) -> Farewell:
        state, notes = self.life.state, list(dict.fromkeys(self._notes))
        if state is State.ROLLED_BACK:
            notes.insert(0, notices.CANCELLED if is_abandoned else notices.ROLLED_BACK)
        elif is_abandoned and self._last_call:
            notes.append(notices.CANCELLED_TOO_LATE)
        # A cancelled request gets no reply, so the next result tells what became of it.
        self._notes = list(notes) if is_abandoned else []
        if state in (State.LOST, State.CLOSING):
            notes.append(notices.LOST.format(self._end if state is State.LOST else "it was closed"))
        if not is_abandoned:
            notes += self._tell_of_files(returned_files)
            if self.life.take(Step.TELL):
                self._end = ""
        self.life.take(Step.RELEASE)
        self.used_at, self._last_call = time.monotonic(), None
        self.calls += 1
        self._watch_while_idle()
        return SessionState(name=self.name, state=_REPORTED.get(state, state.name.lower())), notes

    def _tell_of_files(self, returned_files: set[str]) -> list[str]:
        if self.cwd or self._has_told_of_files or not self.workspace:
            return []
        names = saved_files(self.workspace.working_folder, returned_files)
        self._has_told_of_files = bool(names)
        return [notices.TEMPORARY_FILES.format(names)] if names else []

    def _watch_while_idle(self) -> None:
        """Threads and child programs run on between calls. Otherwise there is nothing to poll."""
        workspace = self.workspace

        def on_breach(breach: Failure) -> None:
            assert workspace is not None
            self._end = breach.error.message
            self._stop_idle_monitor()
            workspace.process.kill()

        with contextlib.suppress(OSError):  # Out of descriptors: the next call looks again.
            if workspace and (self._has_threads or workspace.descendants()):
                period = _IDLE_SAMPLE_SECONDS
                self._idle_monitor = Monitor(workspace, self._settings, on_breach, period=period)

    def _stop_idle_monitor(self) -> None:
        if self._idle_monitor:
            self._idle_monitor.close()
            self._idle_monitor = None

    async def close(self) -> None:
        self._stop_idle_monitor()
        if workspace := self.workspace:
            with contextlib.suppress(ProcessLost, TimeoutError):  # Its files were flushed before.
                async with asyncio.timeout(_CLOSE_SECONDS):
                    await self.settled()
                    await workspace.process.ask(m.Close(), m.Ready)
            await workspace.process.stop()
            await self.settled()
            await _stop_all(self.checkpoints)
            await workspace.destroy()
        self.workspace, self.checkpoints = None, []


async def _stop_all(checkpoints: list[Checkpoint]) -> None:
    await asyncio.gather(*(checkpoint.process.stop() for checkpoint in checkpoints))
