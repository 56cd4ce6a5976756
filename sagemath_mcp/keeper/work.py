"""One sender's kept work: which keeper has what a request is for, and what to say if that has gone."""

import contextlib
import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

from ..api.client import Handle, Sender
from ..api.events import Events, Subscriber
from ..remote.connection import Connection
from ..values import requests
from ..values.request import Request, Target
from ..values.results import (
    Failure,
    JobList,
    Listing,
    Outcome,
    Result,
    SessionList,
    SessionState,
    invalid,
)
from ..values.settings import Settings, variable_of
from . import records, remains
from .keepers import Absence, Keepers
from .records import Record

Place = tuple[Record, Connection]


class KeptWork:
    def __init__(self, settings: Settings, sender: Sender) -> None:
        self.keepers = Keepers(settings, sender)
        self.events: Events | None = None  # Of the requests that are sent, once somebody listens.
        self._settings, self._home = settings, settings.home
        self._used: dict[str, Record] = {}  # The kept sessions that we know to hold state.

    def may_include(self, target: Target) -> bool:
        """Nearly always it doesn't, and then the request has paid for one look into a folder."""
        is_named = target.keep or target.job.startswith(records.ID_PREFIX)
        return bool(is_named or self._used or records.ids(self._home))

    async def has_session(self, name: str) -> bool:
        return any(each.is_running() for each in await self.keepers.holders_of(name))

    async def locate(self, request: Request[Outcome]) -> Place | Outcome | None:
        """Return the keeper for a request, or the answer if that has gone, or None if it isn't kept."""
        target = request.target
        if target.job.startswith(records.ID_PREFIX):
            return await self._locate_job(target.job)
        if target.session and (place := await self._locate_session(target.session, request)):
            return place
        return await self.keepers.own() if target.keep else None

    async def _locate_job(self, job_id: str) -> Place | Outcome | None:
        keeper_id = job_id.partition("-")[0]
        record = next((each for each in self.keepers.allowed() if each.id == keeper_id), None)
        is_foreign = record is not None and record.is_of_another_release()
        keeper = await self.keepers.reach(record) if record and not is_foreign else Absence.ENDED
        if record and isinstance(keeper, Connection):
            return record, keeper
        if result := await remains.finished_job(job_id, self._settings):
            return result
        if record and is_foreign:
            raise remains.of_another_release(record)
        if record and keeper is Absence.ELSEWHERE:
            raise invalid(
                f"Job {job_id!r} is kept on the host {record.host_name}. Ask for it there."
            )
        if record and isinstance(keeper, Absence):
            raise remains.loss(record, keeper, f"job {job_id!r}")
        return None

    async def _locate_session(self, name: str, request: Request[Outcome]) -> Place | Outcome | None:
        used, is_export = self._used.get(name), isinstance(request, requests.ExportSession)
        holders = await self.keepers.holders_of(name)
        holders.sort(key=lambda record: not used or record.id != used.id)
        gone: list[tuple[Record, Absence]] = []
        if used and not records.read(self._home, used.id):
            gone.append((used, Absence.ENDED))
        for record in (each for each in holders if not each.is_of_another_release()):
            keeper = await self.keepers.reach(record)
            if isinstance(keeper, Connection):
                if not (gone and used):  # Whoever knew the lost state must hear of that first.
                    return record, keeper
            elif keeper is not Absence.ELSEWHERE:
                if name not in record.mourned or is_export or (used and used.id == record.id):
                    gone.append((record, keeper))
        foreign = [each for each in self.keepers.of_other_releases() if name in each.sessions]
        if isinstance(request, requests.ExportSession) and (foreign or gone):
            return await remains.export(
                foreign[0] if foreign else gone[-1][0], request, self._settings
            )
        if gone:
            return self._answer_for_lost(request, *gone[0])
        if foreign:
            raise remains.of_another_release(foreign[0], name)
        self._used.pop(name, None)  # Someone else has closed it.
        return None

    def _answer_for_lost(
        self, request: Request[Outcome], record: Record, absence: Absence
    ) -> Outcome:
        """As with any lost session, nothing runs under its name until a caller has been told."""
        name = request.target.session
        error = remains.lost_session(record, absence, name).error
        if not isinstance(request, requests.Execute | requests.CloseSession):
            return request.failed(error)
        self._used.pop(name, None)
        if latest := records.read(self._home, record.id):
            latest.mourned.append(name)
            latest.try_to_save(self._home)
        if isinstance(request, requests.CloseSession):
            return SessionList()
        return Result(error=error, session=SessionState(name=name, state="lost"))

    async def send(
        self, place: Place, request: Request[Outcome], on_event: Subscriber | None
    ) -> tuple[Record, Handle[Any]]:
        record, keeper = place
        follower = (
            functools.partial(self.events.emit, also_to=on_event) if self.events else on_event
        )
        handle = await keeper.submit(
            request.with_timeout(self._settings, keeper.settings), follower
        )
        is_unheard = not handle.id and keeper.has_died
        if is_unheard and not records.read(self._home, record.id):  # It was just leaving.
            if isinstance(again := await self.locate(request), tuple):
                return await self.send(again, request, on_event)
        return record, handle.then(functools.partial(self._after, place, request))

    async def _after(self, place: Place, request: Request[Outcome], outcome: Outcome) -> Outcome:
        (record, keeper), target = place, request.target
        if keeper.has_died and outcome.error == keeper.loss.error:
            absence = await self._absence(record)
            if absence and target.session:
                return self._answer_for_lost(request, record, absence)
            if absence:
                return request.failed(remains.loss(record, absence, "the work that it had").error)
        elif isinstance(request, requests.CloseSession):
            self._used.pop(target.session, None)
        elif isinstance(outcome, Result) and outcome.session and target.session:
            self._used[target.session] = record
        elif outcome.ok and target.new_session:
            self._used[target.new_session] = record
        return outcome

    async def _absence(self, record: Record) -> Absence | None:
        try:
            keeper = await self.keepers.reach(record)
        except Failure:  # Then only our connection has ended, as the outcome says.
            return None
        return keeper if isinstance(keeper, Absence) else None

    async def tell_of_namesakes(self, result: Outcome) -> Outcome:
        """Whoever logs in to another of a cluster's hosts expects to find the session there too."""
        if not (isinstance(result, Result) and result.session and result.session.state == "new"):
            return result
        notes = [
            f"The host {record.host_name} keeps a session of this name, which can be used only there."
            for record in self.keepers.allowed()
            if result.session.name in record.sessions
            and record.is_elsewhere()
            and not record.is_running()
        ]
        notes += [
            f"A keeper has another session of this name, which the guard keeps from this client: "
            f"its code may {excess}. A client with its settings reaches it, as does one with "
            f"{variable_of('sandbox')}=off."
            for record, excess in self.keepers.forbidden()
            if result.session.name in record.sessions and record.is_running()
        ]
        return dataclasses.replace(result, notes=(*result.notes, *notes))

    async def rows(self, question: Request[Listing], but_not: Record | None) -> list[Any]:
        """Return the sessions or the jobs of the keepers."""
        rows: list[Any] = []
        for record in self.keepers.allowed():
            if not but_not or record.id != but_not.id:
                rows += await self._rows_of(record, question)
        return rows

    async def _rows_of(self, record: Record, question: Request[Listing]) -> Sequence[Any]:
        state = "unreachable"
        # Its record still tells what it has, and the state says the rest.
        with contextlib.suppress(Failure):
            keeper = await self.keepers.reach(record)
            if keeper in (Absence.ENDED, Absence.ELSEWHERE):
                return []
            if not isinstance(keeper, Connection):
                state = "lost"
            elif (answer := await keeper.ask(question)).ok:
                return answer.rows
        rows_of = remains.jobs_of if question.outcome is JobList else remains.sessions_of
        return rows_of(record, state)
