"""An Executor's Unix socket.

Whoever greets it is a peer, who sends requests. Anyone else is a watcher, who gets a snapshot and
then live events, and may cancel calls. The watchers of release 0.1 say nothing at first.
"""

import asyncio
import contextlib
import dataclasses
import json
import logging
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..api.events import (
    CallFinished,
    CallOutput,
    CallQueued,
    Event,
    ExecutorChanged,
    SessionsChanged,
)
from ..values.results import plain
from . import address, wire
from .address import VERSION
from .peer import Peer, Service, is_greeting

_GREETING_SECONDS = 0.05
_FAREWELL_SECONDS = 0.5
_BATCH_SECONDS = 0.04  # Encoding waits until the call's reply has gone.
_MAX_BACKLOG_BYTES = 8 << 20
_MAX_RECENT_CALLS = 50
_MAX_WATCHERS = 32


def encode(event: Event) -> bytes:
    return json.dumps({"version": VERSION, "event": plain(event)}).encode() + b"\n"


def _wish(line: bytes) -> dict[str, Any]:
    with contextlib.suppress(ValueError, RecursionError):  # Junk asks for nothing.
        wish = json.loads(line)
        if isinstance(wish, dict) and wish.get("version") == VERSION:
            return wish
    return {}


def cancelled_id(line: bytes) -> str | None:
    """Return the call that a watcher's line asks to cancel, if it is such a request."""
    call_id = _wish(line).get("cancel")
    return call_id if isinstance(call_id, str) else None


class Publisher:
    def __init__(
        self,
        home: Path,
        executor_id: str,
        cancel: Callable[[str, str], None],
        service: Service | None = None,
    ) -> None:
        """Without a `service` it can only be watched."""
        self.path = address.socket_path(home, executor_id)
        self._home, self._cancel, self._service = home, cancel, service
        self._server: asyncio.Server | None = None
        self._is_admitting = True
        self._connections: dict[asyncio.StreamWriter, asyncio.Task[Any]] = {}
        self._peers: set[Peer] = set()
        self._watchers: dict[asyncio.StreamWriter, int] = {}  # Each with the backlog it may have.
        self._unsent: list[Event] = []
        self._executor: dict[str, Event] = {}  # The latest of each kind.
        self._recent: deque[Event] = deque(maxlen=_MAX_RECENT_CALLS)
        self._live: dict[str, dict[str, Event]] = {}  # The latest event of each kind, by call.
        self._output: dict[str, dict[str, list[str]]] = {}

    async def open(self) -> None:
        try:
            await self.listen()
        except OSError as error:
            logging.getLogger(__name__).warning("The TUI won't see this process: %s", error)

    async def listen(self) -> None:
        """Make the socket, or make it again if something has removed it."""
        address.clear_stale_sockets(self._home)
        listener = address.listen(self.path)
        if self._server:
            self._server.close()
        self._server = await asyncio.start_unix_server(
            self._serve, sock=listener, limit=wire.MAX_REQUEST_BYTES
        )

    def on_event(self, event: Event) -> None:
        for peer in self._peers:
            peer.on_event(event)
        if isinstance(event, ExecutorChanged | SessionsChanged):
            self._executor[event.kind] = event
        elif isinstance(event, CallFinished):
            self._live.pop(event.call.id, None)
            self._output.pop(event.call.id, None)
            self._recent.append(event)
        elif isinstance(event, CallQueued):
            self._live[event.id] = {event.kind: event}
        elif event.id not in self._live:
            return
        elif isinstance(event, CallOutput):
            self._output.setdefault(event.id, {}).setdefault(event.stream, []).append(event.text)
        else:
            self._live[event.id].pop(
                event.kind, None
            )  # A call may wait again after it has started.
            self._live[event.id][event.kind] = event
        if self._watchers:
            self._queue(event)

    def _queue(self, event: Event) -> None:
        last = self._unsent[-1] if self._unsent else None
        if last is None:
            asyncio.get_running_loop().call_later(_BATCH_SECONDS, self._flush)
        elif isinstance(event, CallOutput) and isinstance(last, CallOutput):
            if (last.id, last.stream) == (event.id, event.stream):
                event = dataclasses.replace(event, text=last.text + event.text)
                self._unsent.pop()
        self._unsent.append(event)

    def _flush(self) -> None:
        data = b"".join(map(encode, self._unsent))
        self._unsent.clear()
        for writer, allowed in self._watchers.items():
            if writer.transport.get_write_buffer_size() > allowed:
                writer.transport.abort()  # It can connect again, for a new snapshot.
            elif not writer.is_closing():
                writer.write(data)

    def _snapshot(self) -> list[Event]:
        events = [*self._executor.values(), *self._recent]
        for call_id, latest in self._live.items():
            events += latest.values()
            for stream, pieces in self._output.get(call_id, {}).items():
                events.append(CallOutput(id=call_id, stream=stream, text="".join(pieces)))
        return events

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.current_task()
        assert task is not None
        self._connections[writer] = task
        try:
            line = await self._watch(reader, writer)
            if line and self._service and self._is_admitting:
                self._peers.add(peer := Peer(self._service, writer))
                try:
                    await peer.serve(line, reader, self._executor)
                finally:
                    self._peers.discard(peer)
        finally:
            del self._connections[writer]
            writer.transport.abort()

    async def _watch(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> bytes:
        """Serve a watcher until it goes, or until it turns out to be a peer: return its greeting."""
        line, is_looking = b"\n", False
        try:
            with contextlib.suppress(TimeoutError):  # A mere watcher sends no greeting.
                async with asyncio.timeout(_GREETING_SECONDS):
                    line = await reader.readline()
            while line and not is_greeting(line):
                if writer not in self._watchers and not self._add_watcher(writer):
                    return b""
                if call_id := cancelled_id(line):
                    self._cancel(call_id, "The call was cancelled from the TUI.")
                if isinstance(looks := _wish(line).get("stacks"), bool):
                    self._count_onlookers(looks - is_looking)
                    is_looking = looks
                line = await reader.readline()
            return line
        except (OSError, ValueError):  # It has gone, or sent an endless line.
            return b""
        finally:
            self._watchers.pop(writer, None)
            self._count_onlookers(-is_looking)

    def _add_watcher(self, writer: asyncio.StreamWriter) -> bool:
        if len(self._watchers) >= _MAX_WATCHERS:
            return False
        self._flush()  # What is unsent is in the snapshot too.
        snapshot = b"".join(map(encode, self._snapshot()))
        writer.write(snapshot)
        self._watchers[writer] = len(snapshot) + _MAX_BACKLOG_BYTES
        return True

    def _count_onlookers(self, change: int) -> None:
        if self._service:
            self._service.events.onlookers += change

    def stop_admitting(self) -> None:
        self._is_admitting = False
        for peer in self._peers:
            peer.is_heard = False

    async def close(self) -> None:
        if self._server is None:
            return
        with contextlib.suppress(OSError):  # Something else has removed it.
            self.path.unlink()
        self._server.close()
        self._flush()
        for writer in self._connections:
            (writer.transport.abort if writer in self._watchers else writer.close)()
        if self._connections:  # Peers get a moment to read their last answers.
            await asyncio.wait(self._connections.values(), timeout=_FAREWELL_SECONDS)
        for writer in self._connections:
            writer.transport.abort()
        if self._connections:
            await asyncio.wait(self._connections.values())
