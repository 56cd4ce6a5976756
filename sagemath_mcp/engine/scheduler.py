"""The queue: a free slot goes to the first job that can run."""

import logging
from collections.abc import Awaitable, Callable

from ..events import CallQueued
from ..results import Failure, Result, invalid
from ..settings import Settings, variable_of
from .job import Job
from .tasks import Tasks

_MAX_FINISHED_JOBS = 64

Work = Callable[[], Awaitable[None]]  # It gives its job the answer.


class Scheduler:
    def __init__(self, settings: Settings, tasks: Tasks) -> None:
        self.background_jobs: list[Job] = []  # The finished ones in the order of their ends.
        self.on_finished: Callable[[Job], None] = lambda job: None
        self._settings, self._tasks = settings, tasks
        self._waiting: dict[Job, Work] = {}
        self._running: list[Job] = []

    @property
    def jobs(self) -> list[Job]:
        return [*self._running, *self._waiting]

    def background_job(self, job_id: str) -> Job:
        known = {job.id: job for job in self.background_jobs}
        if job_id not in known:
            raise invalid(
                f"There is no job {job_id!r}. Jobs end with the server, and only the last "
                f"{_MAX_FINISHED_JOBS} finished ones are kept. Known jobs: {', '.join(known) or 'none'}."
            )
        return known[job_id]

    def check_room(self, call: CallQueued) -> None:
        bound = self._settings.max_queue
        if len(self._waiting) < bound:
            return
        is_behind = any(job.call.session == call.session for job in self._waiting)
        if not self._can_run(call) or (call.session and is_behind):
            message = f"The queue is full: {bound} calls are waiting ({variable_of('max_queue')})."
            raise Failure("busy", message, hint="Send the call again when others have finished.")

    def submit(self, job: Job, work: Work) -> None:
        self._waiting[job] = work
        self._dispatch()
        if job.call.background:
            self.background_jobs.append(job)
            job.send_reply()

    def cancel(self, job_id: str, reason: str) -> None:
        if job := next((job for job in self.jobs if job.id == job_id), None):
            self._stop(job, Failure("cancelled", reason))

    async def cancel_all(self, jobs: list[Job], reason: str) -> None:
        for job in reversed(jobs):  # The waiting ones first, so that none of them starts.
            self._stop(job, Failure("cancelled", reason))
        for job in jobs:
            await job.finished.wait()

    def _stop(self, job: Job, reason: Failure) -> None:
        job.stop(reason)
        if self._waiting.pop(job, None):
            job.answer(Result(error=reason.error))
            self._after(job)

    def _can_run(self, call: CallQueued) -> bool:
        running = [job.call for job in self._running]
        slots = self._settings.workers
        # Background jobs leave a slot for quick calls.
        if call.background and sum(other.background for other in running) >= max(slots - 1, 1):
            return False
        session_is_busy = call.session and any(other.session == call.session for other in running)
        return len(running) < slots and not session_is_busy

    def _dispatch(self) -> None:
        held_back = set()  # A session's calls run in the order sent.
        started = []
        for job in self._waiting:
            if len(self._running) >= self._settings.workers:
                break
            if job.call.session not in held_back and self._can_run(job.call):
                self._running.append(job)
                started.append(job)
            elif job.call.session:
                held_back.add(job.call.session)
        for job in started:
            self._tasks.start(self._see_through(job, self._waiting.pop(job)))
            job.start()

    async def _see_through(self, job: Job, work: Work) -> None:
        try:
            await work()
        except Exception as error:
            logging.getLogger(__name__).exception("A call failed inside the Executor")
            job.answer(Result(error=Failure.of(error).error))
        finally:
            self._running.remove(job)
            self._after(job)

    def _after(self, job: Job) -> None:
        if job.call.background:
            self.background_jobs.remove(job)
            self.background_jobs.append(job)
            for old in [job for job in self.background_jobs if job.result][:-_MAX_FINISHED_JOBS]:
                self.background_jobs.remove(old)
        self.on_finished(job)
        self._dispatch()
