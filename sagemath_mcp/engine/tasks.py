"""Work that goes on after a reply, and that closing the Executor must wait for."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any, TypeVar

from ..values.results import Failure

_T = TypeVar("_T")


class Tasks:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, _T]) -> asyncio.Task[_T]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._on_done)
        return task

    def _on_done(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, Failure):  # A Failure is for whoever awaits the task.
            logging.getLogger(__name__).error("A background task failed", exc_info=error)

    async def wait(self) -> None:
        while self._running:
            await asyncio.wait(self._running)
