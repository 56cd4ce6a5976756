"""An Executor's Unix socket."""

import asyncio
import contextlib
import logging
from typing import Any

from ..api.events import Events
from ..values.settings import Settings
from . import address, wire
from .peer import Admit, Peer
from .snapshot import Snapshot

_FAREWELL_SECONDS = 0.5


class Listener:
    def __init__(self, settings: Settings, executor_id: str, events: Events, admit: Admit) -> None:
        self.path = address.socket_path(settings.home, executor_id)
        self._settings, self._events, self._admit = settings, events, admit
        self._server: asyncio.Server | None = None
        self._is_admitting = True
        self._peers: dict[Peer, asyncio.Task[Any]] = {}
        self._snapshot = Snapshot()
        events.subscribe(self._snapshot.on_event)

    async def open(self) -> None:
        try:
            await self.listen()
        except OSError as error:
            logging.getLogger(__name__).warning("The TUI won't see this process: %s", error)

    async def listen(self) -> None:
        """Make the socket, or make it again if something has removed it."""
        address.clear_stale_sockets(self._settings.home)
        listener = address.listen(self.path)
        if self._server:
            self._server.close()
        self._server = await asyncio.start_unix_server(
            self._serve, sock=listener, limit=wire.MAX_REQUEST_BYTES
        )

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        peer, task = (
            Peer(self._settings, self._events, self._snapshot, writer),
            asyncio.current_task(),
        )
        assert task is not None
        self._peers[peer] = task
        try:
            if self._is_admitting:
                await peer.serve(reader, self._admit)
        finally:
            del self._peers[peer]
            writer.transport.abort()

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
        for peer in self._peers:
            peer.flush()
            peer.writer.close()
        if self._peers:  # They get a moment to read their last answers.
            await asyncio.wait(self._peers.values(), timeout=_FAREWELL_SECONDS)
        for peer in self._peers:
            peer.writer.transport.abort()
        await asyncio.gather(*self._peers.values())
