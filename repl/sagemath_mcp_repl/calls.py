"""Make a call or follow a job, and show its output as it comes."""

import asyncio
import itertools
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from sagemath_mcp import events
from sagemath_mcp.client import Client, Handle
from sagemath_mcp.requests import Execute
from sagemath_mcp.results import Result, outcome_of

from .display import Display
from .journal import Journal


def job_number(job_id: str) -> str:
    """An id is its Executor's id and a number; within one REPL the number is enough."""
    return job_id.rpartition("-")[2]


@dataclass
class Run:
    """One of this REPL's calls, as its own events describe it."""

    code: str
    output: list[events.CallOutput] = field(default_factory=list)
    is_queued: bool = False
    is_finished: bool = False


class Calls:
    def __init__(self, executor: Client, display: Display) -> None:
        self._executor, self._display = executor, display
        self.sage_state = "starting"
        self.session_folders: dict[str, str] = {}
        self.journal = Journal()
        self.jobs: dict[str, Run] = {}
        self.news: dict[str, str] = {}  # Until it is told. A job's topic is its id.
        self.on_news: Callable[[], None] = lambda: None
        self._followed: Run | None = None
        self._foreground: Handle[Result] | None = None
        self._changed = asyncio.Event()
        executor.subscribe(self._on_event)

    @property
    def unfinished_jobs(self) -> int:
        return sum(not job.is_finished for job in self.jobs.values())

    @property
    def activity(self) -> str:
        """What the user is waiting for, and what Ctrl-C would do about it."""
        if self._followed and not self._foreground:
            return "Ctrl-C leaves the job running"
        if self._followed and self._followed.is_queued:
            return "queued behind a job; Ctrl-C cancels"
        if self.sage_state in ("starting", "restarting"):
            return f"Sage is {self.sage_state}; Ctrl-C cancels"
        return "Ctrl-C cancels"

    async def execute(self, request: Execute, *, is_entry: bool = True) -> Result:
        run = Run(request.code)

        def on_event(event: events.Event) -> None:
            run.is_queued = isinstance(event, events.CallQueued | events.CallWaiting)
            match event:
                case events.CallQueued(background=True):
                    self.jobs[event.id] = run
                case events.CallOutput():
                    run.output.append(event)
                    self._changed.set()
                case events.CallFinished():
                    self._finish(run, event, is_entry)

        handle = await self._executor.submit(request, on_event)
        if request.background:
            return await handle.outcome()
        self._foreground = handle
        return await self._follow(run, handle.outcome())

    async def wait(self, job_id: str) -> Result:
        async def until_finished() -> Result:
            while True:
                result = await self._executor.wait_job(job_id)
                if not result.job or result.job.state == "finished":
                    return result

        self.news.pop(job_id, None)
        return await self._follow(self.jobs[job_id], until_finished())

    def announce(self, topic: str, news: str) -> None:
        self.news[topic] = news
        self.on_news()

    def cancel_current(self) -> bool:
        """Cancel the call in the foreground so that its result still comes; say if there is one."""
        if self._foreground:
            self._foreground.cancel("The call was cancelled with Ctrl-C.")
        return self._foreground is not None

    async def _follow(self, run: Run, work: Coroutine[Any, Any, Result]) -> Result:
        self._followed, shown, task = run, 0, asyncio.create_task(work)
        task.add_done_callback(lambda _: self._changed.set())
        try:
            while (new := run.output[shown:]) or not task.done():
                self._changed.clear()
                shown += len(new)
                await (self._show(new) if new else self._changed.wait())
            return task.result()
        finally:
            self._foreground = self._followed = None
            task.cancel()
            await asyncio.wait([task])

    async def _show(self, output: list[events.CallOutput]) -> None:
        for stream, pieces in itertools.groupby(output, lambda event: event.stream):
            await self._display.stream(stream, "".join(event.text for event in pieces))

    def _finish(self, run: Run, event: events.CallFinished, is_entry: bool) -> None:
        if is_entry:
            self.journal.add(event)
        if event.call.id in self.jobs and run is not self._followed and not run.is_finished:
            number, outcome = job_number(event.call.id), outcome_of(event.result)
            self.announce(
                event.call.id, f"Job {number} ended ({outcome}); :wait {number} shows it."
            )
        run.is_finished = True

    def _on_event(self, event: events.Event) -> None:
        if isinstance(event, events.ExecutorChanged):
            self.sage_state = event.template
        elif isinstance(event, events.SessionsChanged):
            self.session_folders = {each.name: each.cwd for each in event.sessions}
