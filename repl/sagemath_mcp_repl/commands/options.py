"""Commands that set the arguments of later calls. The Executor says which values are allowed."""

import os

from sagemath_mcp.requests import CloseSession

from ..shell import CommandError, Shell
from .files import unquoted


def _place(folder: str) -> str:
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
    if shell.folder in (folder, folder and os.path.realpath(folder)):
        shell.display.remark(f"Calls work in {_place(folder)}.")
    else:
        shell.display.remark(
            f"Fresh calls and new sessions work in {_place(folder)}. Session "
            f"{shell.options.session!r} began in {_place(shell.folder)}, and keeps that folder."
        )


async def session(shell: Shell, name: str) -> None:
    if not name:
        return await _list_sessions(shell)
    shell.set(session=name)
    if name in shell.calls.session_folders:
        shell.display.remark(f"Back in session {name!r}, which works in {_place(shell.folder)}.")
    else:
        shell.display.remark(f"Session {name!r}: entries now share their variables.")


async def _list_sessions(shell: Shell) -> None:
    rows = [
        (each.name, each.state, f"{each.calls} call(s)", f"{each.memory_mb:g} MB", each.cwd or "")
        for each in (await shell.executor.list_sessions()).sessions
    ]
    shell.display.table(rows, empty="No session is open. One begins at its first entry.")


async def fresh(shell: Shell, _: str) -> None:
    name = shell.options.session
    shell.set(session="")
    is_open = name in shell.calls.session_folders
    shell.display.remark("Each entry is a fresh call." + f" Session {name!r} stays open." * is_open)


async def close(shell: Shell, name: str) -> None:
    name = name or shell.options.session
    if not name:
        raise CommandError("This is no session, so say which to close: :close NAME")
    await shell.ask(CloseSession(name))
    shell.calls.journal.forget(name)
    shell.display.remark(f"Session {name!r} is closed.")
    if name == shell.options.session:
        await fresh(shell, "")
