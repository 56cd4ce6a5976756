"""Follow every Executor of this user through its socket."""

import asyncio
import contextlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import msgspec

from ..events import Event
from .address import VERSION, reachable, socket_folder

_LOOK_SECONDS = 0.1
_MAX_LINE_BYTES = 1 << 30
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
        self._folder = socket_folder(home)
        self._on_event, self._on_gone = on_event, on_gone
        self._following: set[str] = set()
        self._writers: dict[str, asyncio.StreamWriter] = {}

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            while True:
                with contextlib.suppress(OSError):
                    for name in os.listdir(self._folder):
                        executor_id, extension = os.path.splitext(name)
                        if extension == ".sock" and executor_id not in self._following:
                            self._following.add(executor_id)
                            group.create_task(self._follow(executor_id))
                await asyncio.sleep(_LOOK_SECONDS)

    def cancel(self, executor_id: str, call_id: str) -> bool:
        writer = self._writers.get(executor_id)
        if writer:
            writer.write(json.dumps({"version": VERSION, "cancel": call_id}).encode() + b"\n")
        return writer is not None

    async def _follow(self, executor_id: str) -> None:
        path = self._folder / f"{executor_id}.sock"
        try:
            with reachable(path) as address:
                reader, writer = await asyncio.open_unix_connection(address, limit=_MAX_LINE_BYTES)
            self._writers[executor_id] = writer
            with contextlib.closing(writer):
                while line := await reader.readline():
                    if event := decode(line):
                        self._on_event(executor_id, event)
        except ConnectionRefusedError:
            with contextlib.suppress(OSError):
                path.unlink()
        except (OSError, ValueError):
            pass
        self._writers.pop(executor_id, None)
        self._on_gone(executor_id)
        await asyncio.sleep(0.5)  # Don't spin on a socket that keeps failing.
        self._following.discard(executor_id)
