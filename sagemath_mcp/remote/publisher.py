"""An Executor's Unix socket: a snapshot, then live events; a watcher may send cancellations."""

import asyncio
import contextlib
import dataclasses
import json
import logging
import socket
from collections import deque
from collections.abc import Callable
from pathlib import Path

from ..events import CallFinished, CallOutput, CallQueued, Event, ExecutorChanged, SessionsChanged
from ..results import plain
from .address import VERSION, reachable, socket_folder

_BATCH_SECONDS = 0.04  # Encoding waits until the call's reply has gone.
_MAX_BACKLOG_BYTES = 8 << 20
_MAX_RECENT_CALLS = 50
_MAX_WATCHERS = 32


def encode(event: Event) -> bytes:
    return json.dumps({"version": VERSION, "event": plain(event)}).encode() + b"\n"


def cancelled_id(line: bytes) -> str | None:
    """Return the call that a watcher's line asks to cancel, if it is such a request."""
    with contextlib.suppress(ValueError, RecursionError):
        request = json.loads(line)
        if isinstance(request, dict) and request.get("version") == VERSION:
            call_id = request.get("cancel")
            return call_id if isinstance(call_id, str) else None
    return None


class Publisher:
    def __init__(self, home: Path, executor_id: str, cancel: Callable[[str, str], None]) -> None:
        self._home = home
        self._path = socket_folder(home) / f"{executor_id}.sock"
        self._cancel = cancel
        self._server: asyncio.Server | None = None
        self._watchers: dict[asyncio.StreamWriter, int] = {}  # Each with the backlog it may have.
        self._unsent: list[Event] = []
        self._executor: dict[str, Event] = {}  # The latest of each kind.
        self._recent: deque[Event] = deque(maxlen=_MAX_RECENT_CALLS)
        self._live: dict[str, dict[str, Event]] = {}  # The latest event of each kind, by call.
        self._output: dict[str, dict[str, list[str]]] = {}

    async def open(self) -> None:
        listener = None
        try:
            self._home.mkdir(0o700, parents=True, exist_ok=True)
            self._path.parent.mkdir(0o700, exist_ok=True)
            self._path.parent.chmod(0o700)
            clear_stale_sockets(self._path.parent)
            # It gets its name only once it listens, or another Executor might take it for stale.
            unready = self._path.with_suffix(".new")
            listener = socket.socket(socket.AF_UNIX)
            with reachable(unready) as address:
                listener.bind(address)
            listener.listen()
            unready.chmod(0o600)
            unready.rename(self._path)
            self._server = await asyncio.start_unix_server(self._serve, sock=listener)
        except OSError as error:
            if listener:
                listener.close()
            logging.getLogger(__name__).warning("The TUI won't see this process: %s", error)

    def on_event(self, event: Event) -> None:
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
        try:
            if len(self._watchers) >= _MAX_WATCHERS:
                return
            self._flush()  # What is unsent is in the snapshot too.
            snapshot = b"".join(map(encode, self._snapshot()))
            writer.write(snapshot)
            self._watchers[writer] = len(snapshot) + _MAX_BACKLOG_BYTES
            with contextlib.suppress(OSError, ValueError):
                while line := await reader.readline():
                    if call_id := cancelled_id(line):
                        self._cancel(call_id, "The call was cancelled from the TUI.")
        finally:
            self._watchers.pop(writer, None)
            writer.transport.abort()

    async def close(self) -> None:
        if self._server:
            with contextlib.suppress(OSError):
                self._path.unlink()
            self._server.close()
            self._flush()
            for writer in self._watchers:
                writer.transport.abort()
            while self._watchers:
                await asyncio.sleep(0)


def clear_stale_sockets(folder: Path) -> None:
    for path in folder.glob("*.sock"):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            try:
                with reachable(path) as address:
                    probe.connect(address)
            except ConnectionRefusedError:
                path.unlink()
