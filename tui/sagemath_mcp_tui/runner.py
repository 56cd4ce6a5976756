"""The TUI's own Sage, which starts only when there is something to run."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from sagemath_mcp.api.client import Client
from sagemath_mcp.api.events import CallFinished, CallQueued, Event
from sagemath_mcp.executor import Executor
from sagemath_mcp.values.requests import Execute
from sagemath_mcp.values.settings import ConfigurationError, Settings


class Declined(Exception):
    """What was asked can't be done. The message says why."""


def check_is_code(call: CallQueued) -> None:
    if not call.is_code:
        raise Declined(f"This is a call of {call.tool}, and only code can be run again here.")


@dataclass
class _Own:
    executor: Executor
    unfinished: set[str] = field(default_factory=set)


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

    async def run(self, code: str) -> str:
        """Send a call, and return its id without waiting for its end."""
        return await self._send(self._settings, Execute(code))

    async def run_again(self, call: CallQueued) -> str:
        check_is_code(call)
        if call.session:
            raise Declined(
                f"This call ran in session {call.session!r}. R runs it outside that, and the "
                "Sessions pane has the command to join it."
            )
        if call.is_refused:
            raise Declined("This call was refused, so its code and arguments were not kept whole.")
        ours = {key: getattr(self._settings, key) for key in ("home", "sage_executable", "history")}
        if call.settings.get("sandbox") == "off":  # It may be from before the guard was on.
            ours["sandbox"] = "off" if self._settings.sandbox == "off" else "guarded"
        try:
            settings = Settings(**{**call.settings, **ours})
        except ConfigurationError as error:
            raise Declined(f"Its limits and confinement can't be restored: {error}") from None
        request = Execute(
            call.code,
            call.timeout_seconds,
            include_latex=call.include_latex,
            cwd=call.cwd,
            background=call.background,
        )
        return await self._send(settings, request)

    def client_of(self, executor_id: str) -> Client | None:
        executors = (own.executor for own in self._open.values())
        return next((each for each in executors if each.id == executor_id), None)

    async def close(self) -> None:
        async with self._changing:
            await asyncio.gather(*map(self._close, list(self._open)))

    async def _send(self, settings: Settings, request: Execute) -> str:
        async with self._changing:
            own = self._open.get(settings) or await self._start(settings)
            handle = await own.executor.submit(request)
            if not handle.is_refused:
                own.unfinished.add(handle.id)
            return handle.id

    async def _start(self, settings: Settings) -> _Own:
        for idle in [key for key, own in self._open.items() if not own.unfinished]:
            await self._close(idle)
        own = self._open[settings] = _Own(Executor(settings, history=True, client="tui"))
        self.executor_ids.add(own.executor.id)
        own.executor.subscribe(lambda event: self._relay(own, event), stacks=True)
        await own.executor.__aenter__()
        return own

    async def _close(self, settings: Settings) -> None:
        executor = self._open[settings].executor
        await executor.__aexit__()
        del self._open[settings]
        self._on_gone(executor.id)

    def _relay(self, own: _Own, event: Event) -> None:
        if isinstance(event, CallFinished):
            own.unfinished.discard(event.call.id)
        self._on_event(own.executor.id, event)
