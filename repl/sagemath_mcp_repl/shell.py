"""What the commands work on: the options for the next call, and the way to make one."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sagemath_mcp.client import Client
from sagemath_mcp.requests import Execute, validate
from sagemath_mcp.results import Result

from .calls import Calls
from .display import Display
from .journal import Entry, Journal


class CommandError(Exception):
    """A command can't do what was asked. The message says why."""


@dataclass
class Options:
    """These are named as the arguments of sage_execute."""

    timeout_seconds: float
    include_latex: bool = False
    session: str = ""
    cwd: str = ""


class Dialogue:
    """What needs a person. This is how it goes without one; the terminal overrides it."""

    def __init__(self, display: Display) -> None:
        self.display = display

    async def confirm(self, question: str) -> bool:
        return False

    async def page(self, text: str) -> None:
        self.display.say(text)

    async def edit(self, text: str) -> None:
        raise CommandError(":edit needs a terminal.")


class Shell:
    def __init__(self, executor: Client, display: Display, options: Options) -> None:
        self.executor, self.display, self.options = executor, display, options
        self.calls = Calls(executor, display)
        self.journal = Journal()
        self.dialogue = Dialogue(display)
        self.last: Entry | None = None
        self.has_failed = False
        self.is_finished = False
        executor.subscribe(self.journal.on_event)

    @property
    def folder(self) -> str:
        """Where the next call works; empty for a temporary folder."""
        return self.calls.session_folders.get(self.options.session, self.options.cwd)

    def path(self, typed: str) -> Path:
        return Path(self.folder, os.path.expanduser(typed)).absolute()

    def arguments(self) -> dict[str, Any]:
        arguments = dict(vars(self.options))
        if self.options.session in self.calls.session_folders:
            del arguments["cwd"]  # A session keeps the folder that it began with.
        return arguments

    def validate(self, **arguments: Any) -> None:
        """Raise the Failure that a call with these arguments would get."""
        validate(Execute(**{"code": "pass", **arguments}), self.executor.settings)

    def last_entry(self) -> Entry:
        if self.last is None:
            raise CommandError("There is no entry yet.")
        return self.last

    async def run(self, code: str) -> None:
        self.report(code, await self.calls.execute(code, **self.arguments()))

    def report(self, code: str, result: Result) -> None:
        """Show a call's result, and make it the last entry."""
        self.last = Entry(code, result)
        self.has_failed |= not result.ok
        self.display.result(result, code)
        if advice := self._advice(result):
            self.display.remark(advice, "cyan", label="In the REPL")

    def _advice(self, result: Result) -> str:
        """Hints speak of a client's arguments, so name the commands that stand for them."""
        error = result.error
        if error is None:
            return ""
        if error.kind == "timeout" and not result.job:
            can_go_on = self.executor.settings.max_background_seconds
            return ":timeout N allows longer" + (", and :bg runs a job." if can_go_on else ".")
        if error.type == "NameError" and (found := self.journal.origin(error.message)):
            name, session = found
            if not session:
                remedy = "Enter it again." if result.session else ":session NAME keeps variables."
                return f"{name} was set in an earlier entry, which was a fresh call. {remedy}"
            if session != (result.session and result.session.name):
                return f"{name} was set in another session; :session {session} returns to it."
        if "`cwd`" in (error.hint or ""):
            return ":cd FOLDER sets cwd."
        return ""
