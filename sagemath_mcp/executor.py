"""The Executor: the one way to run Sage code."""

import asyncio
import os
from typing import Any, Self

from .api.client import Client, Handle
from .api.events import Subscriber
from .engine.core import Engine
from .engine.idleness import Idleness
from .engine.job import Sender
from .engine.sage.locate import find_sage
from .history.store import HistoryWriter
from .remote import address, records
from .remote.peer import Desk, Service
from .remote.publisher import Publisher
from .remote.routing import Router
from .values.requests import Request, T
from .values.results import Help, Info, Outcome
from .values.settings import Settings, load_or_explain


class EngineDesk:
    """Hands one sender's requests to this process's engine."""

    def __init__(self, engine: Engine, idleness: Idleness, sender: Sender) -> None:
        self._engine, self._idleness, self._sender = engine, idleness, sender

    async def submit(self, request: Request[T], on_event: Subscriber | None) -> Handle[T]:
        handle = self._engine.submit(request, self._sender, on_event)
        if request.outcome in (Help, Info):  # They use Sage, and not all of them have events.
            self._idleness.hold(request_key := object())
            handle.when_answered(lambda _: self._idleness.release(request_key))
        return handle

    def has_session(self, name: str) -> bool:
        return self._engine.sessions.find(name) is not None

    def rename(self, client: str) -> None:
        if self._sender is self._engine.owner:
            self._engine.name_owner(client)
        else:
            self._sender.name = client

    async def close(self) -> None:
        """It holds nothing."""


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
        engine = Engine(self._new_id(), self.settings, refusal, client, history=history, warm=warm)
        self._engine = engine
        self._history = (
            HistoryWriter(self.settings.home, self.id, self._may_hold) if history else None
        )
        self._idleness = Idleness(self.settings.idle_minutes * 60, self._on_idle)
        self._desk = EngineDesk(engine, self._idleness, engine.owner)
        self._router = Router(self.settings, client, find_sage, self._desk)
        # Settings that can't be read may have asked for a sandbox, so then no keeper is reached.
        self._has_settings, self._is_open = refusal is None, False
        service = Service(self.settings, engine.events, self._open_desk, self._on_orphan)
        self._publisher = Publisher(self.settings.home, self.id, engine.scheduler.cancel, service)
        engine.events.subscribe(self._publisher.on_event)
        engine.events.subscribe(self._idleness.on_event)
        if self._history:
            engine.events.subscribe(self._history.on_event)

    @property
    def id(self) -> str:
        return self._engine.id

    async def __aenter__(self) -> Self:
        self._engine.open()
        self._is_open = True
        await asyncio.sleep(0)  # Sage starts now, even if the caller goes on to block the loop.
        await self._publisher.open()
        self._idleness.open()
        return self

    async def __aexit__(self, *exception: object) -> None:
        async def close() -> None:
            self._is_open = False
            self._idleness.close()
            self._publisher.stop_admitting()
            await self._router.close()
            await self._engine.close()
            await self._publisher.close()
            if self._history:
                await asyncio.to_thread(self._history.close)

        await asyncio.shield(close())

    async def submit(self, request: Request[T], on_event: Subscriber | None = None) -> Handle[T]:
        desk = self._router if self._is_open and self._has_settings else self._desk
        return await desk.submit(request, on_event)

    def subscribe(self, subscriber: Subscriber, *, stacks: bool = False) -> None:
        self._engine.events.onlookers += stacks
        self._engine.events.subscribe(subscriber)
        self._router.subscribe(subscriber, stacks=stacks)

    def name_client(self, client: str) -> None:
        """Say who sends the requests, once that is known."""
        self._router.rename(client)

    def leave_keeper(self) -> None:
        """Stop waiting for kept work, so that it goes on though the tasks that await it are ended."""
        self._router.leave()

    async def wait_until_warm(self) -> None:
        """Wait until the warm-up has ended, or Sage has failed to start."""
        await self._engine.template.settled.wait()

    def _may_hold(self, executor_id: str) -> bool:
        """A keeper's record outlasts its death, until its sessions have had time to be recovered."""
        home = self.settings.home
        running = map(address.executor_of, address.all_sockets(home))
        return executor_id in (*running, *records.ids(home))

    # The keeper does each of the following differently.

    def _new_id(self) -> str:
        return os.urandom(4).hex()

    def _open_desk(self, client: str, settings: Settings) -> Desk:
        desk = EngineDesk(self._engine, self._idleness, Sender(client))
        return Router(self.settings, client, find_sage, desk) if self._has_settings else desk

    def _on_orphan(self, handle: Handle[Any], request: Request[Outcome]) -> None:
        if not getattr(request, "keep", False):
            handle.abandon("The client that sent the call has gone.")

    def _on_idle(self) -> None:
        self._engine.let_sage_go()
