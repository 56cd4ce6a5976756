"""Commands that enter, leave and change sessions."""

from sagemath_mcp.values.requests import CloseSession, Execute, ForkSession, Undo
from sagemath_mcp.values.results import SessionList

from .. import joining
from ..shell import CommandError, Shell
from .options import place


def tell(shell: Shell, answer: SessionList) -> None:
    for note in answer.notes or ():
        shell.display.remark(note)


async def session(shell: Shell, name: str) -> None:
    if not name:
        return await _list_all(shell)
    Execute("pass", session=name).checked(shell.executor.settings)
    if name not in shell.calls.session_folders:
        await joining.leave(shell)
        if await joining.join_if_kept(shell, name):
            return
    shell.set(session=name)
    if name in shell.calls.session_folders:
        shell.display.remark(f"Back in session {name!r}, which works in {place(shell.folder)}.")
    else:
        shell.display.remark(f"Session {name!r}: entries now share their variables.")


async def _list_all(shell: Shell) -> None:
    rows = [
        (each.name, each.state, f"{each.calls} call(s)", f"{each.memory_mb:g} MB", each.cwd or "")
        for each in (await shell.executor.list_sessions()).sessions
    ]
    shell.display.table(rows, empty="No session is open. One begins at its first entry.")


async def fresh(shell: Shell, _: str) -> None:
    name = shell.options.session
    is_open = name in shell.calls.session_folders
    await joining.leave(shell)
    shell.set(session="")
    reminder = f" Session {name!r} stays open." if is_open else ""
    shell.display.remark(f"Each entry is a fresh call.{reminder}")


async def close(shell: Shell, name: str) -> None:
    name = name or shell.options.session
    if not name:
        raise CommandError("This is no session, so say which to close: :close NAME")
    await shell.ask(CloseSession(name))
    shell.calls.forget(name)
    shell.display.remark(f"Session {name!r} is closed.")
    if name == shell.options.session:
        await fresh(shell, "")


async def undo(shell: Shell, typed: str) -> None:
    name = shell.session("leaves nothing to undo")
    if typed and not (typed.isdecimal() and len(typed) < 10):
        raise CommandError(f":undo takes a number of entries, not {typed!r}.")
    tell(shell, await shell.ask(Undo(name, int(typed or 1))))


async def fork(shell: Shell, to: str) -> None:
    name = shell.session("leaves nothing to fork")
    await shell.ask(ForkSession(name, to))
    shell.set(session=to)
    shell.display.remark(f"Now in session {to!r}, a copy of {name!r}; :session {name} returns.")


async def keep(shell: Shell, name: str) -> None:
    """Begin a session in the keeper, where it outlives the REPL."""
    await joining.leave(shell)
    await shell.ask(Execute("pass", session=name, cwd=shell.options.cwd, keep=True))
    await joining.join_if_kept(shell, name)
