"""Undo and fork. Each takes its turn among a session's calls, but needs no worker slot."""

import functools
from collections.abc import Callable

from ...api.events import JournalMark
from ...values.requests import ForkSession, Undo
from ...values.results import Result, SessionList, invalid
from ..job import Job
from ..scheduler import Work
from . import notices
from .session import Session
from .table import Sessions

_SHOWN_CHARS = 60


def admit(
    job_for: Callable[[], Job], request: Undo | ForkSession, sessions: Sessions
) -> tuple[Job, Work]:
    session = sessions.get(request.name)
    if isinstance(request, Undo):
        job = job_for()
        work = functools.partial(_undo, job, session, request.steps, sessions)
    else:
        if sessions.find(request.to):
            raise invalid(
                f"Session {request.to!r} exists already.", "Close it, or use another name."
            )
        copy = sessions.admit(request.to, session.cwd)
        job = job_for()
        job.sessions.add(copy.name)
        work = functools.partial(_fork, job, session, copy, sessions)
    job.needs_slot = False
    return job, work


async def _undo(job: Job, session: Session, count: int, sessions: Sessions) -> None:
    try:
        async with job.stoppable():
            undone, notes = await session.undo(count)
    finally:
        session.rest()
    session.log.changed_by(job.sender)
    calls = ", ".join(f"{step.id} ({_start_of(step.code)})" for step in reversed(undone))
    notes = [notices.UNDONE.format(calls), *notes, *session.log.news_for(job.sender)]
    _answer(job, notes, session.log.mark(job.id), sessions)


async def _fork(job: Job, session: Session, copy: Session, sessions: Sessions) -> None:
    try:
        async with job.stoppable():
            notes = await copy.become_copy_of(session)
    finally:
        session.rest()
    notes = [notices.FORKED.format(copy.name, session.name), *notes]
    notes += copy.log.news_for(job.sender)
    _answer(job, notes, copy.log.mark(job.id), sessions)


def _answer(job: Job, notes: list[str], mark: JournalMark, sessions: Sessions) -> None:
    """The sessions are listed without their variables, which would take a fork of each."""
    listed = tuple(sessions.summary(each, but=job) for each in sessions.all())
    outcome = SessionList(sessions=listed, notes=tuple(notes))
    job.answer(Result(notes=tuple(notes)), outcome=outcome, journal=mark)


def _start_of(code: str) -> str:
    text = " ".join(code[:1000].split())
    return repr(text if len(text) <= _SHOWN_CHARS else text[:_SHOWN_CHARS] + "...")
