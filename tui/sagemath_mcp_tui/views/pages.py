"""The panes that hold running text: the selected call, and the timings."""

from collections.abc import Callable
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Size

from sagemath_mcp.text import duration

from ..state import timings
from ..state.activity import Activity
from .describe import describe, describe_summary
from .line_view import LineView, Shown
from .lines import MUTED, Line, bar, counted, flow, label, outcome, prose, span, sparkline

_TIMINGS_SECONDS = 0.4
_ROOMY_LINES = 14  # A shorter pane leaves out the blank lines between sections.


class Page(LineView):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("k", "scroll_up", show=False),
        Binding("j", "scroll_down", show=False),
        Binding("g", "scroll_home", show=False),
        Binding("G", "scroll_end", show=False),
    ]

    def __init__(self, activity: Activity, id: str) -> None:
        super().__init__(activity, id)
        self.lines: list[Line] = []
        self._drawn: object = None

    def draw(self) -> None:
        raise NotImplementedError

    def on_resize(self) -> None:
        self.draw()

    def show(self, source: object, make: Callable[[int], list[Line]]) -> bool:
        """Make the lines anew if their source or the pane's size has changed, and say so."""
        if not self.size.width or self._drawn == (source, self.size):
            return False
        self._drawn = (source, self.size)
        lines = make(max(self.size.width - 2, 10))  # Leave room for the scroll bar.
        self.lines = lines if self.size.height >= _ROOMY_LINES else list(filter(None, lines))
        self.set_length(len(self.lines))
        return True

    def visible_lines(self, top: int, size: Size) -> list[Shown]:
        return [Shown(line) for line in self.lines[top : top + size.height]]


class Detail(Page):
    BORDER_TITLE = "Detail"
    _call_id: str | None = None
    _was_live = False

    def draw(self) -> None:
        call_id = self.activity.selected
        is_new, is_live = call_id != self._call_id, call_id in self.activity.live
        is_at_end = self.scroll_y >= self.max_scroll_y
        if not self._show_call(call_id):
            return
        top = self.scroll_y
        if is_live and self.activity.live[call_id or ""].has_output and (is_new or is_at_end):
            top = self.max_scroll_y
        elif is_new or (self._was_live and is_at_end):
            top = 0  # The answer is at the top.
        self.show_from(top)
        self._call_id, self._was_live = call_id, is_live
        if is_new:
            self.border_title = Content(f"Detail · {label(call_id).text}" if call_id else "Detail")

    def _show_call(self, call_id: str | None) -> bool:
        summary = self.activity.calls.by_id.get(call_id or "")
        if summary is None:
            gone = "This call's process went away before the call finished."
            text = gone if call_id else "The selected call's code, result and output appear here."
            return self.show(call_id, lambda width: prose(text, width, MUTED))
        if live := self.activity.live.get(summary.id):
            call, result = live.call, live.so_far()
        elif record := self.activity.records.get(summary.id):
            call, result = record.call, record.result
        else:
            return self.show(summary, lambda width: describe_summary(summary, width))
        return self.show(
            (summary, result),
            lambda width: describe(summary, call, result, width, self.size.height),
        )


class Timings(Page):
    BORDER_TITLE = "Timings"
    _is_due = False

    def draw_soon(self) -> None:
        """Figures that changed with every frame would be costly, and unreadable."""
        if not self._is_due:
            self._is_due = True
            self.set_timer(_TIMINGS_SECONDS, self.draw)

    def draw(self) -> None:
        calls, self._is_due = self.activity.calls, False
        if self.size.width:
            recent, counts = timings.recent(calls.shown), +calls.shown_outcomes
            if self.show((recent, counts), self._lines):
                self.show_from(self.scroll_y)
                window = f" · last {counted(len(recent), 'call')}" if recent else ""
                if self.border_title != f"Timings{window}":
                    self.border_title = f"Timings{window}"

    def _lines(self, width: int) -> list[Line]:
        counts = (+self.activity.calls.shown_outcomes).most_common()
        tally = flow([[outcome(name), span(f" {n:,}")] for name, n in counts], width, "  ")
        recent = timings.recent(self.activity.calls.shown)
        if not recent:
            return prose("Where the time goes, once a call has finished.", width, MUTED) + tally
        seconds = timings.by_phase(recent)
        whole = sum(seconds["total"]) or 1
        lines = [[span(f"{'':10}{'median':>8}{'p95':>9}  share", MUTED)]]
        for name, values in seconds.items():
            median, p95, total = timings.spread(values)
            figures = f"{name:10}{duration(median):>8}{duration(p95):>9}  "
            if name == "total":
                trend = sparkline(values[-max(width - len(figures), 1) :])
                lines.append([span(figures, "bold"), span(trend, "cyan")])
            else:
                share = bar(total / whole, min(max(width - len(figures) - 5, 0), 30), "blue")
                lines.append([span(figures), *share, span(f"{total / whole:5.0%}", MUTED)])
        return lines + tally
