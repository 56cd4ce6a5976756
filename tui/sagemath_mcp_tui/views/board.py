"""The main screen: its panes, when they are drawn, and the keys that only change the view."""

import asyncio
import dataclasses
import time
from collections.abc import Callable

from textual import on
from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.screen import Screen
from textual.timer import Timer
from textual.widgets import Footer, Input

from ..state.activity import Activity
from ..state.calls import Filter
from .bars import FilterBar, StatusBar
from .pages import Detail, Timings
from .table import Chosen
from .tables import CallTable, ExecutorTable, QueueTable, WorkerTable

_FRAME_SECONDS = 0.08  # However fast events come, keys get the time between frames.
_TICK_SECONDS = 0.25  # For the clocks of live calls. With none, nothing is drawn.


class Board(Screen[None]):
    AUTO_FOCUS = "#calls"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (34, "-tall")]  # noqa: RUF012

    def __init__(self, activity: Activity, clock: Callable[[], float]) -> None:
        super().__init__()
        self.activity, self._clock = activity, clock
        self._status, self._filters = StatusBar(), FilterBar()
        self._executors = ExecutorTable(activity, "executors")
        self._queue = QueueTable(activity, "queue")
        self._workers = WorkerTable(activity, "workers")
        self._calls = CallTable(activity, "calls", classes="")
        self._call_pane = Vertical(self._filters, self._calls, id="call-pane", classes="pane")
        self._detail, self._timings = Detail(activity, "detail"), Timings(activity, "timings")
        self._is_stale = asyncio.Event()
        self._tick: Timer | None = None

    def compose(self) -> ComposeResult:
        yield self._status
        with Container(id="panes"):
            with Vertical(id="lists"):
                yield Horizontal(self._executors, self._queue, id="top")
                yield self._workers
                yield self._call_pane
            yield Vertical(self._detail, self._timings, id="pages")
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self._tick = self.set_interval(_TICK_SECONDS, self.mark_stale, pause=True)
        self.run_worker(self._draw_frames())
        self.mark_stale()

    def mark_stale(self) -> None:
        self._is_stale.set()

    async def _draw_frames(self) -> None:
        while True:
            await self._is_stale.wait()
            self._is_stale.clear()
            began = time.monotonic()
            self.draw()
            await asyncio.sleep(max(_FRAME_SECONDS, 2 * (time.monotonic() - began)))

    def draw(self) -> None:
        if not self._status.is_running:  # The screen is being taken down.
            return
        activity, now = self.activity, self._clock()
        self._status.draw(activity)
        self._filters.draw(activity.calls.filter)
        is_filtered = activity.calls.filter != Filter()
        self._call_pane.set_class(is_filtered, "-filtered")
        shown = f" · {len(activity.calls.shown):,} of {len(activity.calls.by_id):,}"
        if self._call_pane.border_title != (title := "Calls" + shown * is_filtered):
            self._call_pane.border_title = title
        for table in (self._executors, self._queue, self._workers, self._calls):
            table.draw(now)
        self.draw_detail()
        self._timings.draw_soon()
        if self._tick:
            (self._tick.resume if activity.live else self._tick.pause)()

    def draw_detail(self) -> None:
        self._detail.draw()

    @on(Chosen)
    def _on_chosen(self, chosen: Chosen) -> None:
        self.draw()
        if chosen.opens:
            self.action_zoom()

    @on(Input.Changed, "#search")
    def _on_search(self, changed: Input.Changed) -> None:
        self._filter_by(text=changed.value)

    @on(Input.Submitted, "#search")
    def _on_searched(self) -> None:
        self._calls.focus()

    def on_descendant_blur(self) -> None:
        self._call_pane.set_class(self._filters.has_focus_within, "-searching")

    def _filter_by(self, **parts: str) -> None:
        self.activity.set_filter(dataclasses.replace(self.activity.calls.filter, **parts))
        self.draw()

    def action_search(self) -> None:
        self.remove_class("-zoomed")
        self._call_pane.add_class("-searching")
        self.set_focus(self.query_one(Input))

    def action_cycle(self, part: str) -> None:
        calls = self.activity.calls
        choices = ["", *(calls.outcomes() if part == "outcome" else calls.clients())]
        current = getattr(calls.filter, part)
        following = choices.index(current) + 1 if current in choices else 0
        self._filter_by(**{part: choices[following % len(choices)]})

    def action_follow(self) -> None:
        if self.activity.is_following:
            self.activity.select(self.activity.selected)
        else:
            self.activity.is_following = True
        self.draw()

    def action_zoom(self) -> None:
        self.toggle_class("-zoomed")
        if self.has_class("-zoomed"):
            self.activity.select(self.activity.selected)
        self.set_focus(self._detail if self.has_class("-zoomed") else self._calls)
        self.draw()

    def action_timings(self) -> None:
        self.toggle_class("-timings-toggled")

    def action_back(self) -> None:
        if self.has_class("-zoomed"):
            self.action_zoom()
        else:
            self.query_one(Input).value = ""
            self._filter_by(text="", outcome="", client="")
            self._calls.focus()
