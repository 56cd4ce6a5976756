"""Make a call or wait for a job, and show its output as it comes."""

import asyncio
import itertools
from collections.abc import Callable, Coroutine
from typing import Any

from sagemath_mcp import events
from sagemath_mcp.client import Client, Handle
from sagemath_mcp.requests import Execute
from sagemath_mcp.results import Result, outcome_of

from .display import Display


def job_number(job_id: str) -> str:
    """An id is its Executor's id and a number; within one REPL the number is enough."""
    return job_id.rpartition("-")[2]


class Calls:
    def __init__(self, executor: Client, display: Display) -> None:
        self._executor, self._display = executor, display
        self.sage_state = "starting"
        self.unfinished_jobs: set[str] = set()
        self.job_code: dict[str, str] = {}
        self.news: dict[str, str] = {}  # Of the jobs that ended unwatched, until it is told.
        self.on_news: Callable[[], None] = lambda: None
        self.session_folders: dict[str, str] = {}
        self._call: Handle[Result] | None = None  # The one in the foreground.
        self._followed = ""  # The id of the job whose output is shown.
        self._is_queued = False
        self._output: list[events.CallOutput] = []
        self._changed = asyncio.Event()
        executor.subscribe(self._on_event)

    @property
    def activity(self) -> str:
        """What the user is waiting for, and what Ctrl-C would do about it."""
        if self._followed in self.unfinished_jobs:
            return "Ctrl-C leaves the job running"
        if self._is_queued:
            return "queued behind a job; Ctrl-C cancels"
        if self.sage_state in ("starting", "restarting"):
            return f"Sage is {self.sage_state}; Ctrl-C cancels"
        return "Ctrl-C cancels"

    async def execute(self, code: str, **arguments: Any) -> Result:
        self._call = await self._executor.submit(Execute(code, **arguments), self._on_own_event)
        return await self._follow(self._call.outcome())

    async def wait(self, job_id: str) -> Result:
        async def until_finished(result: Result) -> Result:
            while result.job and result.job.state != "finished":
                result = await self._executor.wait_job(job_id)
            return result

        so_far = await self._executor.wait_job(job_id, wait_seconds=0)
        self._followed = job_id
        self.news.pop(job_id, None)
        self._output = [
            events.CallOutput(id=job_id, stream="stdout", text=so_far.stdout),
            events.CallOutput(id=job_id, stream="stderr", text=so_far.stderr),
        ]
        return await self._follow(until_finished(so_far))

    async def cancel_job(self, job_id: str) -> Result:
        self.unfinished_jobs.discard(job_id)  # Its end is then no news.
        return await self._executor.cancel_job(job_id)

    def cancel_current(self) -> bool:
        """Cancel the call in the foreground so that its result still comes; say if there is one."""
        if self._call:
            self._call.cancel("The call was cancelled with Ctrl-C.")
        return self._call is not None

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
            self._call, self._followed, self._output, self._is_queued = None, "", [], False
            task.cancel()
            await asyncio.wait([task])

    async def _show_output(self) -> None:
        output, self._output = self._output, []
        for stream, pieces in itertools.groupby(output, lambda event: event.stream):
            text = "".join(event.text for event in pieces)
            if self._display.is_terminal:
                self._display.stream(stream, text)
            else:  # A pipe's slow reader must not hold up the loop, which keeps the deadlines.
                await asyncio.to_thread(self._display.stream, stream, text)

    def _on_own_event(self, event: events.Event) -> None:
        self._is_queued = isinstance(event, events.CallQueued | events.CallWaiting)
        if isinstance(event, events.CallOutput):
            self._output.append(event)
            self._changed.set()

    def _on_event(self, event: events.Event) -> None:
        match event:
            case events.ExecutorChanged():
                self.sage_state = event.template
            case events.SessionsChanged():
                self.session_folders = {each.name: each.cwd for each in event.sessions}
            case events.CallQueued(background=True):
                self.unfinished_jobs.add(event.id)
                self.job_code[event.id] = event.code
            case events.CallOutput(id=self._followed):
                self._on_own_event(event)
            case events.CallFinished(call=call) if call.id in self.unfinished_jobs:
                self.unfinished_jobs.remove(call.id)
                if call.id != self._followed:
                    number, outcome = job_number(call.id), outcome_of(event.result)
                    self.news[call.id] = f"Job {number} ended ({outcome}); :wait {number} shows it."
                    self.on_news()
