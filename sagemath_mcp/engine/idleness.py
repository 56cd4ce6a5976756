"""Notice that an Executor has had no session, no job and no work for a while."""

import asyncio
from collections.abc import Callable

from ..api.events import CallFinished, CallQueued, Event, ExecutorChanged, SessionsChanged


class Idleness:
    def __init__(self, seconds: float, on_idle: Callable[[], object]) -> None:
        """With 0 seconds, it is never idle."""
        self._seconds, self._on_idle = seconds, on_idle
        self._holds: set[object] = {self}
        self._timer: asyncio.TimerHandle | None = None

    def open(self) -> None:
        self.release(self)

    def close(self) -> None:
        self.hold(self)

    def hold(self, reason: object) -> None:
        self._holds.add(reason)
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def release(self, reason: object) -> None:
        if reason in self._holds:
            self._holds.remove(reason)
            if self._seconds and not self._holds:
                self._timer = asyncio.get_running_loop().call_later(self._seconds, self._on_idle)

    def on_event(self, event: Event) -> None:
        if isinstance(event, SessionsChanged):
            (self.hold if event.sessions else self.release)(SessionsChanged)
        elif isinstance(event, ExecutorChanged):  # A Sage that is starting can't be let go.
            (self.hold if event.template.endswith("starting") else self.release)(ExecutorChanged)
        elif isinstance(event, CallQueued):
            self.hold(event.id)
        elif isinstance(event, CallFinished):
            self.release(event.call.id)
