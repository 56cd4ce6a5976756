"""The Executor's end of a connection that brings requests."""

import asyncio
import contextlib
import dataclasses
import functools
import os
from collections.abc import Callable
from typing import Any, Protocol

from ..api.client import Handle
from ..api.events import Event, Events, ExecutorChanged, SessionsChanged, Subscriber
from ..values.requests import Request, T
from ..values.results import Failure, Outcome, encodable
from ..values.settings import Settings
from . import rights, wire

_MAX_BACKLOG_BYTES = 64 << 20


class Desk(Protocol):
    """Where one sender hands in its requests."""

    async def submit(self, request: Request[T], on_event: Subscriber | None) -> Handle[T]: ...

    def rename(self, client: str) -> None: ...

    async def close(self) -> None: ...


@dataclasses.dataclass(frozen=True)
class Service:
    """What an Executor offers to its peers."""

    settings: Settings
    events: Events
    open_desk: Callable[[str, Settings], Desk]  # For a peer of this name, with these settings.
    on_orphan: Callable[[Handle[Any], Request[Outcome]], None]  # Its peer went without an answer.


class Peer:
    def __init__(self, service: Service, writer: asyncio.StreamWriter) -> None:
        self.is_heard = True  # Once the Executor is closing, a request is not even accepted.
        self._service, self._writer = service, writer
        self._desk: Desk | None = None
        self._wishes = wire.Subscribe(events=False, stacks=False)
        self._unanswered: dict[int, tuple[Handle[Any], Request[Outcome]]] = {}

    async def serve(
        self, hello: bytes, reader: asyncio.StreamReader, state: dict[str, Event]
    ) -> None:
        """`state` always has the latest events about the Executor itself, by their kinds."""
        try:
            self._desk = self._greet(hello, state)
            while self._desk and (line := await reader.readline()):
                if self.is_heard:
                    await self._hear(self._desk, wire.decode(line, wire.FromPeer), state)
        except wire.OtherProtocol as other:
            self._send(wire.Refusal(wire.mismatch(wire.PROTOCOL, other.version)))
        except ValueError as error:
            self._send(wire.Refusal(f"The Executor could not read a message: {error!s:.200}."))
        except OSError:
            pass  # The peer has gone.
        finally:
            self._subscribe(wire.Subscribe(events=False, stacks=False))
            for handle, request in list(self._unanswered.values()):
                self._service.on_orphan(handle, request)
            if self._desk:
                await self._desk.close()

    def _greet(self, line: bytes, state: dict[str, Event]) -> Desk | None:
        hello, ours = wire.decode(line, wire.Hello), self._service.settings
        executor, table = state["executor"], state.get("sessions")
        assert isinstance(hello, wire.Hello) and isinstance(executor, ExecutorChanged)
        names = [each.name for each in table.sessions] if isinstance(table, SessionsChanged) else []
        theirs = wire.unpack_settings(hello.settings, ours.home)
        if reason := rights.refusal(ours, theirs):
            self._send(wire.Refusal(reason, names))
            return None
        settings = wire.pack_settings(ours)
        self._send(
            wire.Welcome(executor.id, os.getpid(), executor.client, str(ours.home), settings, names)
        )
        return self._service.open_desk(_as_name(hello.client), theirs)

    async def _hear(
        self, desk: Desk, message: wire.Message | None, state: dict[str, Event]
    ) -> None:
        match message:
            case wire.Submit():
                await self._submit(desk, message)
            case wire.Cancel(number, reason, is_abandoned) if number in self._unanswered:
                handle = self._unanswered[number][0]
                (handle.abandon if is_abandoned else handle.cancel)(reason)
            case wire.Subscribe():
                is_new = message.events and not self._wishes.events
                self._subscribe(message)
                for event in state.values() if is_new else ():
                    self.on_event(event)
            case wire.Rename(client):
                desk.rename(_as_name(client))
            case None:
                raise ValueError("it is not of this protocol")

    async def _submit(self, desk: Desk, message: wire.Submit) -> None:
        number = message.number
        follower = functools.partial(self._send_event, number) if message.follows else None
        try:
            request = wire.unpack_request(message.request)
        except Failure as refusal:
            self._send(wire.Accepted(number, "", is_refused=True))
            self._send(wire.Answered(number, wire.pack(Outcome(error=refusal.error))))
            return
        handle = await desk.submit(request, follower)
        self._unanswered[number] = handle, request
        self._send(wire.Accepted(number, handle.id, handle.is_refused))

        def answer(outcome: Outcome) -> None:
            self._unanswered.pop(number, None)
            self._send(wire.Answered(number, wire.pack(outcome)))

        handle.when_answered(answer)

    def _subscribe(self, wishes: wire.Subscribe) -> None:
        self._service.events.onlookers += wishes.stacks - self._wishes.stacks
        self._wishes = wishes

    def on_event(self, event: Event) -> None:
        if self._wishes.events:
            self._send_event(None, event)

    def _send_event(self, number: int | None, event: Event) -> None:
        self._send(wire.Happened(number, wire.pack(event)))

    def _send(self, message: wire.Message) -> None:
        if self._writer.transport.get_write_buffer_size() > _MAX_BACKLOG_BYTES:
            self._writer.transport.abort()  # It has stopped reading.
        elif not self._writer.is_closing():
            self._writer.write(wire.encode(message))


def _as_name(client: str) -> str:
    return encodable(client[:80])


def is_greeting(line: bytes) -> bool:
    with contextlib.suppress(ValueError):  # Then it is owed a refusal.
        return wire.decode(line, wire.Hello) is not None
    return True
