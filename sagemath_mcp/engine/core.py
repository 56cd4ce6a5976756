"""The engine behind the Executor: it accepts requests, and owns the parts that answer them."""

import asyncio
import itertools
import os
import time
from typing import Any

from .. import tools
from ..client import Handle
from ..events import CallFinished, CallQueued, Events, ExecutorChanged, Phases, Subscriber
from ..requests import Execute, Request, RunFunction, T, ToolCall, validate
from ..results import Failure, Outcome, Result, encodable
from ..settings import CONFINEMENT_KEYS, LIMIT_KEYS, Settings
from .calls.call import Call
from .calls.hosts import FreshHost, Host
from .calls.images import ImageStore
from .job import Job, Sender
from .process import folders
from .queries import Queries
from .sage.template import Template
from .scheduler import Scheduler
from .sessions.table import Sessions
from .tasks import Tasks

_DESCRIBED = ("code", "timeout_seconds", "include_latex", "session", "cwd", "background")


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
        self._numbers = itertools.count(1)
        self._recorded = {key: getattr(settings, key) for key in LIMIT_KEYS + CONFINEMENT_KEYS}

    def open(self) -> None:
        self.template.open()
        self._tasks.start(asyncio.to_thread(folders.clear_abandoned))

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
        typed: Request[Any] = request
        try:
            if isinstance(request, ToolCall):
                typed = tools.resolve(request, self.settings)
            typed = validate(typed, self.settings)
            if isinstance(typed, Execute):
                return self._queue(typed, self._describe(call_id, sender, typed), on_event)
        except Failure as refusal:
            is_call = isinstance(typed, Execute) or getattr(typed, "name", "") == "sage_execute"
            outcome = (Result if is_call else typed.outcome)(error=refusal.error)
            if is_call:
                self._record_refusal(call_id, sender, typed, refusal)
            reply = asyncio.get_running_loop().create_future()
            reply.set_result(outcome)
            return Handle(call_id, reply, is_refused=True)
        return self._query(call_id, typed)

    def _describe(self, call_id: str, sender: Sender, request: Execute, **more: Any) -> CallQueued:
        fields = {name: getattr(request, name) for name in _DESCRIBED}
        if isinstance(request, RunFunction):
            fields.update(tool=request.function, code=request.spelled_out())
        return CallQueued(
            id=call_id,
            at=time.time(),
            client=sender.name,
            settings=self._recorded,
            **fields,
            **more,
        )

    def _record_refusal(
        self, call_id: str, sender: Sender, request: Request[Outcome], refusal: Failure
    ) -> None:
        code = getattr(request, "code", None) or getattr(request, "arguments", {}).get("code")
        start = Execute(encodable(code[:2000]) if isinstance(code, str) else "")
        call = self._describe(call_id, sender, start, is_refused=True)
        self.events.emit(
            CallFinished(call=call, result=Result(error=refusal.error), phases=Phases())
        )

    def _queue(
        self, request: Execute, call: CallQueued, on_event: Subscriber | None
    ) -> Handle[Any]:
        self.template.check_usable()
        self.scheduler.check_room(call)
        host: Host
        if request.session:
            host = self.sessions.admit(request.session, request.cwd)
        else:
            host = FreshHost(self.template, self._tasks, request.cwd)
        job = Job(call, self.events, on_event)
        self.scheduler.submit(job, Call(job, request, host, self.settings, self._images).run)

        def cancel(reason: str, is_abandoned: bool) -> None:
            job.is_abandoned |= is_abandoned
            self.scheduler.cancel(job.id, reason)

        return Handle(job.id, job.reply, cancel)

    def _query(self, call_id: str, request: Request[Outcome]) -> Handle[Any]:
        """Answer a request that runs none of the caller's code, and so needs no slot."""
        reply = asyncio.get_running_loop().create_future()

        def on_done(task: asyncio.Task[Outcome]) -> None:
            error = (
                Failure("cancelled", "It was cancelled.") if task.cancelled() else task.exception()
            )
            reply.set_result(
                request.outcome(error=Failure.of(error).error) if error else task.result()
            )

        task = self._tasks.start(self._queries.answer(request))
        task.add_done_callback(on_done)
        return Handle(call_id, reply, lambda reason, is_abandoned: task.cancel())

    async def close(self) -> None:
        self.template.stop_admitting()
        await self.scheduler.cancel_all(self.scheduler.jobs, "The Executor was shut down.")
        await asyncio.gather(*map(self.sessions.close, self.sessions.all()))
        self._queries.close()
        await self.template.close()
