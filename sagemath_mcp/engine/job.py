"""One accepted call, from the queue to its one answer."""

import asyncio
import contextlib
import dataclasses
import time
from collections.abc import AsyncIterator

from ..events import CallFinished, CallQueued, CallStarted, Events, Phases
from ..results import Failure, JobState, Result
from .process.capture import Capture
from .request import Request
from .states import State, Step, after


class Job:
    def __init__(self, request: Request, queued: CallQueued, events: Events) -> None:
        self.id = queued.id
        self.request = request
        self.state = State.QUEUED
        self.stop_reason: Failure | None = None
        self.is_abandoned = False  # Nobody will read its answer.
        self.stdout = self.stderr = Capture(0)
        self.result: Result | None = None
        self.finished = asyncio.Event()
        self._queued, self._events = queued, events
        self._queued_at = time.monotonic()
        self._started_at: float | None = None
        self._scope: asyncio.Timeout | None = None
        events.emit(queued)

    @property
    def elapsed_seconds(self) -> float:
        if self.result:
            return self.result.elapsed_seconds
        return 0 if self._started_at is None else time.monotonic() - self._started_at

    @property
    def queue_seconds(self) -> float:
        return (self._started_at or time.monotonic()) - self._queued_at

    @property
    def public_state(self) -> str:
        return "running" if self.state is State.STOPPING else self.state.name.lower()

    def _take(self, step: Step) -> bool:
        state = after(self.state, step)
        self.state = state or self.state
        return state is not None

    def start(self) -> None:
        if self._take(Step.START):
            self._started_at = time.monotonic()
            self._events.emit(CallStarted(id=self.id, at=time.time()))

    def stop(self, reason: Failure) -> None:
        if self._take(Step.STOP):
            self.stop_reason = reason
            if self._scope and not self._scope.expired():
                self._scope.reschedule(0)

    @contextlib.asynccontextmanager
    async def stoppable(self, seconds: float) -> AsyncIterator[None]:
        """Run a block until the job is stopped, raising the reason, or until TimeoutError."""
        if self.stop_reason:
            raise self.stop_reason
        try:
            async with asyncio.timeout(seconds) as self._scope:
                yield
        except TimeoutError:
            if self.stop_reason:
                raise self.stop_reason from None
            raise
        finally:
            self._scope = None

    def with_progress(self, result: Result) -> Result:
        """Add the output, the times and the job's state as they are now."""
        return dataclasses.replace(
            result,
            stdout=self.stdout.text,
            stdout_bytes=self.stdout.total_bytes,
            stdout_truncated=self.stdout.truncated,
            stderr=self.stderr.text,
            stderr_bytes=self.stderr.total_bytes,
            stderr_truncated=self.stderr.truncated,
            elapsed_seconds=round(self.elapsed_seconds, 4),
            queue_seconds=round(self.queue_seconds, 4),
            job=JobState(id=self.id, state=self.public_state) if self.request.background else None,
        )

    def answer(self, result: Result, phases: Phases | None = None) -> None:
        if self._take(Step.ANSWER):
            self.result = self.with_progress(result)
            self.finished.set()
            phases = phases or Phases(queue=self.queue_seconds)
            self._events.emit(CallFinished(call=self._queued, result=self.result, phases=phases))
