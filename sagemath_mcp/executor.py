"""The Executor: the one way to run Sage code, for every front end and for other programs."""

import asyncio
from typing import Self

from . import __version__
from .engine import protections, request
from .engine.core import MAX_FINISHED_JOBS, Engine
from .engine.job import Job
from .engine.process.channel import Garbage
from .engine.process.process import wait_for
from .history.store import HistoryWriter
from .remote.publisher import Publisher
from .results import Failure, Help, Info, JobList, JobSummary, Result, SessionList, outcome_of
from .settings import LIMIT_KEYS, Settings, load_or_explain

_MAX_WAIT_SECONDS = 120


class Executor:
    """Runs each call in a fork of one Sage. Use it once, as `async with Executor() as sage`.

    Its methods match the MCP tools. They report every fault in the result's `error`, and raise only
    when their task is cancelled. With `history=True`, finished calls are stored for the TUI.
    """

    _warm = True

    def __init__(self, settings: Settings | None = None, *, history: bool = False) -> None:
        self._settings, refusal = (settings, None) if settings else load_or_explain()
        history = history and self._settings.history
        self._engine = Engine(self._settings, refusal, history=history, warm=self._warm)
        self._history = HistoryWriter(self._settings.home) if history else None
        self._publisher = Publisher(
            self._settings.home, self._engine.id, self._engine.scheduler.cancel
        )
        self._engine.events.subscribe(self._publisher.on_event)
        if self._history:
            self._engine.events.subscribe(self._history.on_event)

    async def __aenter__(self) -> Self:
        if self._engine.is_open or self._engine.template.state == "closed":
            raise RuntimeError("An Executor can be opened only once.")
        self._engine.open()
        await asyncio.sleep(0)  # Sage starts now, even if the caller goes on to block the loop.
        await self._publisher.open()
        self._engine.announce()
        return self

    async def __aexit__(self, *exception: object) -> None:
        async def close() -> None:
            await self._engine.close()
            await self._publisher.close()
            if self._history:
                await asyncio.to_thread(self._history.close)

        await asyncio.shield(close())

    async def execute(
        self,
        code: str,
        *,
        timeout_seconds: float | None = None,
        include_latex: bool = True,
        session: str = "",
        cwd: str = "",
        background: bool = False,
        **unknown: object,
    ) -> Result:
        """Run Sage code. Cancelling the task kills the call, and rolls its session back."""
        arguments = {"code": code, "include_latex": include_latex, "session": session, "cwd": cwd}
        timeout = {} if timeout_seconds is None else {"timeout_seconds": timeout_seconds}
        try:
            job = self._engine.submit({**arguments, **timeout, "background": background, **unknown})
        except Failure as refusal:
            return Result(error=refusal.error)
        if not background:
            try:
                await job.finished.wait()
            except asyncio.CancelledError:
                job.is_abandoned = True
                self._engine.scheduler.cancel(job.id, "The client cancelled the call.")
                await job.finished.wait()  # A cancellation is over only when the worker has gone.
                raise
        return _so_far(job)

    async def info(self) -> Info:
        """Describe Sage, the limits and the protections. This waits for Sage to start."""
        template, settings = self._engine.template, self._settings
        limits = {key: getattr(settings, key) for key in LIMIT_KEYS}
        try:
            self._engine.check_open()
            await self._engine.inspector.ask("variables", "")  # Proves that a worker can start.
        except Failure as failure:
            return Info(
                error=failure.error,
                server_version=__version__,
                limits={} if template.refusal else limits,
            )
        return Info(
            sage_version=template.version,
            sage_executable=template.executable,
            server_version=__version__,
            limits=limits,
            protections=protections.in_force(settings),
        )

    async def help(self, query: str, *, session: str = "") -> Help:
        """Return a name's documentation, or the best matches for some words."""
        try:
            self._engine.check_open()
            if not request.text("query", query, 500).strip():
                raise request.invalid("query is empty: give a name, or some words.")
            named = self._engine.sessions.get(session) if request.session_name(session) else None
            return await self._engine.documentation.look_up(query, named)
        except Failure as failure:
            return Help(error=failure.error)
        except Garbage as garbage:
            return Help(error=Failure("crash", f"The inspecting process {garbage}.").error)

    async def list_sessions(self) -> SessionList:
        busy = {job.request.session for job in self._engine.scheduler.jobs}
        return SessionList(
            sessions=await self._engine.sessions.summaries(self._engine.inspector, busy)
        )

    async def close_session(self, name: str) -> SessionList:
        """End a session and cancel its calls. Returns the sessions that remain."""
        try:
            await self._engine.close_session(request.session_name(name, "name"))
        except Failure as failure:
            return SessionList(error=failure.error)
        return await self.list_sessions()

    async def wait_job(self, id: str, *, wait_seconds: float = 20) -> Result:
        """Return a background job's result, or after `wait_seconds` its output so far."""
        try:
            job = self._job(id)
            if type(wait_seconds) not in (int, float) or not 0 <= wait_seconds <= _MAX_WAIT_SECONDS:
                raise request.invalid(
                    f"wait_seconds is {request.shown(wait_seconds)}, but must be a number from 0 to "
                    f"{_MAX_WAIT_SECONDS}."
                )
        except Failure as failure:
            return Result(error=failure.error)
        await wait_for(job.finished, wait_seconds)
        return _so_far(job)

    async def cancel_job(self, id: str) -> Result:
        """Cancel a background job, and return its result."""
        try:
            job = self._job(id)
        except Failure as failure:
            return Result(error=failure.error)
        self._engine.scheduler.cancel(job.id, "The job was cancelled.")
        await job.finished.wait()
        return _so_far(job)

    async def list_jobs(self) -> JobList:
        return JobList(jobs=tuple(map(_summary, self._engine.background_jobs.values())))

    def _job(self, job_id: object) -> Job:
        jobs = self._engine.background_jobs
        if job := jobs.get(request.text("id", job_id, 100)):
            return job
        raise request.invalid(
            f"There is no job {job_id!r}. Jobs end with the server, and only the last "
            f"{MAX_FINISHED_JOBS} finished ones are kept. Known jobs: {', '.join(jobs) or 'none'}."
        )


def _so_far(job: Job) -> Result:
    return job.result or job.with_progress(Result())


def _summary(job: Job) -> JobSummary:
    return JobSummary(
        id=job.id,
        state=job.public_state,
        code=job.request.code[:200],
        elapsed_seconds=round(job.elapsed_seconds, 3),
        session=job.request.session or None,
        outcome=outcome_of(job.result) if job.result else None,
    )
