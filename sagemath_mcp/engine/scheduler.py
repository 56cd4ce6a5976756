"""The queue: a free slot goes to the first job that can run."""

import logging
from collections.abc import Awaitable, Callable

from ..results import Failure, Result
from ..settings import Settings, variable_of
from .job import Job
from .request import Request
from .tasks import Tasks


class Scheduler:
    def __init__(
        self,
        settings: Settings,
        tasks: Tasks,
        run: Callable[[Job], Awaitable[None]],
        on_finished: Callable[[Job], None],
    ) -> None:
        self._settings, self._tasks = settings, tasks
        self._run, self._on_finished = run, on_finished
        self._waiting: dict[str, Job] = {}
        self._running: dict[str, Job] = {}

    @property
    def jobs(self) -> list[Job]:
        return [*self._running.values(), *self._waiting.values()]

    def check_room(self, request: Request) -> None:
        bound = self._settings.max_queue
        if len(self._waiting) < bound:
            return
        is_behind = any(job.request.session == request.session for job in self._waiting.values())
        if not self._can_run(request) or (request.session and is_behind):
            message = f"The queue is full: {bound} calls are waiting ({variable_of('max_queue')})."
            raise Failure("busy", message, hint="Send the call again when others have finished.")

    def submit(self, job: Job) -> None:
        self._waiting[job.id] = job
        self._dispatch()

    def cancel(self, job_id: str, reason: str) -> None:
        job = self._running.get(job_id) or self._waiting.get(job_id)
        if job is None:
            return
        failure = Failure("cancelled", reason)
        job.stop(failure)
        if self._waiting.pop(job_id, None):
            job.answer(Result(error=failure.error))
            self._on_finished(job)
            self._dispatch()

    def _can_run(self, request: Request) -> bool:
        running = [job.request for job in self._running.values()]
        slots = self._settings.workers
        # Background jobs leave a slot for quick calls.
        if request.background and sum(other.background for other in running) >= max(slots - 1, 1):
            return False
        session_is_busy = request.session and any(o.session == request.session for o in running)
        return len(running) < slots and not session_is_busy

    def _dispatch(self) -> None:
        held_back = set()  # A session's calls run in the order sent.
        started = []
        for job in self._waiting.values():
            if len(self._running) >= self._settings.workers:
                break
            if job.request.session not in held_back and self._can_run(job.request):
                self._running[job.id] = job
                started.append(job)
            elif job.request.session:
                held_back.add(job.request.session)
        for job in started:
            del self._waiting[job.id]
            job.start()
            self._tasks.start(self._see_through(job))

    async def _see_through(self, job: Job) -> None:
        try:
            await self._run(job)
        except Exception as error:
            logging.getLogger(__name__).exception("A call failed inside the Executor")
            job.answer(Result(error=Failure("crash", f"The Executor failed: {error!r}").error))
        finally:
            del self._running[job.id]
            self._on_finished(job)
            self._dispatch()
