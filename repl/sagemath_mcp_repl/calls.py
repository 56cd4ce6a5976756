"""Make a call or wait for a job, and show its output as it comes."""

import asyncio
import itertools
from collections.abc import Callable, Coroutine
from typing import Any

from sagemath_mcp.events import (
    CallFinished,
    CallOutput,
    CallQueued,
    CallStarted,
    Event,
    ExecutorChanged,
)
from sagemath_mcp.frontend import FrontEndExecutor
from sagemath_mcp.results import Result, outcome_of

from .display import Display


def job_number(job_id: str) -> str:
    """An id is its Executor's id and a number; within one REPL the number is enough."""
    return job_id.rpartition("-")[2]


class Calls:
    def __init__(self, executor: FrontEndExecutor, display: Display) -> None:
        self._executor, self._display = executor, display
        self.sage_state = "starting"
        self.unfinished_jobs: set[str] = set()
        self.job_code: dict[str, str] = {}
        self.news: dict[str, str] = {}  # Of the jobs that ended unwatched, until it is told.
        self.on_news: Callable[[], None] = lambda: None
        self._followed = ""  # The id of the call or job whose output is shown.
        self._is_queued = False
        self._output: list[CallOutput] = []
        self._changed = asyncio.Event()
        executor.subscribe(self._on_event)

    @property
    def activity(self) -> str:
        """What the user is waiting for, and what Ctrl-C would do about it."""
        if self._followed in self.unfinished_jobs:
            return "Ctrl-C leaves the job running"
        if self._followed and self._is_queued:
            return "queued behind a job; Ctrl-C cancels"
        if self.sage_state in ("starting", "restarting"):
            return f"Sage is {self.sage_state}; Ctrl-C cancels"
        return "Ctrl-C cancels"

    async def execute(self, code: str, **arguments: Any) -> Result:
        return await self._follow(self._executor.execute(code, **arguments))

    async def wait(self, job_id: str) -> Result:
        async def until_finished(result: Result) -> Result:
            while result.job and result.job.state != "finished":
                result = await self._executor.wait_job(job_id)
            return result

        so_far = await self._executor.wait_job(job_id, wait_seconds=0)
        self._followed = job_id
        self.news.pop(job_id, None)
        self._output = [
            CallOutput(id=job_id, stream="stdout", text=so_far.stdout),
            CallOutput(id=job_id, stream="stderr", text=so_far.stderr),
        ]
        return await self._follow(until_finished(so_far))

    async def cancel_job(self, job_id: str) -> Result:
        self.unfinished_jobs.discard(job_id)  # Its end is then no news.
        return await self._executor.cancel_job(job_id)

    def cancel_current(self) -> bool:
        """Cancel the call in the foreground so that its result still comes; say if there is one."""
        if not self._followed or self._followed in self.job_code:
            return False
        self._executor.cancel(self._followed, "The call was cancelled with Ctrl-C.")
        return True

    async def _follow(self, work: Coroutine[Any, Any, Result]) -> Result:
        task = asyncio.create_task(work)
        task.add_done_callback(lambda _: self._changed.set())
        try:
            while self._output or not task.done():
                self._changed.clear()
                if self._output:
                    await self._show_output()
                else:
                    await self._changed.wait()
            return task.result()
        finally:
            self._followed, self._output, self._is_queued = "", [], False
            task.cancel()
            await asyncio.wait([task])

    async def _show_output(self) -> None:
        output, self._output = self._output, []
        for stream, events in itertools.groupby(output, lambda event: event.stream):
            text = "".join(event.text for event in events)
            if self._display.is_terminal:
                self._display.stream(stream, text)
            else:  # A pipe's slow reader must not hold up the loop, which keeps the deadlines.
                await asyncio.to_thread(self._display.stream, stream, text)

    def _on_event(self, event: Event) -> None:
        match event:
            case ExecutorChanged():
                self.sage_state = event.template
            case CallQueued(background=True):
                self.unfinished_jobs.add(event.id)
                self.job_code[event.id] = event.code
            case CallQueued():
                self._followed, self._is_queued = event.id, True
            case CallStarted(id=self._followed):
                self._is_queued = False
            case CallOutput(id=self._followed):
                self._output.append(event)
                self._changed.set()
            case CallFinished(call=call) if call.id in self.unfinished_jobs:
                self.unfinished_jobs.remove(call.id)
                if call.id != self._followed:
                    number, outcome = job_number(call.id), outcome_of(event.result)
                    self.news[call.id] = f"Job {number} ended ({outcome}); :wait {number} shows it."
                    self.on_news()
