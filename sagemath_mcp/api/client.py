"""The one interface through which every front end, and any other program, uses an Executor."""

import abc
import asyncio
import dataclasses
from collections.abc import Awaitable, Callable
from typing import Any, Generic, Literal

from ..values import requests
from ..values.requests import Request, T
from ..values.results import Failure, Help, Info, JobList, Outcome, Result, SessionList, Verdict
from ..values.settings import Settings
from . import tools
from .events import Subscriber


@dataclasses.dataclass(frozen=True)
class Handle(Generic[T]):
    """A request that was submitted. A refused one has a handle too, whose outcome is the refusal."""

    id: str
    _reply: asyncio.Future[T]
    _cancel: Callable[[str, bool], object] = lambda reason, is_abandoned: None
    is_refused: bool = False

    @staticmethod
    def refused(outcome: Any) -> "Handle[Any]":
        reply = asyncio.get_running_loop().create_future()
        reply.set_result(outcome)
        return Handle("", reply, is_refused=True)

    def cancel(self, reason: str = "The call was cancelled.") -> None:
        """End the work. Its outcome still comes."""
        self._cancel(reason, False)

    def abandon(self, reason: str = "The client cancelled the call.") -> None:
        """End the work, whose outcome nobody will read. Its session's next call is told."""
        self._cancel(reason, True)

    def when_answered(self, callback: Callable[[T], object]) -> None:
        self._reply.add_done_callback(lambda reply: reply.cancelled() or callback(reply.result()))

    def then(self, finish: Callable[[T], Awaitable[Outcome]]) -> "Handle[Any]":
        """Return a handle on the same work, whose outcome has passed through `finish`."""

        async def reply() -> Any:
            return await finish(await asyncio.shield(self._reply))

        return dataclasses.replace(self, _reply=asyncio.create_task(reply()))

    async def outcome(self) -> T:
        """Wait for the reply, which for a background job comes at once. Giving up ends the work."""
        try:
            return await asyncio.shield(self._reply)
        except asyncio.CancelledError:
            if not self._reply.done():
                self.abandon()
                await asyncio.wait([self._reply])  # It is over only when the worker has gone.
            raise


def failed(request: Request[Outcome], failure: Failure) -> Outcome:
    """Return the outcome, of the request's own class, that reports a failure."""
    is_call = isinstance(request, requests.ToolCall) and request.name == "sage_execute"
    return (Result if is_call else request.outcome)(error=failure.error)


class Client(abc.ABC):
    """Its methods match the MCP tools. They report every fault in the result's `error`, and raise
    only when their task is cancelled.
    """

    settings: Settings

    @abc.abstractmethod
    async def submit(self, request: Request[T], on_event: Subscriber | None = None) -> Handle[T]:
        """Hand in a request without waiting for its outcome. `on_event` gets its events alone."""

    @abc.abstractmethod
    def subscribe(self, subscriber: Subscriber, *, stacks: bool = False) -> None:
        """Pass on every event. The subscriber runs in the path of calls, and must not block.

        With `stacks` it counts as looking, so running calls are sampled.
        """

    async def ask(self, request: Request[T]) -> T:
        return await (await self.submit(request)).outcome()

    async def execute(
        self,
        code: str,
        *,
        timeout_seconds: float | None = None,
        include_latex: bool = True,
        session: str = "",
        cwd: str = "",
        background: bool = False,
        on_timeout: Literal["kill", "background"] = "kill",
        keep: bool = False,
        **unknown: object,
    ) -> Result:
        """Run Sage code. Cancelling the task kills the call, and rolls its session back."""
        try:
            tools.refuse_unknown(unknown, requests.Execute.__struct_fields__)
        except Failure as refusal:
            return Result(error=refusal.error)
        return await self.ask(
            requests.Execute(
                code, timeout_seconds, include_latex, session, cwd, background, on_timeout, keep
            )
        )

    async def check(
        self,
        claim: str,
        *,
        given: str = "",
        setup: str = "",
        session: str = "",
        timeout_seconds: float | None = None,
    ) -> Verdict:
        """Prove, refute or test a claim. A session is left unchanged."""
        return await self.ask(requests.Check(claim, setup, session, timeout_seconds, given))

    async def map(
        self,
        function: str,
        inputs: str,
        *,
        setup: str = "",
        session: str = "",
        cwd: str = "",
        output: str = "",
        item_timeout_seconds: float = 60,
        retry: bool = False,
        keep: bool = False,
        wait_seconds: float = 20,
    ) -> Result:
        """Apply a function to each input, as a job. If that outlasts the wait, use `wait_job`."""
        return await self.ask(
            requests.Map(
                function,
                inputs,
                setup=setup,
                session=session,
                cwd=cwd,
                output=output,
                item_timeout_seconds=item_timeout_seconds,
                retry=retry,
                keep=keep,
                wait_seconds=wait_seconds,
            )
        )

    async def info(self) -> Info:
        """Describe Sage, the limits and the protections. This waits for Sage to start."""
        return await self.ask(requests.Info())

    async def help(self, query: str, *, session: str = "", page: int = 1) -> Help:
        """Return a name's documentation, or the best matches for some words."""
        return await self.ask(requests.Help(query, session, page))

    async def list_sessions(self) -> SessionList:
        return await self.ask(requests.ListSessions())

    async def close_session(self, name: str) -> SessionList:
        """End a session and cancel its calls. Returns the sessions that remain."""
        return await self.ask(requests.CloseSession(name))

    async def undo(self, name: str, *, steps: int = 1) -> SessionList:
        """Take back a session's last calls."""
        return await self.ask(requests.Undo(name, steps))

    async def fork(self, name: str, to: str) -> SessionList:
        """Make a second, independent session from a first."""
        return await self.ask(requests.ForkSession(name, to))

    async def export(self, name: str, path: str) -> SessionList:
        """Write what built a session's state as a notebook, a script or Markdown."""
        return await self.ask(requests.ExportSession(name, path))

    async def wait_job(self, id: str, *, wait_seconds: float = 20) -> Result:
        """Return a background job's result, or after `wait_seconds` its output so far."""
        return await self.ask(requests.WaitJob(id, wait_seconds))

    async def cancel_job(self, id: str) -> Result:
        """Cancel a background job, and return its result."""
        return await self.ask(requests.CancelJob(id))

    async def list_jobs(self) -> JobList:
        return await self.ask(requests.ListJobs())
