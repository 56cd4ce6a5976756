"""Commands that set the arguments of later calls. The Executor says which values are allowed."""

import os

from sagemath_mcp.history.reader import HistoryReader
from sagemath_mcp.history.store import HistoryError
from sagemath_mcp.values.requests import Move
from sagemath_mcp.values.results import Failure, encodable
from sagemath_mcp.values.text import one_line

from ..shell import CommandError, Entry, Shell
from .files import unquoted


def place(folder: str) -> str:
    return folder or "a temporary folder"


async def timeout(shell: Shell, typed: str) -> None:
    try:
        seconds = float(typed)
    except ValueError:
        raise CommandError(f":timeout takes a number of seconds, not {typed!r}.") from None
    shell.set(timeout_seconds=int(seconds) if seconds.is_integer() else seconds)
    shell.display.remark(f"Each call may take {seconds:g} s.")


async def latex(shell: Shell, word: str) -> None:
    if word not in ("on", "off"):
        raise CommandError(f":latex takes on or off, not {word!r}.")
    shell.set(include_latex=word == "on")
    shell.display.remark(f"LaTeX is {word}.")


async def cd(shell: Shell, typed: str) -> None:
    folder = typed and os.path.abspath(shell.path(unquoted(typed)))
    shell.set(cwd=folder)
    name = shell.options.session
    if folder and name in shell.calls.session_folders and shell.folder != os.path.realpath(folder):
        await shell.ask(Move.to(folder, name, shell.options.timeout_seconds))
        shell.display.remark(f"Session {name!r} has moved to {folder}, with its variables.")
    elif folder or not shell.folder:
        shell.display.remark(f"Calls work in {place(folder)}.")
    else:
        shell.display.remark(
            f"Fresh calls and new sessions work in a temporary folder. Session {name!r} stays in "
            f"{shell.folder}; :cd FOLDER moves it."
        )


async def call(shell: Shell, call_id: str) -> None:
    """Bring back a stored call of any client, to be changed and tried again."""
    try:
        record = HistoryReader(shell.own.executor.settings.home).record(encodable(call_id))
    except HistoryError as error:
        raise CommandError(str(error)) from None
    if record is None:
        raise CommandError(f"The history has no call {call_id!r}. The TUI shows each call's id.")
    stored = record.call
    if not stored.is_code or stored.is_refused:
        raise CommandError(f"Call {call_id} ran no code of its own: {one_line(stored.code)}")
    for change in ({"timeout_seconds": stored.timeout_seconds}, {"cwd": stored.cwd}):
        try:
            shell.set(**change)
        except Failure as refusal:
            shell.display.remark(refusal.error.message, "yellow", label="Not taken over")
    shell.last = Entry(stored.code, record.result)
    seconds = shell.options.timeout_seconds
    shell.display.remark(f"Calls work in {place(shell.folder)}, and may take {seconds:g} s.")
    if stored.session and stored.session != shell.options.session:
        shell.display.remark(
            f"It ran in a session, which :join {stored.session} enters if it is open."
        )
    if not shell.dialogue.offer(stored.code):
        shell.display.code(stored.code, "python")
