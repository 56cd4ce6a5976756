"""Keep the state up to date from the sockets and the history."""

import asyncio
import logging
from collections.abc import Callable

from sagemath_mcp.events import CallFinished, Event
from sagemath_mcp.history.reader import HistoryReader
from sagemath_mcp.history.store import HistoryError
from sagemath_mcp.remote.watcher import Watcher
from sagemath_mcp.settings import Settings

from .runner import Runner
from .state.activity import Activity

_HISTORY_SECONDS = 0.25


class Feed:
    def __init__(self, settings: Settings, activity: Activity, on_change: Callable[[], None]):
        self._activity, self._on_change = activity, on_change
        self._watcher = Watcher(settings.home, self._on_watched, self._on_watched_gone)
        self._history = HistoryReader(settings.home) if settings.history else None
        self._said: set[str] = set()
        # Our own Executors report directly, so that they are seen even if they have no socket.
        self.runner = Runner(settings, self._on_event, self._on_gone)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._watcher.run())
            if self._history:
                group.create_task(self._follow_history(self._history))

    def cancel(self, call_id: str) -> bool:
        live = self._activity.live.get(call_id)
        return live is not None and (
            self.runner.cancel(call_id) or self._watcher.cancel(live.executor_id, call_id)
        )

    async def record(self, call_id: str) -> CallFinished | None:
        record = self._activity.records.get(call_id)
        if record is None and self._history:
            try:
                record = await asyncio.to_thread(self._history.record, call_id)
            except HistoryError as error:
                self._say_once(error)
            if record:
                self._activity.records.put(record)
        return record

    async def _follow_history(self, history: HistoryReader) -> None:
        """A short `run` can come and go between two looks at the sockets."""
        while True:
            try:
                if history.may_have_changed():
                    if summaries := await asyncio.to_thread(history.new_summaries):
                        self._activity.add_finished(summaries)
                        self._on_change()
            except HistoryError as error:
                self._say_once(error)
            await asyncio.sleep(_HISTORY_SECONDS)

    def _say_once(self, error: HistoryError) -> None:
        if str(error) not in self._said:
            self._said.add(str(error))
            logging.getLogger(__name__).warning("%s", error)

    def _on_watched(self, executor_id: str, event: Event) -> None:
        if executor_id not in self.runner.executor_ids:
            self._on_event(executor_id, event)

    def _on_watched_gone(self, executor_id: str) -> None:
        if executor_id not in self.runner.executor_ids:
            self._on_gone(executor_id)

    def _on_event(self, executor_id: str, event: Event) -> None:
        self._activity.apply(executor_id, event)
        self._on_change()

    def _on_gone(self, executor_id: str) -> None:
        if executor_id in self._activity.executors:
            self._activity.forget_executor(executor_id)
            self._on_change()
