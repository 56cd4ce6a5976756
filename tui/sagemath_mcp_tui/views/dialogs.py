"""The dialogs: a new snippet, the question before a cancellation, and help."""

from typing import ClassVar

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Static, TextArea

from sagemath_mcp.events import CallQueued

from .lines import code_start, label

KEYS = {
    "↑ ↓  j k": "select a call, or scroll; also PgUp, PgDn, Home",
    "End  G": "go to the newest call, and follow",
    "Tab": "go to the next pane",
    "Enter": "show the call on the whole screen, and back",
    "f  Space": "pause following, or resume",
    "/  o  c": "filter by text, outcome, client",
    "Esc": "go back, or clear the filter",
    "x": "cancel the queued or running call",
    "r": "run it again, with its limits and confinement",
    "n": "try a new snippet",
    "y": "copy its code",
    "e": "export it as JSON, into the current folder",
    "p": "open its pictures",
    "t": "show or hide the timings",
    "d": "switch between dark and light",
    "q": "quit",
}


def _buttons(accept: str, decline: str) -> Horizontal:
    return Horizontal(
        Button(decline, id="decline", compact=True, action="screen.dismiss"),
        Button(accept, id="accept", compact=True),
        classes="buttons",
    )


class Editor(TextArea):
    """It takes its keys in turn: a priority binding would overtake text that was typed before."""

    async def on_key(self, event: events.Key) -> None:
        is_block = "\n" in self.text or self.text.rstrip().endswith(":")
        if event.key in ("ctrl+j", "shift+enter") or (event.key == "enter" and is_block):
            self._add_line()
        elif event.key in ("enter", "ctrl+r"):
            await self.run_action("screen.run")
        else:
            return
        event.prevent_default().stop()

    def _add_line(self) -> None:
        row, column = self.cursor_location
        line = self.document[row][:column]
        indent = len(line) - len(line.lstrip(" ")) + 4 * line.rstrip().endswith(":")
        self.move_cursor((row, column))
        self.insert("\n" + " " * indent)


class SnippetDialog(ModalScreen[str]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+r", "run"),
        Binding("escape", "dismiss", priority=True),
    ]

    def __init__(self, code: str) -> None:
        super().__init__()
        self._editor = Editor(code, show_line_numbers=True, compact=True, tab_behavior="indent")
        self._editor.cursor_blink = False

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = "New snippet"
            yield self._editor
            yield Static(
                "Enter runs one line. Ctrl+J adds a line; then Ctrl+R runs.", classes="hint"
            )
            yield _buttons("Run (Ctrl+R)", "Close (Esc)")

    def on_mount(self) -> None:
        self.set_focus(self._editor)
        self._editor.select_all()  # Typing replaces the last snippet, and an arrow key keeps it.

    @on(Button.Pressed, "#accept")
    def action_run(self) -> None:
        if self._editor.text.strip() and self.is_active:
            self.dismiss(self._editor.text)


class CancelDialog(ModalScreen[bool]):
    """It names the call, since a newer one may have been selected as the key went down."""

    AUTO_FOCUS = "#accept"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y,x", "accept"),
        Binding("n,escape", "dismiss"),
    ]

    def __init__(self, call: CallQueued) -> None:
        super().__init__()
        self._call = call

    def compose(self) -> ComposeResult:
        code = Text.assemble(
            *((part.text, part.style or "") for part in code_start(self._call.code))
        )
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = f"Cancel this {'job' if self._call.background else 'call'}?"
            yield Static(code)
            client = label(self._call.client).text
            yield Static(Content(f"{client} will be told that it was cancelled."), classes="hint")
            yield _buttons("Cancel it (y)", "Leave it (n)")

    @on(Button.Pressed, "#accept")
    def action_accept(self) -> None:
        if self.is_active:  # A repeated key may arrive after the dialog has gone.
            self.dismiss(True)


class HelpDialog(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,question_mark,enter", "dismiss")]

    def compose(self) -> ComposeResult:
        rows = [
            Content.assemble((f"{key:10}", "bold $primary"), does) for key, does in KEYS.items()
        ]
        with VerticalScroll(classes="dialog") as dialog:
            dialog.border_title, dialog.border_subtitle = "Keys", "Esc closes"
            yield Static(Content("\n").join(rows))
            yield Static(
                "Click a row to select it, twice to open it, or a key in the footer.\n"
                "✂ marks a call whose output was cut at a limit.",
                classes="hint",
            )

    def on_click(self) -> None:
        self.dismiss()
