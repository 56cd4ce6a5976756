"""The engine behind the Executor: it accepts requests, and owns the parts that answer them."""

import asyncio
import functools
import itertools
import os
import time
from collections.abc import Callable
from typing import Any

from ..api import tools
from ..api.client import Handle
from ..api.events import CallFinished, CallQueued, Events, ExecutorChanged, Phases, Subscriber
from ..values.requests import (
    Check,
    Execute,
    ForkSession,
    Map,
    Move,
    Request,
    T,
    ToolCall,
    Undo,
    validate,
)
from ..values.results import Failure, Outcome, Result, encodable
from ..values.settings import CONFINEMENT_KEYS, LIMIT_KEYS, Settings
from . import rows
from .calls.call import Call
from .calls.claim import ClaimCall, Judge
from .calls.hosts import FreshHost, Host
from .calls.images import ImageStore
from .job import Job, Sender
from .process import folders
from .queries import Queries
from .sage.template import Template
from .scheduler import Scheduler, Work
from .sessions import actions
from .sessions.table import Sessions
from .sweeps import admission
from .tasks import Tasks

_QUEUED = (Execute, Check, Map, Undo, ForkSession)


class Engine:
    def __init__(
        self,
        id: str,
        settings: Settings,
        refusal: str | None,
        client: str,
        *,
        history: bool,
        warm: bool,
    ) -> None:
        """With a `refusal`, every call gets it as a ConfigurationError."""
        self.id = id
        self.settings = settings
        self.owner = Sender(client)  # The front end in this process.
        self.events = Events()
        self._tasks = Tasks()
        self.template = Template(settings, refusal, self._tasks, self._announce, warm=warm)
        self.scheduler = Scheduler(settings, self._tasks)
        self.sessions = Sessions(self.template, self.scheduler, self._tasks, settings, self.events)
        self._queries = Queries(self.template, self.sessions, self.scheduler, self._tasks, settings)
        self._images = ImageStore(settings.home if history else None, lambda: self.template.folder)
        self._detach = functools.partial(self.scheduler.detach, may_pause=True)
        self._numbers = itertools.count(1)
        self._recorded = {key: getattr(settings, key) for key in LIMIT_KEYS + CONFINEMENT_KEYS}

    def open(self) -> None:
        self.sessions.make_room()
        self.template.open()
        self._tasks.start(asyncio.to_thread(folders.clear_abandoned))

    def let_sage_go(self) -> None:
        self._tasks.start(self.template.let_go())

    def name_owner(self, name: str) -> None:
        if (name := encodable(name[:80])) != self.owner.name:
            self.owner.name = name
            self._announce()

    def _announce(self) -> None:
        self.events.emit(
            ExecutorChanged(
                id=self.id,
                pid=os.getpid(),
                client=self.owner.name,
                workers=self.settings.workers,
                template=self.template.state.value,
                sage_version=self.template.version,
            )
        )

    def submit(self, request: Request[T], sender: Sender, on_event: Subscriber | None) -> Handle[T]:
        call_id = f"{self.id}-{next(self._numbers)}"
        describe = functools.partial(
            rows.describe, id=call_id, client=sender.name, settings=self._recorded
        )
        is_tool_call = isinstance(request, ToolCall)
        typed: Request[Any] = request
        try:
            if isinstance(request, ToolCall):
                typed = tools.resolve(request, self.settings)
            typed = validate(typed, self.settings)
            if isinstance(typed, _QUEUED):
                return self._queue(typed, describe(typed), sender, on_event)
        except Failure as refusal:
            is_call = isinstance(typed, ToolCall) and typed.name == "sage_execute"
            if is_tool_call or isinstance(typed, _QUEUED):
                self._record(describe(request, is_refused=True), Result(error=refusal.error))
            reply = asyncio.get_running_loop().create_future()
            reply.set_result((Result if is_call else typed.outcome)(error=refusal.error))
            return Handle(call_id, reply, is_refused=True)
        return self._query(call_id, typed, describe(typed) if is_tool_call else None)

    def _record(self, call: CallQueued, result: Result) -> None:
        """Tell of a request that never was in the queue."""
        phases = Phases(evaluation=result.elapsed_seconds)
        self.events.emit(CallFinished(call=call, result=result, phases=phases))

    def _queue(
        self, request: Request[Any], call: CallQueued, sender: Sender, on_event: Subscriber | None
    ) -> Handle[Any]:
        self.template.check_usable()
        self.scheduler.check_room(call)
        # A job announces itself, so it is made only when nothing can refuse it any more.
        new_job = functools.partial(Job, call, self.events, on_event, sender, request.outcome)
        if isinstance(request, Undo | ForkSession):
            job, work = actions.admit(new_job, request, self.sessions)
        elif isinstance(request, Map):
            parts = self.template, self.sessions, self.scheduler
            job, work = admission.admit(new_job, request, self.settings, *parts)
        elif isinstance(request, Check):
            job, work = self._admit_claim(new_job, request)
        else:
            assert isinstance(request, Execute)
            job, work = self._admit_call(new_job, request)
        self.scheduler.submit(job, work)

        def cancel(reason: str, is_abandoned: bool) -> None:
            job.is_abandoned |= is_abandoned
            self.scheduler.cancel(job.id, reason)

        return Handle(job.id, job.reply, cancel)

    def _admit_call(self, new_job: Callable[[], Job], request: Execute) -> tuple[Job, Work]:
        host: Host
        if request.session:
            is_move = isinstance(request, Move) and self.sessions.find(request.session)
            host = self.sessions.admit(request.session, "" if is_move else request.cwd)
        else:
            host = FreshHost(self.template, self._tasks, request.cwd)
        job = new_job()
        return job, Call(job, request, host, self.settings, self._images, self._detach).run

    def _admit_claim(self, new_job: Callable[[], Job], request: Check) -> tuple[Job, Work]:
        cwd = self.sessions.get(request.session).cwd if request.session else ""
        job = new_job()
        copy = functools.partial(self.sessions.copy_for, job) if request.session else None
        host = FreshHost(self.template, self._tasks, cwd, copy)
        judge = Judge(request.setup, include_latex=False, claim=request.claim, given=request.given)
        call = ClaimCall(job, judge, host, self.settings, self._images, self._detach)
        return job, call.run

    def _query(
        self, call_id: str, request: Request[Outcome], row: CallQueued | None
    ) -> Handle[Any]:
        """Answer a request that runs none of the caller's code, and so needs no slot."""
        reply = asyncio.get_running_loop().create_future()

        def on_done(task: asyncio.Task[Outcome]) -> None:
            error = (
                Failure("cancelled", "It was cancelled.") if task.cancelled() else task.exception()
            )
            outcome = request.outcome(error=Failure.of(error).error) if error else task.result()
            reply.set_result(outcome)
            if row:
                self._record(row, rows.as_result(outcome, time.time() - row.at))

        task = self._tasks.start(self._queries.answer(request))
        task.add_done_callback(on_done)
        return Handle(call_id, reply, lambda reason, is_abandoned: task.cancel())

    async def close(self) -> None:
        self.template.stop_admitting()
        await self.scheduler.cancel_all(self.scheduler.jobs, "The Executor was shut down.")
        await asyncio.gather(*map(self.sessions.close, self.sessions.all()))
        self._queries.close()
        await self.template.close()
