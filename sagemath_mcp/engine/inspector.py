"""Ask Sage about names, in a throwaway fork. It takes no worker slot and changes no session."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable

from ..results import Failure
from ..settings import Settings
from . import reply
from .process.channel import Garbage, Message, optional
from .process.process import Process, ProcessLost
from .sage.template import Template
from .sessions.session import Session
from .tasks import Tasks

_AT_ONCE = 4
_SECONDS = 20


class Inspector:
    def __init__(self, template: Template, tasks: Tasks, settings: Settings) -> None:
        self._template, self._tasks, self._settings = template, tasks, settings
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def ask(self, topic: str, text: str, session: Session | None = None) -> Message:
        async with self._turns:
            return await self._ask(topic, text, self._fork_for(session), _SECONDS)

    async def build_index(self, path: str, seconds: float) -> None:
        await self._ask("index", path, self._unconfined_fork(), seconds)

    async def _ask(
        self,
        topic: str,
        text: str,
        fork: contextlib.AbstractAsyncContextManager[Process],
        seconds: float,
    ) -> Message:
        caps = reply.caps(self._settings)
        try:
            async with fork as process, asyncio.timeout(seconds):
                process.send("inspect", topic=topic, text=text, **caps)
                answer = await process.receive("answer")
            if problem := optional(answer, "problem", str):
                kind, _, message = problem.partition(": ")
                raise Failure("code", message[:1000], type=kind[:100])
        except TimeoutError:
            raise Failure("timeout", f"Sage gave no answer within {seconds:g} s.") from None
        except (ProcessLost, Garbage, OSError) as error:
            raise Failure(
                "crash", f"The inspecting process failed: {str(error) or 'it ended'}."
            ) from None
        return answer

    @contextlib.asynccontextmanager
    async def _fork_for(self, session: Session | None) -> AsyncIterator[Process]:
        if session and session.workspace:
            async with self._throwaway(self._fork_standby(session)) as process:
                yield process
            return
        workspace = await self._template.spares.take()
        try:
            yield workspace.process
        finally:
            self._tasks.start(workspace.destroy())
            self._template.spares.refill()

    def _unconfined_fork(self) -> contextlib.AbstractAsyncContextManager[Process]:
        async def fork() -> Process:
            return await (await self._template.ready()).fork("inspector")

        return self._throwaway(fork())

    async def _fork_standby(self, session: Session) -> Process:
        """The standby is idle and holds the latest state, even while the session runs a call."""
        for _ in range(3):
            await session.settled()
            if session.standby:
                with contextlib.suppress(ProcessLost):  # It was replaced just now.
                    return await session.standby.fork("inspector")
        raise ProcessLost("the session has no standby copy")

    @contextlib.asynccontextmanager
    async def _throwaway(self, fork: Awaitable[Process]) -> AsyncIterator[Process]:
        """Kill the fork afterwards, even if the caller gave up while it was being made."""

        async def make() -> Process:
            try:
                return await fork
            except (ProcessLost, OSError) as error:
                raise Failure(
                    "crash", f"Sage could not be forked: {str(error) or 'it ended'}."
                ) from None

        async def stop() -> None:
            await (await making).stop()

        making = self._tasks.start(make())
        try:
            yield await asyncio.shield(making)
        finally:
            self._tasks.start(stop())
