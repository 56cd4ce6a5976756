"""Every Executor's events and the history, folded into one picture."""

from collections.abc import Iterable
from dataclasses import dataclass

from sagemath_mcp.events import (
    CallFinished,
    CallOutput,
    CallQueued,
    CallSampled,
    CallStarted,
    Event,
    ExecutorChanged,
    Phases,
)
from sagemath_mcp.observer import Summary, summarize
from sagemath_mcp.results import Result

from .calls import Calls, Filter, position
from .records import Records


@dataclass
class LiveCall:
    executor_id: str
    call: CallQueued
    started_at: float | None = None
    sample: CallSampled | None = None
    stdout: str = ""
    stderr: str = ""

    @property
    def id(self) -> str:
        return self.call.id

    @property
    def has_output(self) -> bool:
        return bool(self.stdout or self.stderr)

    def so_far(self) -> Result:
        """Its output as a result would give it. A sample knows the sizes beyond the cap."""
        cap = self.call.settings.get("max_stream_bytes", float("inf"))
        sizes = self.sample or CallSampled(id=self.id, pid=0)
        return Result(
            stdout=self.stdout,
            stdout_bytes=sizes.stdout_bytes,
            stdout_truncated=sizes.stdout_bytes > cap,
            stderr=self.stderr,
            stderr_bytes=sizes.stderr_bytes,
            stderr_truncated=sizes.stderr_bytes > cap,
        )

    def summary(self) -> Summary:
        phases = Phases(queue=(self.started_at or self.call.at) - self.call.at)
        summary = summarize(CallFinished(call=self.call, result=self.so_far(), phases=phases))
        return summary._replace(outcome="queued" if self.started_at is None else "running")


class Activity:
    def __init__(self) -> None:
        self.executors: dict[str, ExecutorChanged] = {}
        self.live: dict[str, LiveCall] = {}
        self.calls = Calls()
        self.records = Records()
        self.is_following = True
        self._chosen: str | None = None

    def apply(self, executor_id: str, event: Event) -> None:
        if isinstance(event, ExecutorChanged):
            self.executors[executor_id] = event
        elif isinstance(event, CallFinished):
            self.records.put(event)
            self.add_finished([summarize(event)])
        elif isinstance(event, CallQueued):
            if event.id not in self.calls.by_id:  # The history may have told its end already.
                self.live[event.id] = LiveCall(executor_id, event)
                self.calls.put(self.live[event.id].summary())
        elif isinstance(event, CallStarted | CallSampled | CallOutput) and (
            live := self.live.get(event.id)
        ):
            self._advance(live, event)

    def _advance(self, live: LiveCall, event: CallStarted | CallSampled | CallOutput) -> None:
        if isinstance(event, CallStarted):
            live.started_at = event.at
        elif isinstance(event, CallSampled):
            live.sample = event
        elif event.stream == "stdout":
            live.stdout += event.text
        else:
            live.stderr += event.text
        if not isinstance(event, CallOutput):
            self.calls.put(live.summary())

    def add_finished(self, summaries: Iterable[Summary]) -> None:
        for summary in summaries:
            if self.live.pop(summary.id, None) or summary.id not in self.calls.by_id:
                self.calls.put(summary)
        self.calls.trim(self.live, self.selected)

    def forget_executor(self, executor_id: str) -> None:
        self.executors.pop(executor_id, None)
        for live in list(self.live.values()):
            if live.executor_id == executor_id:
                del self.live[live.id]
                self.calls.remove(live.id)

    def running(self) -> list[LiveCall]:
        return [live for live in self.live.values() if live.started_at is not None]

    def queued(self) -> list[LiveCall]:
        return [live for live in self.live.values() if live.started_at is None]

    @property
    def selected(self) -> str | None:
        """The newest call while following; otherwise the chosen one, whatever arrives."""
        if self.is_following:
            return self.calls.shown[-1].id if self.calls.shown else None
        return self._chosen

    def select(self, call_id: str | None) -> None:
        self._chosen, self.is_following = call_id, False

    def set_filter(self, new: Filter) -> None:
        """If that hides the chosen call, choose the nearest one that it shows."""
        self.calls.set_filter(new)
        chosen, shown = self.calls.by_id.get(self._chosen or ""), self.calls.shown
        if chosen and shown:
            self._chosen = shown[min(position(shown, chosen), len(shown) - 1)].id
