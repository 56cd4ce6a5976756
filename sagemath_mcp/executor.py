"""The Executor: the one way to run Sage code."""

import asyncio
from typing import Any, Self

from .client import Client, Handle
from .engine.core import Engine
from .engine.job import Sender
from .events import Subscriber
from .history.store import HistoryWriter
from .remote.peer import Desk, Service
from .remote.publisher import Publisher
from .requests import Request, T
from .results import Outcome, encodable
from .settings import Settings, load_or_explain


class _EngineDesk:
    def __init__(self, engine: Engine, sender: Sender) -> None:
        self._engine, self._sender = engine, sender

    async def submit(self, request: Request[T], on_event: Subscriber | None) -> Handle[T]:
        return self._engine.submit(request, self._sender, on_event)

    def rename(self, client: str) -> None:
        self._sender.name = encodable(client[:80])

    async def close(self) -> None:
        pass


class Executor(Client):
    """Runs each call in a fork of one Sage. Use it once, as `async with Executor() as sage`.

    With `history`, finished calls are stored for the TUI, as sent by `client`. Without `warm` there
    is no warm-up and no spare, which suits a single call.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        history: bool = False,
        client: str = "library",
        warm: bool = True,
    ) -> None:
        self.settings, refusal = (settings, None) if settings else load_or_explain()
        history = history and self.settings.history
        self._engine = Engine(self.settings, refusal, client, history=history, warm=warm)
        self._history = HistoryWriter(self.settings.home) if history else None
        service = Service(self.settings, self._engine.events, self._open_desk, self._on_orphan)
        self._publisher = Publisher(
            self.settings.home, self.id, self._engine.scheduler.cancel, service
        )
        self.subscribe(self._publisher.on_event)
        if self._history:
            self.subscribe(self._history.on_event)

    @property
    def id(self) -> str:
        return self._engine.id

    async def __aenter__(self) -> Self:
        self._engine.open()
        await asyncio.sleep(0)  # Sage starts now, even if the caller goes on to block the loop.
        await self._publisher.open()
        return self

    async def __aexit__(self, *exception: object) -> None:
        async def close() -> None:
            self._publisher.stop_admitting()
            await self._engine.close()
            await self._publisher.close()
            if self._history:
                await asyncio.to_thread(self._history.close)

        await asyncio.shield(close())

    async def submit(self, request: Request[T], on_event: Subscriber | None = None) -> Handle[T]:
        return self._engine.submit(request, self._engine.owner, on_event)

    def subscribe(self, subscriber: Subscriber, *, stacks: bool = False) -> None:
        self._engine.events.onlookers += stacks
        self._engine.events.subscribe(subscriber)

    def name_client(self, client: str) -> None:
        """Say who sends the requests, once that is known."""
        self._engine.name_owner(client)

    async def wait_until_warm(self) -> None:
        """Wait until the warm-up has ended, or Sage has failed to start."""
        await self._engine.template.settled.wait()

    def _open_desk(self, client: str, settings: Settings) -> Desk:
        return _EngineDesk(self._engine, Sender(encodable(client[:80])))

    def _on_orphan(self, handle: Handle[Any], request: Request[Outcome]) -> None:
        handle.abandon("The client that sent the call has gone.")
