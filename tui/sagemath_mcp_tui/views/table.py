"""A table that draws only its visible rows, so that their number doesn't matter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, NamedTuple, Protocol, TypeVar

from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from ..state.activity import Activity
from .lines import MUTED, Line, span


class Identified(Protocol):
    @property
    def id(self) -> str: ...


Row = TypeVar("Row", bound=Identified)


class Column(NamedTuple):
    title: str
    width: int = 0  # With 0, it shares what the others leave.
    is_number: bool = False
    needs: int = 0  # A narrower table leaves it out.


@dataclass
class Chosen(Message):
    """The user changed the selection or the filter, and may want the call opened."""

    opens: bool = False


def scroll_now(view: ScrollView, top: float) -> None:
    """Scroll in this frame. The bar is told too, since it may not have appeared yet."""
    view.scroll_target_y = view.scroll_y = top
    view.vertical_scrollbar.position = view.scroll_y


def _fit(cell: Line, width: int, is_number: bool) -> Line:
    room = width - Segment.get_line_length(cell)
    if room < 0:
        return [*Segment.adjust_line_length(cell, width - 1), span("…", MUTED)]
    return [span(" " * room), *cell] if is_number else [*cell, span(" " * room)]


class Table(ScrollView, Generic[Row], can_focus=True):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"table--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home,g", "jump(0)", show=False),
        Binding("end,G", "jump(-1)", show=False),
    ]
    COLUMNS: ClassVar[tuple[Column, ...]]

    def __init__(self, activity: Activity, id: str) -> None:
        super().__init__(id=id, classes="pane")
        self.activity = activity
        self.now = 0.0
        self.rows: Sequence[Row] = ()
        self._revealed: str | None = None

    def current_rows(self) -> Sequence[Row]:
        raise NotImplementedError

    def cells(self, row: Row) -> Sequence[Line]:
        raise NotImplementedError

    def placeholder(self) -> list[Line]:
        raise NotImplementedError

    def cursor_id(self) -> str | None:
        return self.activity.selected

    def index_of(self, row_id: str | None) -> int | None:
        return next((index for index, row in enumerate(self.rows) if row.id == row_id), None)

    @property
    def page_rows(self) -> int:
        return max(self.size.height - 1, 1)

    def draw(self, now: float) -> None:
        """Take the rows as they are now. The top row stays put, unless the cursor has moved."""
        top = round(self.scroll_y)
        top_id = self.rows[top].id if top < len(self.rows) else None
        had_rows, self.rows, self.now = bool(self.rows), self.current_rows(), now
        if not (had_rows or self.rows):
            return
        self.virtual_size = Size(0, len(self.rows) + 1)
        top = moved if (moved := self.index_of(top_id)) is not None else top
        cursor = self.index_of(self.cursor_id())
        if cursor is not None and self.cursor_id() != self._revealed:
            top = min(max(top, cursor - self.page_rows + 1), cursor)
        self._revealed = None if cursor is None else self.cursor_id()
        scroll_now(self, top)
        self.refresh()

    def on_resize(self) -> None:
        self._revealed = None
        self.draw(self.now)

    def render_line(self, y: int) -> Strip:
        width, style = self.scrollable_content_region.width, self.rich_style
        index = round(self.scroll_y) + y - 1
        line: Line = []
        if not self.rows:
            lines = self.placeholder()
            y -= max(self.size.height - len(lines), 0) // 2
            if 0 <= y < len(lines):
                margin = (width - max(map(Segment.get_line_length, lines))) // 2
                line = [span(" " * margin), *lines[y]]
        elif y == 0:
            line = self._lay_out(" ", [[span(c.title, MUTED)] for c in self.COLUMNS], width)
        elif index < len(self.rows):
            row = self.rows[index]
            is_cursor = row.id == self.cursor_id()
            line = self._lay_out("▌" if is_cursor else " ", self.cells(row), width)
            if is_cursor:
                style = self.get_component_rich_style("table--cursor")
        return Strip(line).adjust_cell_length(width).apply_style(style)

    def _lay_out(self, mark: str, cells: Sequence[Line], width: int) -> Line:
        shown = [pair for pair in zip(self.COLUMNS, cells, strict=True) if pair[0].needs <= width]
        spare = width - 1 - sum(column.width + 1 for column, _ in shown)
        share = max(spare // sum(not column.width for column, _ in shown), 4)
        line = [span(mark, "blue")]
        for column, cell in shown:
            line += [*_fit(cell, column.width or share, column.is_number), span(" ")]
        return line

    def choose(self, row: Row, *, opens: bool = False) -> None:
        self.activity.select(row.id)
        self.post_message(Chosen(opens))

    def action_move(self, step: int) -> None:
        cursor = self.index_of(self.cursor_id())
        if cursor is None:
            self.action_jump(min(round(self.scroll_y), len(self.rows) - 1))
        else:
            self.action_jump(min(max(cursor + step, 0), len(self.rows) - 1))

    def action_page(self, step: int) -> None:
        self.action_move(step * self.page_rows)

    def action_jump(self, index: int) -> None:
        if self.rows:
            self._revealed = None
            self.choose(self.rows[index])

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and offset.y and (index := round(self.scroll_y) + offset.y - 1) < len(self.rows):
            self.choose(self.rows[index], opens=event.chain > 1)
