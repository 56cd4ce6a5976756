"""The client interface, served by another process's Executor through its socket."""

import asyncio
import contextlib
import dataclasses
import itertools
from pathlib import Path
from typing import Any, Self

from ..api.client import Client, Handle, Stop
from ..api.events import CallFinished, Events, Subscriber
from ..values.request import Request, T
from ..values.results import Failure, Outcome, invalid
from ..values.settings import Settings, unchecked, values_of
from . import address, wire

ANSWER_SECONDS = 15.0  # For what an Executor does at once: to greet, to accept, to cancel.


class Refused(Failure):
    def __init__(self, reason: str, sessions: list[str] | None = None) -> None:
        super().__init__("unavailable", reason, type="ConnectionError")
        self.sessions = sessions or []  # What the Executor has, if it said.


class OtherRelease(Refused):
    pass


@dataclasses.dataclass
class _Sent:
    request: Request[Outcome]
    accepted: asyncio.Future[wire.Accepted | None]  # None if the connection ended first.
    reply: asyncio.Future[Any]


class Connection(Client):
    """Make one with `open`, and `close` it. Once the other end has gone, every request fails."""

    def __init__(
        self, welcome: wire.Welcome, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self.id, self.pid = welcome.id, welcome.pid
        self.owner = welcome.client  # The front end whose Executor it is.
        self.sessions = welcome.sessions  # At the time of connecting.
        self.settings = unchecked(welcome.settings, Path(welcome.home))
        self.ended = asyncio.Event()
        self.loss = Failure(  # What requests get after that.
            "crash",
            f"The Executor of {self.owner} (pid {self.pid}) has ended, and its sessions with it.",
            type="ConnectionError",
        )
        self._writer = writer
        self._events = Events()
        self._is_subscribed = False
        self._numbers = itertools.count(1)
        self._sent: dict[int, _Sent] = {}
        self._followers: dict[int, Events] = {}  # A job's events go on after its reply.
        self._reading = asyncio.create_task(self._read(reader))

    @classmethod
    async def open(cls, path: Path, settings: Settings, client: str) -> Self:
        """Raise OSError if nothing answers there, and Refused if it won't serve these settings."""
        reader, writer = await address.connect(path)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(writer.transport.abort)
            writer.write(wire.encode(wire.Hello(client, values_of(settings))))
            try:
                async with asyncio.timeout(ANSWER_SECONDS):
                    answer = await _next_message(reader)
            except TimeoutError:
                raise Refused(f"The Executor gave no answer in {ANSWER_SECONDS:g} s.") from None
            if not isinstance(answer, wire.Welcome):
                raise ConnectionResetError("it closed the connection")
            on_failure.pop_all()
        return cls(answer, reader, writer)

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    @property
    def has_died(self) -> bool:
        """Say whether it was the other end that ended the connection, without a word."""
        return self.ended.is_set() and self.loss.error.kind == "crash"

    def hang_up(self) -> None:
        self._end(Failure("unavailable", "The connection was closed.", type="ConnectionError"))

    async def close(self) -> None:
        self.hang_up()
        await asyncio.wait([self._reading])

    def name_client(self, client: str) -> None:
        self._send(wire.Rename(client))

    def subscribe(
        self, subscriber: Subscriber, *, stacks: bool = False, past: bool = False
    ) -> None:
        """With `past`, a first subscriber also hears of the calls that are under way or just over."""
        self._events.subscribe(subscriber)
        self._send(wire.Subscribe(events=not self._is_subscribed, past=past, stacks=stacks))
        self._is_subscribed = True

    def look(self) -> None:
        """Hear where its running calls are, without subscribing to everybody's events."""
        self._send(wire.Subscribe(stacks=True))

    async def submit(self, request: Request[T], on_event: Subscriber | None = None) -> Handle[T]:
        if self.ended.is_set():
            return Handle.refused(request.failed(self.loss.error))
        number, loop = next(self._numbers), asyncio.get_running_loop()
        try:
            self._writer.write(self._encode(number, request, follows=on_event is not None))
        except Failure as refusal:
            return Handle.refused(request.failed(refusal.error))
        sent = self._sent[number] = _Sent(request, loop.create_future(), loop.create_future())
        if on_event:
            self._followers[number] = Events()
            self._followers[number].subscribe(on_event)

        def stop(wish: Stop) -> None:
            self._send(wire.Cancel(number, *wish))
            self._expect(sent.reply)

        self._expect(sent.accepted)
        try:
            accepted = await asyncio.shield(sent.accepted)
        except asyncio.CancelledError:
            stop(Stop("The client cancelled the call.", is_abandoned=True))
            await asyncio.wait([sent.reply])  # It may have begun, and is over only with its worker.
            raise
        if accepted is None:
            return Handle("", sent.reply, is_refused=True)
        return Handle(accepted.id, sent.reply, stop, is_refused=accepted.is_refused)

    def _encode(self, number: int, request: Request[Outcome], *, follows: bool) -> bytes:
        try:
            line = wire.encode(wire.Submit(number, wire.pack(request), follows=follows))
            if len(line) > wire.MAX_REQUEST_BYTES:
                raise ValueError(f"it has more than {wire.MAX_REQUEST_BYTES >> 20} MB")
        except (TypeError, ValueError, RecursionError) as error:
            request.checked(self.settings)  # This says it better, where it can.
            raise invalid(f"The request can't be sent: {error}.") from None
        return line

    def _expect(self, answer: asyncio.Future[Any]) -> None:
        """A process that was suspended must not hang its clients."""
        message = f"The Executor of {self.owner} (pid {self.pid}) has stopped answering."
        silence = Failure("unavailable", message, type="ConnectionError")
        timer = asyncio.get_running_loop().call_later(ANSWER_SECONDS, self._end, silence)
        answer.add_done_callback(lambda _: timer.cancel())

    def _send(self, message: wire.Message) -> None:
        if not self._writer.is_closing():
            self._writer.write(wire.encode(message))

    async def _read(self, reader: asyncio.StreamReader) -> None:
        try:
            while message := await _next_message(reader):
                self._take(message)
        except Refused as refusal:
            self._end(refusal)
        except ValueError as error:
            self._end(Refused(f"The Executor's answer can't be read: {error}."))
        except OSError:
            pass  # It has gone, which `loss` says.
        finally:
            self._end(self.loss)

    def _take(self, message: wire.Message) -> None:
        match message:
            case wire.Accepted(number) if number in self._sent:
                self._sent[number].accepted.set_result(message)
            case wire.Answered(number, packed) if number in self._sent:
                sent = self._sent[number]
                outcome = wire.unpack_outcome(packed, sent.request.outcome)
                sent.reply.set_result(outcome)
                del self._sent[number]
                if getattr(outcome, "job", None) is None:
                    self._followers.pop(number, None)
            case wire.Happened(number, packed) if event := wire.unpack_event(packed):
                if audience := self._events if number is None else self._followers.get(number):
                    audience.emit(event)
                if number is not None and isinstance(event, CallFinished):
                    self._followers.pop(number, None)

    def _end(self, loss: Failure) -> None:
        if self.ended.is_set():
            return
        self.loss = loss
        self.ended.set()
        self._writer.transport.abort()
        for sent in self._sent.values():
            if not sent.accepted.done():
                sent.accepted.set_result(None)
            sent.reply.set_result(sent.request.failed(loss.error))
        self._sent.clear()
        self._followers.clear()


async def _next_message(reader: asyncio.StreamReader) -> wire.Message | None:
    if not (line := await reader.readline()).endswith(b"\n"):
        return None  # It has gone, perhaps in the middle of a line.
    try:
        message = wire.decode(line, wire.FromExecutor)
    except wire.OtherProtocol as mismatch:
        raise OtherRelease(str(mismatch)) from None
    except ValueError as error:
        raise Refused(f"The Executor's answer can't be read: {error}.") from None
    if isinstance(message, wire.Refusal):
        raise Refused(message.reason, message.sessions)
    return message
