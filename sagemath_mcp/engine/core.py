"""The engine behind the Executor: it accepts calls, and owns the parts that run them."""

import asyncio
import itertools
import os
import time
from collections.abc import Mapping

from ..events import CallFinished, CallQueued, Events, ExecutorChanged, Phases
from ..results import Failure, Result, encodable
from ..settings import CONFINEMENT_KEYS, LIMIT_KEYS, Settings
from . import request
from .call import Call
from .help.documentation import Documentation
from .hosts import FreshHost, Host
from .images import ImageStore
from .inspector import Inspector
from .job import Job
from .process import folders
from .sage.template import Template
from .scheduler import Scheduler
from .sessions.table import Sessions
from .tasks import Tasks

MAX_FINISHED_JOBS = 64


class Engine:
    def __init__(
        self, settings: Settings, refusal: str | None, *, history: bool, warm: bool
    ) -> None:
        """With a `refusal`, every call gets it as a ConfigurationError."""
        self.id = os.urandom(4).hex()
        self.settings = settings
        self.client = "library"
        self.is_open = False
        self.events = Events()
        self.background_jobs: dict[str, Job] = {}
        self._tasks = Tasks()
        self.template = Template(settings, self._tasks, self.announce, warm=warm)
        self.template.refusal = refusal
        self.sessions = Sessions(self.template, self._tasks, settings)
        self.inspector = Inspector(self.template, self._tasks, settings)
        self.documentation = Documentation(self.template, self.inspector, self._tasks, settings)
        self.scheduler = Scheduler(settings, self._tasks, self._run, self._on_finished)
        self._images = ImageStore(settings.home if history else None, lambda: self.template.folder)
        self._numbers = itertools.count(1)
        self._recorded = {key: getattr(settings, key) for key in LIMIT_KEYS + CONFINEMENT_KEYS}

    def announce(self) -> None:
        self.events.emit(
            ExecutorChanged(
                id=self.id,
                pid=os.getpid(),
                client=self.client,
                workers=self.settings.workers,
                template=self.template.state,
                sage_version=self.template.version,
            )
        )

    def open(self, *, start_sage: bool = True) -> None:
        self.is_open = True
        if start_sage:
            self.template.start()
        self._tasks.start(asyncio.to_thread(folders.clear_abandoned))

    def check_open(self) -> None:
        if not self.is_open:
            raise Failure("unavailable", "The Executor is not open: use it in `async with`.")

    def submit(self, arguments: Mapping[str, object]) -> Job:
        """Queue a call, or raise the Failure that refuses it."""
        call_id = f"{self.id}-{next(self._numbers)}"
        try:
            self.check_open()
            if self.template.refusal:
                raise Failure("unavailable", self.template.refusal, type="ConfigurationError")
            checked = request.validate(arguments, self.settings)
            self.scheduler.check_room(checked)
            if checked.session:
                self.sessions.admit(checked)
        except Failure as refusal:
            code = arguments.get("code")
            start = encodable(code[:2000]) if isinstance(code, str) else ""
            queued = self._describe(call_id, request.Request(start, 0))
            self.events.emit(
                CallFinished(call=queued, result=Result(error=refusal.error), phases=Phases())
            )
            raise
        job = Job(checked, self._describe(call_id, checked), self.events)
        if checked.background:
            self.background_jobs[job.id] = job
        self.scheduler.submit(job)
        return job

    def _describe(self, call_id: str, call: request.Request) -> CallQueued:
        return CallQueued(
            id=call_id, at=time.time(), client=self.client, settings=self._recorded, **vars(call)
        )

    async def _run(self, job: Job) -> None:
        host: Host
        if job.request.session:
            host = self.sessions.by_name[job.request.session]
        else:
            host = FreshHost(self.template, self._tasks, job.request.cwd)
        job.answer(*await Call(job, host, self.settings, self.events, self._images).run())

    def _on_finished(self, job: Job) -> None:
        name = job.request.session
        if name and not any(other.request.session == name for other in self.scheduler.jobs):
            self.sessions.forget_if_empty(name)
        if job.request.background:
            self.background_jobs[job.id] = self.background_jobs.pop(job.id)  # The newest go last.
            finished = [other for other in self.background_jobs.values() if other.result]
            for old in finished[:-MAX_FINISHED_JOBS]:
                del self.background_jobs[old.id]

    async def _cancel_all(self, jobs: list[Job], reason: str) -> None:
        for job in reversed(jobs):  # The waiting ones first, so that none of them starts.
            self.scheduler.cancel(job.id, reason)
        for job in jobs:
            await job.finished.wait()

    async def close_session(self, name: str) -> None:
        session = self.sessions.get(name)

        async def close() -> None:
            jobs = [job for job in self.scheduler.jobs if job.request.session == name]
            await self._cancel_all(jobs, f"Session {name!r} was closed.")
            await session.close()
            del self.sessions.by_name[name]

        session.closing = session.closing or self._tasks.start(close())
        await asyncio.shield(session.closing)

    async def close(self) -> None:
        self.is_open = False
        await self._cancel_all(self.scheduler.jobs, "The Executor was shut down.")
        await asyncio.gather(
            *map(self.close_session, list(self.sessions.by_name)), return_exceptions=True
        )
        self.documentation.close()
        await self.template.close()
