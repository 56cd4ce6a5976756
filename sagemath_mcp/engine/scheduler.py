"""The queue: a free slot goes to the first job that can run."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from ..api.events import CallQueued, CallWaiting
from ..values.remedies import Advice, Remedy
from ..values.results import Failure, Result, invalid
from ..values.settings import Settings, variable_of
from ..values.text import first_few
from .job import Job
from .tasks import Tasks

_MAX_FINISHED_JOBS = 64
_MAX_TOLD = 8

Work = Callable[[], Awaitable[None]]  # It gives its job the answer.


class Scheduler:
    def __init__(self, settings: Settings, tasks: Tasks) -> None:
        self.background_jobs: list[Job] = []  # The finished ones in the order of their ends.
        self.on_finished: Callable[[Job], None] = lambda job: None
        # Sweeps take no slot. All their batches take turns on these, at a low priority.
        self.cores = asyncio.Semaphore(settings.map_workers)
        self._settings, self._tasks = settings, tasks
        self._waiting: dict[Job, Work] = {}
        self._running: list[Job] = []

    @property
    def jobs(self) -> list[Job]:
        return [*self._running, *self._waiting]

    def find(self, job_id: str) -> Job | None:
        return next((job for job in self.jobs if job.id == job_id), None)

    def background_job(self, job_id: str) -> Job:
        known = {job.id: job for job in self.background_jobs}
        if job_id not in known:
            raise invalid(
                f"There is no job {job_id!r}. Jobs without keep end with the server, and the last "
                f"{_MAX_FINISHED_JOBS} finished ones are known. Known jobs: {', '.join(known) or 'none'}."
            )
        return known[job_id]

    def check_room(self, call: CallQueued) -> None:
        bound = self._settings.max_queue
        if len(self._waiting) + sum(job.is_paused for job in self._running) < bound:
            return
        if self._obstacle(call, {call.session}, self.jobs):
            message = f"The queue is full: {bound} calls are waiting ({variable_of('max_queue')})."
            raise Failure("busy", message, hint="Send the call again when others have finished.")

    def submit(self, job: Job, work: Work) -> None:
        self._waiting[job] = work
        self._dispatch()
        if job.call.background:
            self.background_jobs.append(job)
            if job.reply_after:
                timer = asyncio.get_running_loop().call_later(job.reply_after, job.send_reply)
                job.reply.add_done_callback(lambda _: timer.cancel())
            else:
                job.send_reply()
        elif job in self._waiting and (seconds := self._patience(job)):
            timer = asyncio.get_running_loop().call_later(seconds, self._give_up_waiting, job)
            job.reply.add_done_callback(lambda _: timer.cancel())

    def _patience(self, job: Job) -> float:
        return self._settings.max_queue_seconds or job.sender.max_queue_seconds

    def _give_up_waiting(self, job: Job) -> None:
        if job in self._waiting:
            message = (
                f"It was not run: it waited {self._patience(job):g} s for "
                f"{job.waits_for} ({variable_of('max_queue_seconds')})."
            )
            hint = [Advice("", Remedy.QUEUE_AS_A_JOB), Advice("", Remedy.END_A_JOB)]
            self._stop(job, Failure("busy", message, hint=hint))

    def detach(self, job: Job, seconds: float | None = None, *, may_pause: bool = False) -> None:
        """Turn a running call into a background job, or raise the Failure that says why not."""
        if job.call.background:
            return
        if not self._settings.max_background_seconds > job.elapsed_seconds:
            raise invalid(f"{variable_of('max_background_seconds')} allows a job no more time.")
        jobs = self._jobs_in_the_way()
        if jobs and not may_pause:
            raise Failure("busy", f"No slot for a job is free: {_named(jobs)} running.")
        self.background_jobs.append(job)
        job.detach(
            seconds or self._settings.max_background_seconds, _for_a_slot(jobs) if jobs else ""
        )
        self._dispatch()

    def pass_turn(self, job: Job) -> None:
        """A running job needs its sessions no longer, as it has a copy."""
        job.sessions = set()
        self._dispatch()

    def cancel(self, job_id: str, reason: str) -> None:
        if job := self.find(job_id):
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

    def _jobs_in_the_way(self) -> list[Job]:
        """Background jobs leave a slot for quick calls."""
        jobs = [job for job in self._running if job.call.background and job.needs_slot]
        return jobs if len(jobs) >= max(self._settings.workers - 1, 1) else []

    def _obstacle(
        self, call: CallQueued, sessions: set[str], earlier: list[Job], *, needs_slot: bool = True
    ) -> str:
        """Say what a call would wait for. A session's calls run in the order sent."""
        for job in earlier:
            if shared := sessions & job.sessions:
                kind = "job" if job.call.background else "call"
                return f"{kind} {job.id} in session {min(shared)!r}"
        if not needs_slot:
            return ""
        if call.background and (jobs := self._jobs_in_the_way()):
            return _for_a_slot(jobs)
        holders = [job for job in self._running if job.needs_slot]
        if len(holders) >= self._settings.workers:
            return f"a free worker, as {_named(holders)} running"
        return ""

    def _dispatch(self) -> None:
        for job in self._running:  # A paused job holds memory, so it goes first.
            if job.is_paused and not self._obstacle(job.call, set(), []):
                job.resume()
        # Only the first in line for each session matters, which keeps this linear.
        firsts = [job for job in self._running if job.sessions]
        taken = {name for job in firsts for name in job.sessions}
        started: list[Job] = []
        told: list[Job] = []
        for job in self._waiting:
            turns = set() if job.is_part else job.sessions
            reason = self._obstacle(job.call, turns, firsts, needs_slot=job.needs_slot)
            if job.sessions - taken:
                firsts.append(job)
                taken |= job.sessions
            if not reason:
                self._running.append(job)
                started.append(job)
            elif reason != job.waits_for:
                # In a long queue, each start would otherwise make an event for every job.
                if len(told) < _MAX_TOLD or not job.waits_for:
                    told.append(job)
                job.waits_for = reason
        for job in started:
            self._tasks.start(self._see_through(job, self._waiting.pop(job)))
        for job in started:
            job.start()
        for job in told:
            job.emit(CallWaiting(id=job.id, reason=job.waits_for))

    async def _see_through(self, job: Job, work: Work) -> None:
        try:
            await work()
        except Failure as failure:
            job.answer(Result(error=failure.error))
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


def _for_a_slot(jobs: list[Job]) -> str:
    return f"a slot for a job, as {_named(jobs)} running"


def _named(jobs: list[Job]) -> str:
    ids = first_few((job.id for job in jobs), 4)
    return f"{ids} {'is' if len(jobs) == 1 else 'are'}"
