"""The table of named sessions."""

import asyncio
import contextlib
import time

from ...results import Failure, SessionSummary, Variable
from ...settings import Settings, variable_of
from ..inspector import Inspector
from ..limits import memory_bytes
from ..process.channel import Garbage, list_of, required
from ..request import Request, invalid
from ..sage.template import Template
from ..tasks import Tasks
from .session import Session


class Sessions:
    def __init__(self, template: Template, tasks: Tasks, settings: Settings) -> None:
        self._template, self._tasks, self._settings = template, tasks, settings
        self.by_name: dict[str, Session] = {}

    def admit(self, request: Request) -> None:
        """Make sure that the request's session exists."""
        session = self.by_name.get(request.session)
        if session is None:
            if len(self.by_name) >= self._settings.max_sessions:
                raise Failure(
                    "busy",
                    f"No more than {self._settings.max_sessions} sessions may be open "
                    f"({variable_of('max_sessions')}). {self._describe_open()}",
                    hint="Use one of them, or close one with sage_session.",
                )
            self.by_name[request.session] = Session(
                request.session, request.cwd, self._template, self._tasks, self._settings
            )
        elif session.closing:
            raise Failure("busy", f"Session {session.name!r} is closing. Send the call again.")
        elif request.cwd and request.cwd != session.cwd:
            began = repr(session.cwd) if session.cwd else "a temporary folder"
            raise invalid(
                f"Session {session.name!r} began in {began}, and keeps that folder.",
                "Leave cwd out, or use another session.",
            )

    def get(self, name: str) -> Session:
        if name not in self.by_name:
            raise invalid(f"There is no session {name!r}. {self._describe_open()}")
        return self.by_name[name]

    def _describe_open(self) -> str:
        return f"Open sessions: {', '.join(map(repr, self.by_name)) or 'none'}."

    def forget_if_empty(self, name: str) -> None:
        session = self.by_name.get(name)
        if session and not (session.workspace or session.loss or session.closing):
            del self.by_name[name]

    async def summaries(self, inspector: Inspector, busy: set[str]) -> tuple[SessionSummary, ...]:
        listed = [_summary(s, inspector, s.name in busy) for s in self.by_name.values()]
        return tuple(await asyncio.gather(*listed))


async def _summary(session: Session, inspector: Inspector, is_busy: bool) -> SessionSummary:
    variables, count, memory = None, None, 0
    if workspace := session.workspace:
        with contextlib.suppress(Failure, Garbage, OSError):
            memory = await memory_bytes(workspace, workspace.descendants())
            answer = await inspector.ask("variables", "", session)
            count = required(answer, "count", int)
            variables = tuple(
                Variable(name=required(item, "name", str), type=required(item, "type", str))
                for item in list_of(answer, "variables", dict)
            )
    now = time.monotonic()
    return SessionSummary(
        name=session.name,
        state="lost" if session.loss else "busy" if is_busy else "idle",
        age_seconds=round(now - session.created_at, 1),
        idle_seconds=0 if is_busy else round(now - session.used_at, 1),
        calls=session.calls,
        memory_mb=round(memory / 2**20, 1),
        cwd=session.cwd or None,
        variables=variables,
        variable_count=count,
    )
