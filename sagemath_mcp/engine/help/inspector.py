"""Ask Sage about names, in a throwaway fork. It takes no worker slot and changes no session."""

import asyncio
import contextlib
from collections.abc import Coroutine
from typing import Any

from ...protocol import messages as m
from ...values.results import Failure
from ..process.process import Process, ProcessLost
from ..sage.template import Template
from ..sessions.session import Session
from ..tasks import Tasks

_AT_ONCE = 4
_SECONDS = 20


class Inspector:
    def __init__(self, template: Template, tasks: Tasks) -> None:
        self._template, self._tasks = template, tasks
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def ask(self, question: m.Question, session: Session | None = None) -> m.Answer:
        async with self._turns:
            if session and session.workspace:
                return await self._ask_fork(_fork_checkpoint(session), question, _SECONDS)
            workspace = await self._template.spares.take()
            try:
                return await _ask(workspace.process, question, _SECONDS)
            finally:
                self._tasks.start(workspace.destroy())
                self._template.spares.refill()

    async def build_index(self, path: str, seconds: float) -> None:
        template = await self._template.ready()  # Its own fork isn't confined.
        await self._ask_fork(template.fork(m.ForkThrowaway()), m.BuildIndex(path), seconds)

    async def _ask_fork(
        self, fork: Coroutine[Any, Any, Process], question: m.Question, seconds: float
    ) -> m.Answer:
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
            return await _ask(await asyncio.shield(making), question, seconds)
        finally:
            self._tasks.start(stop())


async def _ask(process: Process, question: m.Question, seconds: float) -> m.Answer:
    try:
        async with asyncio.timeout(seconds):
            answer = await process.ask(question, m.Answer)
    except TimeoutError:
        raise Failure("timeout", f"Sage gave no answer within {seconds:g} s.") from None
    except ProcessLost as lost:
        raise Failure("crash", f"The inspecting process {str(lost) or 'ended'}.") from None
    if answer.error:
        raise Failure("code", answer.text[:1000], type=answer.error[:100])
    return answer


async def _fork_checkpoint(session: Session) -> Process:
    """The newest checkpoint is idle and holds the latest state, even while the session runs a call."""
    for _ in range(3):
        async with asyncio.timeout(_SECONDS):
            await session.settled()
        if standby := session.checkpoints.newest:
            with contextlib.suppress(ProcessLost):  # It was replaced just now.
                return await standby.process.fork(m.ForkThrowaway())
    raise ProcessLost("the session has no standby copy")
