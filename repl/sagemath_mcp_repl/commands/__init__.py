"""The table of commands, and the way from an entry to whatever answers it."""

import contextlib
import difflib
import re
from collections.abc import Awaitable, Callable, Iterator
from typing import NamedTuple

from sagemath_mcp.results import Failure

from ..entries import is_command
from ..shell import CommandError, Shell
from . import files, jobs, looking, options, snippets

_QUESTION = re.compile(r"\s*(?:\?([^\W\d][\w.]*)|([^\W\d][\w.]*)\s*\?)\s*")

_KEYS = (
    ("Enter", "run the entry if it is complete; an empty line ends a block"),
    ("Ctrl-O, Alt-Enter", "add a line"),
    ("Tab", "complete, or indent"),
    ("Up, Ctrl-R, Right", "recall, search, take the suggestion"),
    ("Ctrl-X Ctrl-E", "edit the entry in $EDITOR (with vi keys: v)"),
    ("Ctrl-C", "cancel the call, or clear the entry"),
    ("Ctrl-D", "quit"),
)


class Command(NamedTuple):
    argument: str  # As :help shows it; in brackets if it may be left out.
    summary: str
    run: Callable[[Shell, str], Awaitable[None]]


async def _help(shell: Shell, words: str) -> None:
    if words:
        return await looking.documentation(shell, words)
    rows = [(f":{name} {each.argument}", each.summary) for name, each in COMMANDS.items()]
    shell.display.table([*rows, ("name?", "page the documentation"), ("", ""), *_KEYS])


async def _quit(shell: Shell, _: str) -> None:
    shell.is_finished = True


COMMANDS = {
    "help": Command("[WORDS]", "show this, or search Sage's documentation", _help),
    "info": Command("", "show Sage's version, the limits and the protections", looking.info),
    "timeout": Command("N", "allow each call N seconds", options.timeout),
    "latex": Command("on|off", "also show each value's LaTeX", options.latex),
    "cd": Command("[FOLDER]", "work in a folder; without one, in temporary folders", options.cd),
    "session": Command("[NAME]", "keep variables in a session, or list sessions", options.session),
    "fresh": Command("", "make each entry a fresh call again", options.fresh),
    "close": Command("[NAME]", "end a session", options.close),
    "vars": Command("", "list the session's variables", looking.variables),
    "load": Command("FILE", "run a file as one entry", files.load),
    "save": Command("FILE", "write the successful entries to a file", files.save),
    "edit": Command("", "edit the last entry in $EDITOR", files.edit),
    "raw": Command("", "show the MCP result of the last entry, with its size", looking.raw),
    "preparse": Command("[CODE]", "show the Python made of the last entry", looking.preparse),
    "check": Command("", "compare the session with one fresh call of its entries", snippets.check),
    "export": Command("[FILE]", "show that call as a tools/call request", snippets.export),
    "bg": Command("[CODE]", "run the code, or the last entry, as a job", jobs.start),
    "jobs": Command("", "list the jobs", jobs.list_all),
    "wait": Command("[JOB]", "follow a job to its result; by default the newest", jobs.wait),
    "cancel": Command("[JOB]", "cancel a job", jobs.cancel),
    "quit": Command("", "end the REPL, with its sessions and jobs", _quit),
}


async def handle(shell: Shell, entry: str) -> None:
    with reporting(shell):
        if is_command(entry):
            await _run_command(shell, entry.strip())
        elif question := _QUESTION.fullmatch(entry):
            await looking.documentation(shell, question[1] or question[2])
        elif entry.strip():
            await shell.run(entry)


@contextlib.contextmanager
def reporting(shell: Shell) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        shell.has_failed = True
        shell.display.error(failure.error)


async def _run_command(shell: Shell, entry: str) -> None:
    typed = entry.split(maxsplit=1)[0]
    name, argument = typed[1:], entry.removeprefix(typed).lstrip(" \t")
    command = COMMANDS.get(name)
    if command is None:
        close = [known for known in COMMANDS if name and known.startswith(name)]
        close += difflib.get_close_matches(name.lower(), COMMANDS, 1)
        advice = f"Did you mean :{close[0]}?" if close else ":help lists them."
        raise CommandError(f"There is no command {typed}. {advice}")
    if "\n" in argument and command.argument != "[CODE]":
        raise CommandError(f"{typed} must be an entry of its own, but more lines follow it.")
    if argument and not command.argument:
        raise CommandError(f"{typed} takes no argument, but got {argument!r}.")
    if not argument and command.argument and not command.argument.startswith("["):
        raise CommandError(f"{typed} needs an argument: {typed} {command.argument}")
    await command.run(shell, argument)
