"""Follow every Executor of this user through its socket."""

import asyncio
import contextlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import msgspec

from ..api.events import Event
from . import address
from .address import VERSION

_LOOK_SECONDS = 0.1
_KINDS = {kind.kind: kind for kind in get_args(Event)}


class _Envelope(msgspec.Struct):
    version: int
    event: dict[str, Any]


def decode(line: bytes) -> Event | None:
    """Return the event on a line, or None for anything else."""
    try:
        envelope = msgspec.json.decode(line, type=_Envelope)
        event: Event = msgspec.convert(envelope.event, _KINDS[envelope.event["kind"]])
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return event if envelope.version == VERSION else None


class Watcher:
    def __init__(
        self, home: Path, on_event: Callable[[str, Event], None], on_gone: Callable[[str], None]
    ) -> None:
        """Both callbacks get the Executor's id."""
        self._home, self._on_event, self._on_gone = home, on_event, on_gone
        self._is_looking = False
        self._following: set[Path] = set()
        self._writers: dict[str, asyncio.StreamWriter] = {}

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            while True:
                for path in set(address.all_sockets(self._home)) - self._following:
                    self._following.add(path)
                    group.create_task(self._follow(path))
                await asyncio.sleep(_LOOK_SECONDS)

    def look(self, is_looking: bool = True) -> None:
        """While someone looks, every Executor samples the stacks of its running calls."""
        if is_looking != self._is_looking:
            self._is_looking = is_looking
            for executor_id in self._writers:
                self._send(executor_id, stacks=is_looking)

    def cancel(self, executor_id: str, call_id: str) -> bool:
        return self._send(executor_id, cancel=call_id)

    def _send(self, executor_id: str, **wish: object) -> bool:
        writer = self._writers.get(executor_id)
        if writer:
            writer.write(json.dumps({"version": VERSION, **wish}).encode() + b"\n")
        return writer is not None

    async def _follow(self, path: Path) -> None:
        executor_id = address.executor_of(path)
        try:
            reader, writer = await address.connect(path)
            self._writers[executor_id] = writer
            self._send(executor_id, stacks=self._is_looking)
            with contextlib.closing(writer):
                while line := await reader.readline():
                    if event := decode(line):
                        self._on_event(executor_id, event)
        except ConnectionRefusedError:
            address.remove_if_ours(path)
        except (OSError, ValueError):
            pass  # It has gone, or is tried again.
        self._writers.pop(executor_id, None)
        self._on_gone(executor_id)
        await asyncio.sleep(0.5)  # Don't spin on a socket that keeps failing.
        self._following.discard(path)
