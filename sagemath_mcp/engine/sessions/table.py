"""The table of named sessions."""

import asyncio
import contextlib
import time

from ...events import Events, SessionsChanged, SessionView
from ...results import Failure, SessionSummary, invalid
from ...settings import Settings, variable_of
from ..calls.limits import memory_bytes
from ..job import Job
from ..sage.template import Template
from ..scheduler import Scheduler
from ..tasks import Tasks
from .session import Session, State, Step


class Sessions:
    def __init__(
        self,
        template: Template,
        scheduler: Scheduler,
        tasks: Tasks,
        settings: Settings,
        events: Events,
    ) -> None:
        self._template, self._scheduler, self._tasks = template, scheduler, tasks
        self._settings, self._events = settings, events
        self._by_name: dict[str, Session] = {}
        self._closing: dict[Session, asyncio.Task[None]] = {}
        self.find = self._by_name.get
        scheduler.on_finished = self._forget_if_empty

    def all(self) -> list[Session]:
        return list(self._by_name.values())

    def get(self, name: str) -> Session:
        if name not in self._by_name:
            raise invalid(f"There is no session {name!r}. {self._describe_open()}")
        return self._by_name[name]

    def admit(self, name: str, cwd: str) -> Session:
        """Return the session for a call, which begins it if it is new."""
        session = self.find(name)
        if session is None:
            if len(self._by_name) >= self._settings.max_sessions:
                raise Failure(
                    "busy",
                    f"No more than {self._settings.max_sessions} sessions may be open "
                    f"({variable_of('max_sessions')}). {self._describe_open()}",
                    hint="Use one of them, or close one with sage_session.",
                )
            session = self._by_name[name] = Session(name, cwd, self._template, self._settings)
            self._announce()
        elif session.life.state is State.CLOSING:
            raise Failure("busy", f"Session {name!r} is closing. Send the call again.")
        elif cwd and cwd != session.cwd:
            began = repr(session.cwd) if session.cwd else "a temporary folder"
            raise invalid(
                f"Session {name!r} began in {began}, and keeps that folder.",
                "Leave cwd out, or use another session.",
            )
        return session

    async def close(self, session: Session) -> None:
        async def close() -> None:
            await self._scheduler.cancel_all(
                self._jobs(session), f"Session {session.name!r} was closed."
            )
            await session.close()
            del self._by_name[session.name], self._closing[session]
            self._announce()

        if session.life.take(Step.CLOSE):
            self._closing[session] = self._tasks.start(close())
        if closing := self._closing.get(session):
            await asyncio.shield(closing)

    async def summary(self, session: Session) -> SessionSummary:
        memory = 0
        if workspace := session.workspace:
            with contextlib.suppress(OSError):  # Out of descriptors.
                memory = await memory_bytes(workspace, workspace.descendants())
        now, is_busy = time.monotonic(), bool(self._jobs(session))
        return SessionSummary(
            name=session.name,
            state="lost" if session.life.state is State.LOST else "busy" if is_busy else "idle",
            age_seconds=round(now - session.created_at, 1),
            idle_seconds=0 if is_busy else round(now - session.used_at, 1),
            calls=session.calls,
            memory_mb=round(memory / 2**20, 1),
            cwd=session.cwd or None,
        )

    def _jobs(self, session: Session) -> list[Job]:
        return [job for job in self._scheduler.jobs if job.call.session == session.name]

    def _describe_open(self) -> str:
        return f"Open sessions: {', '.join(map(repr, self._by_name)) or 'none'}."

    def _forget_if_empty(self, job: Job) -> None:
        session = self.find(job.call.session)
        if session and session.life.state is State.EMPTY and not self._jobs(session):
            del self._by_name[session.name]
            self._announce()

    def _announce(self) -> None:
        self._events.emit(
            SessionsChanged(
                sessions=tuple(SessionView(name=each.name, cwd=each.cwd) for each in self.all())
            )
        )
