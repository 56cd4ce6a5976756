"""Run a sweep's items on this machine, each core's in a fork that is replaced when it is spent."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable

from ...protocol import sweeping as s
from ...values.results import Failure, Row
from ...values.settings import Settings
from ..calls import reply
from ..calls.limits import Monitor
from ..process.process import ProcessLost
from ..process.workspace import Workspace
from . import checker
from .supply import Batch, Supply, Window

_LARGEST_BATCH = 100  # An item is two messages, and a process may have only 256 unread.
_FORK_ATTEMPTS = 3


class Lane:
    def __init__(
        self,
        supply: Supply,
        checks: checker.Checker,
        settings: Settings,
        item_seconds: float,
        cores: asyncio.Semaphore,
        follow: Callable[[Workspace], None],
    ) -> None:
        """`follow` is told of each new workspace."""
        self.workspace: Workspace | None = None
        self._supply, self._checks, self._settings = supply, checks, settings
        self._item_seconds, self._cores, self._follow = item_seconds, cores, follow
        self._window: Window | None = None
        self._breach: Failure | None = None
        self._is_fresh = True  # No item has ended in its fork.

    async def run(self, batch: Batch) -> int:
        """Return how many items to hand it next."""
        count = len(batch.indexes)
        async with self._cores:
            await self._run(batch)
        return (
            max(count - len(batch.indexes), 1) if batch.indexes else min(4 * count, _LARGEST_BATCH)
        )

    def stop_item(self, breach: Failure) -> None:
        if self.workspace:
            self._breach = breach
            self.workspace.process.kill()

    async def close(self) -> None:
        if workspace := self.workspace:
            self._monitor.close()
            await workspace.destroy_after_last_words()
            self.workspace = None

    async def _run(self, batch: Batch) -> None:
        while batch.indexes:
            worker = (await self._workspace_for(batch.window)).process
            may_check = self._checks.has_time
            wants_advice = self._supply.wants_advice
            worker.send(
                s.RunItems([*batch.indexes], may_check=may_check, wants_advice=wants_advice)
            )
            begun, began = None, time.monotonic()
            try:
                while True:
                    news = await worker.answer_within(self._item_seconds, s.ItemNews)
                    if isinstance(news, s.ItemBegun) and batch.indexes and not begun:
                        begun, began = news, time.monotonic()
                    elif isinstance(news, s.ItemDone) and begun:
                        if news.is_last:
                            return await self._end_fork(batch, begun, news, may_check=may_check)
                        self._add_row(batch, begun, news)
                        begun, self._is_fresh = None, False
                    elif isinstance(news, s.BatchOver) and not begun and not self._is_fresh:
                        return
                    else:
                        worker.lose("sent a message out of turn on its result channel")
                        raise ProcessLost
            except TimeoutError:
                failure = Failure("timeout", f"It did not finish within {self._item_seconds:g} s.")
            except ProcessLost:
                failure = self._breach or await reply.crash(worker)
            # Earlier items may have filled the memory, or left something that ended the fork later.
            if self._is_fresh or (begun and failure.error.kind != "limit"):
                error = f"{failure.error.type}: {failure.error.message}"
                done = s.ItemDone(time.monotonic() - began, error=error)
                self._add_row(batch, begun, done, is_late=failure.error.kind == "timeout")
            await self.close()

    async def _end_fork(
        self, batch: Batch, begun: s.ItemBegun, done: s.ItemDone, *, may_check: bool
    ) -> None:
        """It is to be thrown away, so the checks can run in it."""
        assert self.workspace is not None
        self._supply.load_ahead(done.libraries)
        will_check = may_check and bool(done.unchecked)
        with self._checks.paying() if will_check else contextlib.nullcontext():
            try:
                if will_check:
                    await checker.check(self.workspace.process, done.unchecked)
            finally:
                self._add_row(batch, begun, done)
            await self.close()

    def _add_row(
        self, batch: Batch, begun: s.ItemBegun | None, done: s.ItemDone, *, is_late: bool = False
    ) -> None:
        is_ok = done.error is None
        row = Row(
            index=batch.indexes.popleft(),
            input=begun.input if begun else "",
            status="timeout" if is_late else "ok" if is_ok else "error",
            result=done.result or "" if is_ok else None,
            error=done.error,
            seconds=round(done.seconds, 6),
            checks=checker.for_a_row(done.unchecked) if done.unchecked else None,
        )
        self._supply.add_row(batch.window, row, done.columns, done.advice)

    async def _workspace_for(self, window: Window) -> Workspace:
        if window is not self._window:
            await self.close()
            if self._window:
                await self._supply.release(self._window)
            self._window = window
            window.users += 1
        if not self.workspace:
            self.workspace = await self._fork(window)
            self._breach, self._is_fresh = None, True
            self._monitor = Monitor(self.workspace, self._settings, self.stop_item)
            self._follow(self.workspace)
        return self.workspace

    async def _fork(self, window: Window) -> Workspace:
        source = self._supply.source
        for attempt in range(_FORK_ATTEMPTS):
            await asyncio.sleep(0.2 * attempt)  # Processes or memory may be short for a moment.
            folder = os.path.join(source.folder, "lane-" + os.urandom(4).hex())
            try:
                return await Workspace.fork(window.process, folder, self._settings, source)
            except (ProcessLost, OSError) as error:
                problem = str(error) or "the process that held the inputs has ended"
        raise Failure("unavailable", f"A worker could not be started: {problem}.")
