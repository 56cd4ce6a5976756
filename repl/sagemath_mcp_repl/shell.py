"""What the commands work on: the options for the next call, and the way to make one."""

import os
from pathlib import Path
from typing import Any

from msgspec import structs

from sagemath_mcp.client import Client
from sagemath_mcp.requests import Execute, Request, T, validate
from sagemath_mcp.results import Failure, Result

from .calls import Calls
from .display import Display
from .journal import Entry


class CommandError(Failure):
    """A command can't do what was asked. The message says why."""

    def __init__(self, message: str) -> None:
        super().__init__("invalid", message, type="Error")


class Dialogue:
    """What needs a person. This is how it goes without one; the terminal overrides it."""

    async def confirm(self, question: str) -> bool:
        return False

    async def page(self, text: str) -> bool:
        """Say whether a pager has shown it."""
        return False

    async def edit(self, text: str) -> None:
        raise CommandError(":edit needs a terminal.")


class Shell:
    def __init__(self, executor: Client, display: Display, options: Execute) -> None:
        """`options` is the next call, but for its code."""
        self.executor, self.display, self.options = executor, display, options
        self.calls = Calls(executor, display)
        self.dialogue = Dialogue()
        self.last: Entry | None = None
        self.has_failed = False
        self.is_finished = False

    @property
    def folder(self) -> str:
        """Where the next call works; empty for a temporary folder."""
        return self.calls.session_folders.get(self.options.session, self.options.cwd)

    def path(self, typed: str) -> Path:
        return Path(self.folder, os.path.expanduser(typed)).absolute()

    def set(self, **changes: Any) -> None:
        """Change the options, or raise the Failure that a call with them would get."""
        validate(Execute("pass", **changes), self.executor.settings)
        self.options = structs.replace(self.options, **changes)

    def last_entry(self) -> Entry:
        if self.last is None:
            raise CommandError("There is no entry yet.")
        return self.last

    def request(self, code: str, **changes: Any) -> Execute:
        # A session keeps the folder that it began with.
        cwd = "" if self.options.session in self.calls.session_folders else self.options.cwd
        return structs.replace(self.options, code=code, cwd=cwd, **changes)

    async def ask(self, request: Request[T]) -> T:
        """Return the answer, or raise its error."""
        answer = await self.executor.ask(request)
        if error := answer.error:
            raise Failure(error.kind, error.message, type=error.type, hint=error.hint)
        return answer

    async def run(self, code: str) -> None:
        self.report(code, await self.calls.execute(self.request(code)))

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
        if error.type == "NameError" and (found := self.calls.journal.origin(error.message)):
            name, session = found
            if not session:
                remedy = "Enter it again." if result.session else ":session NAME keeps variables."
                return f"{name} was set in an earlier entry, which was a fresh call. {remedy}"
            if session != (result.session and result.session.name):
                return f"{name} was set in another session; :session {session} returns to it."
        if "`cwd`" in (error.hint or ""):
            return ":cd FOLDER sets cwd."
        return ""
