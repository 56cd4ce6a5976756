"""What the commands work on: the options for the next call, and the way to make one."""

import os
import re
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs

from sagemath_mcp.api.client import Client
from sagemath_mcp.cli.usage import CHECK_DISAGREES, exit_status
from sagemath_mcp.values.request import Request, T
from sagemath_mcp.values.requests import Execute, ReadJournal
from sagemath_mcp.values.results import Failure, Journal, Result

from .calls import Calls, News, job_number
from .display import Display, aligned


class Entry(NamedTuple):
    code: str
    result: Result


class CommandError(Failure):
    """A command can't do what was asked. The message says why."""

    def __init__(self, message: str) -> None:
        super().__init__("invalid", message, type="Error")


class Dialogue:
    """What needs a person. This is how it goes without one; the terminal overrides it."""

    async def confirm(self, question: str, *, unattended: bool = False) -> bool:
        return unattended

    async def page(self, text: str) -> bool:
        """Say whether a pager has shown it."""
        return False

    async def edit(self, text: str) -> None:
        raise CommandError(":edit needs a terminal.")

    def offer(self, text: str) -> bool:
        """Say whether the next prompt will begin with it."""
        return False

    def earlier_entries(self) -> list[str]:
        """Return those of all runs, oldest first."""
        return []


class Shell:
    def __init__(self, executor: Client, display: Display, options: Execute) -> None:
        """`options` is the next call, but for its code."""
        self.display, self.options, self.news = display, options, News()
        self.own = self.calls = Calls(executor, display, self.news)  # They differ after :join.
        self.start_own: Callable[[], Awaitable[object]] | None = None  # If it has not started.
        self.dialogue = Dialogue()
        self.typed: list[str] = []
        self.last: Entry | None = None
        self.has_failed = self.has_wrong_answer = False
        self.is_finished = False

    @property
    def executor(self) -> Client:
        return self.calls.executor

    @property
    def folder(self) -> str:
        """Where the next call works; empty for a temporary folder."""
        return self.calls.session_folders.get(self.options.session, self.options.cwd)

    def path(self, typed: str) -> Path:
        return Path(self.folder, os.path.expanduser(typed)).absolute()

    def set(self, **changes: Any) -> None:
        """Change the options, or raise the Failure that a call with them would get."""
        Execute("pass", **changes).checked(self.executor.settings)
        self.options = structs.replace(self.options, **changes)

    def last_entry(self) -> Entry:
        if self.last is None:
            raise CommandError("There is no entry yet.")
        return self.last

    def session(self, purpose: str) -> str:
        if not self.options.session:
            raise CommandError(f"A fresh call {purpose}. :session NAME begins a session.")
        return self.options.session

    async def journal(self) -> Journal | None:
        name = self.options.session
        is_open = name in self.calls.session_folders
        return (await self.ask(ReadJournal(name))).journal if is_open else None

    async def show(self, text: str, language: str = "") -> None:
        """Page what is too long for the screen."""
        if not await self.dialogue.page(text):
            self.display.code(text, language) if language else self.display.say(text)

    async def show_table(self, rows: Sequence[Sequence[str]]) -> None:
        if not await self.dialogue.page("\n".join(map("".join, aligned(rows)))):
            self.display.table(rows)

    def request(self, code: str, **changes: Any) -> Execute:
        # An open session has its own folder, which only :cd changes.
        cwd = "" if self.options.session in self.calls.session_folders else self.options.cwd
        return structs.replace(self.options, code=code, cwd=cwd, **changes)

    async def ask(self, request: Request[T]) -> T:
        """Return the answer, or raise its error."""
        answer = await self.executor.ask(request)
        if error := answer.error:
            raise Failure.carrying(error)
        return answer

    async def run(self, code: str) -> None:
        self.report(code, await self.calls.execute(self.request(code), code))

    def report(self, code: str, result: Result) -> None:
        """Show a call's result, and make it the last entry."""
        self.last = Entry(code, result)
        self.count(result)
        self.display.result(result, code, cause=self._cause(result))
        if result.job and result.job.state != "finished":
            number = job_number(result.job.id)
            self.display.remark(f"Job {number} is {result.job.state}; :wait {number} follows it.")

    def count(self, result: Result) -> None:
        """For the exit status."""
        self.has_failed |= exit_status(result) not in (0, CHECK_DISAGREES)
        self.has_wrong_answer |= exit_status(result) == CHECK_DISAGREES

    def _cause(self, result: Result) -> str:
        """What only the REPL knows beats Sage's guesses."""
        error = result.error
        if error and error.type == "NameError":
            return self._where_it_was_set(
                error.message, result.session.name if result.session else ""
            )
        if error and error.type in ("OSError", "FileNotFoundError") and not self.folder:
            name = re.search(r"'([^'/][^']*)'", error.message)
            if name and os.path.exists(name[1]):
                return (
                    f"{name[1]} is where the REPL began, but calls work in a temporary folder. "
                    "`:cd .` moves there."
                )
        return ""

    def _where_it_was_set(self, message: str, here: str) -> str:
        name = message.removeprefix("name '").partition("' is not defined")[0]
        session = self.calls.origins.get(name, here or None)
        if session == "":
            remedy = "Enter it again." if here else ":session NAME keeps variables."
            return f"{name} was set in an earlier entry, which was a fresh call. {remedy}"
        if session and session != here:
            return f"{name} was set in another session; :session {session} returns to it."
        return ""
