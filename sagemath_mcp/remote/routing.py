"""Send each request to where its session or job is: this process's engine, or a keeper.

A request is routed by its fields alone: `keep`, a `session` (or a session's `name`), and a job's `id`.
A session of this process comes before a kept one of the same name. Listings cover both.
"""

import asyncio
import dataclasses
import functools
from collections.abc import Callable
from typing import Any, Protocol, Self

from msgspec import structs

from ..api import tools
from ..api.client import Client, Handle, failed
from ..api.events import Event, Events, Subscriber
from ..values import requests
from ..values.requests import Request, T, ToolCall, validate
from ..values.results import Failure, JobList, Outcome, Result, SessionList, SessionState, invalid
from ..values.settings import Settings, variable_of
from . import records, remains
from .connection import Connection
from .keepers import Absence, Keepers
from .peer import Desk
from .records import Record

_Place = tuple[Record, Connection]


class LocalDesk(Desk, Protocol):
    def has_session(self, name: str) -> bool: ...


def _text(request: Request[Outcome], field: str) -> str:
    value = _argument(request, field)
    return value if isinstance(value, str) else ""


def _argument(request: Request[Outcome], field: str) -> object:
    if isinstance(request, ToolCall):
        return request.arguments.get(field)
    return getattr(request, field, None)


def _session_of(request: Request[Outcome]) -> str:
    return _text(request, "session") or _text(request, "name") * (request.outcome is SessionList)


def _kept_job_of(request: Request[Outcome]) -> str:
    job_id = _text(request, "id")
    return job_id if job_id.startswith(records.ID_PREFIX) else ""


class Router(Client):
    """Without a `local` desk, as in a shell's command, it serves only what is kept."""

    def __init__(
        self,
        settings: Settings,
        client: str,
        find_sage: Callable[[Settings], str],
        local: LocalDesk | None = None,
    ) -> None:
        self.settings, self._local = settings, local
        self._keepers = Keepers(settings, client, find_sage)
        self._events: Events | None = None
        self._used: dict[str, Record] = {}  # The kept sessions that we know to hold state.
        self._in_order = asyncio.Lock()  # A session's calls arrive as they were sent.

    def subscribe(self, subscriber: Subscriber, *, stacks: bool = False) -> None:
        """Pass on the events of the requests that went through here to a keeper."""
        self._events = self._events or Events()
        self._events.subscribe(subscriber)
        if stacks:
            self._keepers.look()

    def rename(self, client: str) -> None:
        self._keepers.rename(client)
        if self._local:
            self._local.rename(client)

    def leave(self) -> None:
        self._keepers.leave()

    async def close(self) -> None:
        await self._keepers.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def submit(self, request: Request[T], on_event: Subscriber | None = None) -> Handle[T]:
        if self._local and not self._may_be_kept(request):
            return await self._local.submit(request, on_event)
        try:
            typed = (
                tools.resolve(request, self.settings) if isinstance(request, ToolCall) else request
            )
        except Failure:
            return await self._submit_locally(request, on_event)  # It is refused there.
        try:
            record, handle = await self._route(request, typed, on_event)
        except Failure as failure:
            return Handle.refused(failed(typed, failure))
        if isinstance(typed, requests.Execute) and typed.session:
            return handle.then(self._tell_of_namesakes)
        if typed.outcome in (SessionList, JobList):
            return handle.then(functools.partial(self._complete_listing, record))
        return handle

    def _may_be_kept(self, request: Request[Outcome]) -> bool:
        """Nearly always it can't be, and then the request has paid for one look into a folder."""
        is_named = _argument(request, "keep") or _kept_job_of(request)
        return bool(
            is_named or self._used or self._in_order.locked() or records.ids(self.settings.home)
        )

    async def _submit_locally(self, request: Request[T], on_event: Subscriber | None) -> Handle[T]:
        if self._local:
            return await self._local.submit(request, on_event)
        return Handle.refused(failed(request, invalid("The keeper has no such session or job.")))

    async def _route(
        self, request: Request[Outcome], typed: Request[Outcome], on_event: Subscriber | None
    ) -> tuple[Record | None, Handle[Any]]:
        name, keeps = _session_of(typed), _argument(typed, "keep") is True
        await self._check_new_name(_text(typed, "to"))
        if self._local and name and self._local.has_session(name):
            if keeps:
                raise invalid(
                    f"Session {name!r} began without keep, and can't be moved to the keeper.",
                    "Use another name, or close it first.",
                )
        elif name or keeps or _kept_job_of(typed):
            async with self._in_order:
                place = await self._locate(typed)
                if isinstance(place, Outcome):
                    return None, Handle.refused(place)
                if place:
                    return await self._send(place, request, typed, on_event)
                return None, await self._submit_locally(request, on_event)
        return None, await self._submit_locally(request, on_event)

    async def _check_new_name(self, name: str) -> None:
        """One name must not come to mean two sessions."""
        is_taken = name and (
            (self._local and self._local.has_session(name))
            or any(each.is_running() for each in await self._keepers.holders_of(name))
        )
        if is_taken:
            raise invalid(f"There is already a session {name!r}.", "Use another name.")

    async def _locate(self, request: Request[Outcome]) -> _Place | Outcome | None:
        """Return the keeper for a request, or the answer if that has gone, or None for here."""
        if job_id := _kept_job_of(request):
            return await self._locate_job(job_id)
        if (name := _session_of(request)) and (place := await self._locate_session(name, request)):
            return place
        if _argument(request, "keep") is not True:
            return None
        validate(request, self.settings)  # A bad request starts no keeper.
        return await self._keepers.own()

    async def _locate_job(self, job_id: str) -> _Place | Outcome | None:
        keeper_id = job_id.partition("-")[0]
        record = next((each for each in self._keepers.allowed() if each.id == keeper_id), None)
        keeper = await self._keepers.reach(record) if record else Absence.ENDED
        if record and isinstance(keeper, Connection):
            return record, keeper
        if result := await remains.finished_job(job_id, self.settings):
            return result
        if record and keeper is Absence.ELSEWHERE:
            raise invalid(
                f"Job {job_id!r} is kept on the host {record.host_name}. Ask for it there."
            )
        if record and isinstance(keeper, Absence):
            raise remains.loss(record, keeper, f"job {job_id!r}")
        return None

    async def _locate_session(
        self, name: str, request: Request[Outcome]
    ) -> _Place | Outcome | None:
        used, is_export = self._used.get(name), isinstance(request, requests.ExportSession)
        holders = await self._keepers.holders_of(name)
        holders.sort(key=lambda record: not used or record.id != used.id)
        gone: list[tuple[Record, Absence]] = []
        if used and not records.read(self.settings.home, used.id):
            gone.append((used, Absence.ENDED))
        for record in holders:
            keeper = await self._keepers.reach(record)
            if isinstance(keeper, Connection):
                if not (gone and used):  # Whoever knew the lost state must hear of that first.
                    return record, keeper
            elif keeper is not Absence.ELSEWHERE:
                if name not in record.mourned or is_export or (used and used.id == record.id):
                    gone.append((record, keeper))
        if gone and isinstance(request, requests.ExportSession):
            return await remains.export(
                gone[-1][0], validate(request, self.settings), self.settings
            )
        if gone:
            return await self._answer_for_lost(name, request, *gone[0])
        self._used.pop(name, None)  # Someone else has closed it.
        return None

    async def _answer_for_lost(
        self, name: str, request: Request[Outcome], record: Record, absence: Absence
    ) -> Outcome:
        """As with any lost session, nothing runs under its name until a caller has been told."""
        error = remains.lost_session(record, absence, name).error
        if isinstance(request, requests.Execute | requests.CloseSession):
            self._used.pop(name, None)
            if latest := records.read(self.settings.home, record.id):
                latest.mourned.append(name)
                latest.try_to_save(self.settings.home)
        if isinstance(request, requests.CloseSession):
            return await self.list_sessions()
        if isinstance(request, requests.Execute):
            return Result(error=error, session=SessionState(name=name, state="lost"))
        return request.outcome(error=error)

    async def _send(
        self,
        place: _Place,
        request: Request[Outcome],
        typed: Request[Outcome],
        on_event: Subscriber | None,
    ) -> tuple[Record, Handle[Any]]:
        record, keeper = place
        checked = validate(typed, self.settings)  # It must pass our checks as well as the keeper's.
        if not hasattr(typed, "timeout_seconds"):
            checked = request  # Only as a tool's call does a query get its row in the history.
        elif typed.timeout_seconds is None:
            both = (checked, validate(typed, keeper.settings))
            seconds = min(structs.asdict(each)["timeout_seconds"] for each in both)
            checked = structs.replace(checked, timeout_seconds=seconds)
        follower = functools.partial(self._relay, on_event) if on_event or self._events else None
        handle = await keeper.submit(checked, follower)
        is_unheard = not handle.id and keeper.has_died
        if is_unheard and not records.read(self.settings.home, record.id):  # It was just leaving.
            if isinstance(again := await self._locate(typed), tuple):
                return await self._send(again, request, typed, on_event)
        return record, handle.then(functools.partial(self._after, place, typed))

    def _relay(self, on_event: Subscriber | None, event: Event) -> None:
        (self._events or Events()).emit(event, on_event)

    async def _after(self, place: _Place, request: Request[Outcome], outcome: Outcome) -> Outcome:
        (record, keeper), name = place, _session_of(request)
        if keeper.has_died and outcome.error == keeper.loss.error:
            absence = await self._absence(record)
            if absence and name:
                return await self._answer_for_lost(name, request, record, absence)
            if absence:
                return failed(request, remains.loss(record, absence, "the work that it had"))
        elif isinstance(request, requests.CloseSession):
            self._used.pop(name, None)
        elif getattr(outcome, "session", None):
            self._used[name] = record
        elif outcome.ok and (copy := _text(request, "to")):
            self._used[copy] = record
        return outcome

    async def _tell_of_namesakes(self, result: Outcome) -> Outcome:
        """Whoever logs in to another of a cluster's hosts expects to find the session there too."""
        if not (isinstance(result, Result) and result.session and result.session.state == "new"):
            return result
        notes = [
            f"The host {record.host_name} keeps a session of this name, which can be used only there."
            for record in self._keepers.allowed()
            if result.session.name in record.sessions
            and record.is_elsewhere()
            and not record.is_running()
        ]
        notes += [
            f"A keeper has another session of this name, which the guard keeps from this client: "
            f"its code may {excess}. A client with its settings reaches it, as does one with "
            f"{variable_of('sandbox')}=off."
            for record, excess in self._keepers.forbidden()
            if result.session.name in record.sessions and record.is_running()
        ]
        return dataclasses.replace(result, notes=(*result.notes, *notes))

    async def _absence(self, record: Record) -> Absence | None:
        try:
            keeper = await self._keepers.reach(record)
        except Failure:  # Then only our connection has ended, as the outcome says.
            return None
        return keeper if isinstance(keeper, Absence) else None

    async def _complete_listing(self, source: Record | None, outcome: Outcome) -> Outcome:
        """Add what the others hold to the listing that one Executor gave."""
        if not outcome.ok or not isinstance(outcome, SessionList | JobList):
            return outcome
        is_of_jobs = isinstance(outcome, JobList)
        field = "jobs" if is_of_jobs else "sessions"
        question: Request[Outcome] = requests.ListJobs() if is_of_jobs else requests.ListSessions()
        rows = list(getattr(outcome, field))
        if source and self._local:
            rows[:0] = getattr(await (await self._local.submit(question, None)).outcome(), field)
        for record in self._keepers.allowed():
            if not source or record.id != source.id:
                rows += await self._rows(record, question, field)
        changes: dict[str, Any] = {field: tuple(rows)}
        return dataclasses.replace(outcome, **changes)

    async def _rows(self, record: Record, question: Request[Outcome], field: str) -> list[Any]:
        state = "unreachable"
        try:
            keeper = await self._keepers.reach(record)
            if keeper in (Absence.ENDED, Absence.ELSEWHERE):
                return []
            if not isinstance(keeper, Connection):
                state = "lost"
            elif (answer := await keeper.ask(question)).ok:
                return list(getattr(answer, field))
        except Failure:
            pass  # Its record still tells what it has, and the state says the rest.
        return (remains.jobs_of if field == "jobs" else remains.sessions_of)(record, state)
