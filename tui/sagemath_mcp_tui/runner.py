"""The TUI's own Sage, which starts only when there is something to run."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sagemath_mcp.events import CallFinished, CallQueued, Event, ExecutorChanged
from sagemath_mcp.frontend import FrontEndExecutor
from sagemath_mcp.settings import ConfigurationError, Settings


class Declined(Exception):
    """What was asked can't be done. The message says why."""


@dataclass
class _Own:
    executor: FrontEndExecutor
    id: str = ""
    unfinished: int = 0


class Runner:
    """Limits belong to an Executor, so there is one for each set of them that is in use."""

    def __init__(
        self,
        settings: Settings,
        on_event: Callable[[str, Event], None],
        on_gone: Callable[[str], None],
    ) -> None:
        self.executor_ids: set[str] = set()
        self._settings = settings
        self._on_event, self._on_gone = on_event, on_gone
        self._open: dict[Settings, _Own] = {}
        self._changing = asyncio.Lock()
        self._tasks: set[asyncio.Task[object]] = set()
        self._last_sent = ""

    async def run(self, code: str) -> str:
        """Send a call, and return its id without waiting for its end."""
        return await self._send(self._settings, code, {})

    async def run_again(self, call: CallQueued) -> str:
        if call.session:
            raise Declined(
                f"This call ran in session {call.session!r}, whose variables only its client has."
            )
        if not call.timeout_seconds:
            raise Declined("This call was refused, so its code and arguments were not kept whole.")
        ours = {key: getattr(self._settings, key) for key in ("home", "sage_executable", "history")}
        try:
            settings = Settings(**{**call.settings, **ours})
        except ConfigurationError as error:
            raise Declined(f"Its limits and confinement can't be restored: {error}") from None
        kept = ("timeout_seconds", "include_latex", "cwd", "background")
        return await self._send(settings, call.code, {key: getattr(call, key) for key in kept})

    def cancel(self, executor_id: str, call_id: str) -> bool:
        for own in self._open.values():
            if own.id == executor_id:
                own.executor.cancel(call_id, "The call was cancelled from the TUI.")
                return True
        return False

    async def close(self) -> None:
        async with self._changing:
            await asyncio.gather(*map(self._close, list(self._open)))
            await asyncio.gather(*self._tasks)

    async def _send(self, settings: Settings, code: str, arguments: dict[str, Any]) -> str:
        async with self._changing:
            own = self._open.get(settings) or await self._start(settings)
            own.unfinished += 1
            task = asyncio.create_task(own.executor.execute(code, **arguments))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
            await asyncio.sleep(0)  # The task's first step queues the call, or refuses it.
            return self._last_sent

    async def _start(self, settings: Settings) -> _Own:
        for idle in [key for key, own in self._open.items() if not own.unfinished]:
            await self._close(idle)
        own = self._open[settings] = _Own(FrontEndExecutor("tui", settings))
        own.executor.subscribe(lambda event: self._relay(own, event))
        await own.executor.__aenter__()
        return own

    async def _close(self, settings: Settings) -> None:
        own = self._open[settings]
        await own.executor.__aexit__()
        del self._open[settings]
        self._on_gone(own.id)

    def _relay(self, own: _Own, event: Event) -> None:
        if isinstance(event, ExecutorChanged):
            own.id = event.id
            self.executor_ids.add(event.id)
        elif isinstance(event, CallQueued):
            self._last_sent = event.id
        elif isinstance(event, CallFinished):
            own.unfinished -= 1
            if not event.call.timeout_seconds:  # A refused call is never queued.
                self._last_sent = event.call.id
        self._on_event(own.id, event)
