"""The keeper: an Executor without a front end, whose work outlives the clients that send it."""

import asyncio
import contextlib
import dataclasses
import fcntl
import json
import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from ..api.client import Handle
from ..api.events import CallDetached, CallFinished, CallQueued, Event, SessionsChanged, Subscriber
from ..engine.core import Engine
from ..engine.idleness import Idleness
from ..engine.job import Sender
from ..engine.process.process import wait_for
from ..executor import EngineDesk, Executor
from ..remote import address, records, starting, wire
from ..remote.peer import Desk
from ..values.requests import Execute, Request, T
from ..values.results import Failure, JobList, Outcome, Result, SessionList
from ..values.settings import Settings

_ROUND_SECONDS = 2
_FLUSH_SECONDS = 1
_NOT_STORED = (
    "The latest kept work is not on disk ({}). It is stored as soon as it can be; until then it is "
    "lost if the keeper ends."
)


class _KeeperDesk(EngineDesk):
    def __init__(
        self,
        engine: Engine,
        idleness: Idleness,
        sender: Sender,
        store: Callable[[], Awaitable[str]],
    ) -> None:
        super().__init__(engine, idleness, sender)
        self._store = store

    async def submit(self, request: Request[T], on_event: Subscriber | None) -> Handle[T]:
        return (await super().submit(request, on_event)).then(self._finish)

    async def _finish(self, outcome: Outcome) -> Outcome:
        # Whatever step a caller has seen must be in the export, however soon the keeper dies.
        if isinstance(outcome, SessionList) or (isinstance(outcome, Result) and outcome.session):
            if problem := await self._store():
                notes = (*(outcome.notes or ()), _NOT_STORED.format(problem))
                outcome = dataclasses.replace(outcome, notes=notes)
        return _marked_as_kept(outcome)


def _marked_as_kept(outcome: Outcome) -> Outcome:
    if isinstance(outcome, SessionList):
        sessions = tuple(dataclasses.replace(each, kept=True) for each in outcome.sessions)
        return dataclasses.replace(outcome, sessions=sessions)
    if isinstance(outcome, JobList):
        jobs = tuple(dataclasses.replace(each, kept=True) for each in outcome.jobs)
        return dataclasses.replace(outcome, jobs=jobs)
    return outcome


class Keeper(Executor):
    def __init__(self, settings: Settings, record: records.Record) -> None:
        self._record, self._home = record, settings.home
        self._is_on_record = False
        self._record_problem = ""  # Why its file is behind.
        self._ending = asyncio.Event()
        self._unfinished: dict[str, CallQueued] = {}
        super().__init__(settings, history=True, client="keeper")
        self._engine.events.subscribe(self._keep_record)

    def _new_id(self) -> str:
        return self._record.id

    def _open_desk(self, client: str, settings: Settings) -> Desk:
        sender = Sender(client, settings.max_queue_seconds)
        return _KeeperDesk(self._engine, self._idleness, sender, self._store)

    async def _store(self) -> str:
        """Return why the record or the history is behind, if one is."""
        if self._record_problem:
            self._save_record()
        if not self._history:
            return self._record_problem
        await asyncio.wait([asyncio.wrap_future(self._history.flush())], timeout=_FLUSH_SECONDS)
        return self._history.problem or self._record_problem

    def _save_record(self) -> None:
        if self._is_on_record:
            self._record_problem = self._record.try_to_save(self._home)

    def _on_orphan(self, handle: Handle[Any], request: Request[Outcome]) -> None:
        """Its work goes on. A call without a session becomes a job, or nobody could find it."""
        scheduler = self._engine.scheduler
        job = next((job for job in scheduler.jobs if job.id == handle.id), None)
        if job and job.locate and isinstance(request, Execute) and not request.session:
            with contextlib.suppress(Failure):  # No slot is free. Its result goes to the history.
                scheduler.detach(job, job.call.timeout_seconds)

    def _on_idle(self) -> None:
        self.end()

    def end(self) -> None:
        """A client whose request is not accepted then finds no record, and starts a new keeper."""
        self._is_on_record = False
        records.remove(self._home, self.id)
        self._publisher.stop_admitting()
        self._ending.set()

    def _keep_record(self, event: Event) -> None:
        record = self._record
        before = record.sessions, list(record.jobs)
        match event:
            case SessionsChanged(sessions=sessions):
                record.sessions = [each.name for each in sessions]
            case CallQueued():
                self._unfinished[event.id] = event
            case CallFinished(call=call):
                self._unfinished.pop(call.id, None)
                if record.jobs.pop(call.id, None) and self._history:
                    self._history.flush()
        if isinstance(event, CallDetached) or (isinstance(event, CallQueued) and event.background):
            job = self._unfinished[event.id]
            record.jobs[job.id] = records.Job(
                job.code[:200] if self.settings.history else "", job.session
            )
        if before != (record.sessions, list(record.jobs)):
            self._save_record()

    async def announce(self) -> None:
        if not self._publisher.path.exists():
            await self._publisher.listen()
        self._record.save(self._home)
        self._is_on_record = True

    async def live(self) -> None:
        while not self._ending.is_set():
            with contextlib.suppress(OSError):  # The disk may come back.
                await self._stay_reachable()
            await wait_for(self._ending, _ROUND_SECONDS)

    async def _stay_reachable(self) -> None:
        """Release 0.1 removes the sockets of other hosts, and people remove whole home folders."""
        try:
            self._home.stat()
        except FileNotFoundError:
            if not self._unfinished:
                self.end()
            return
        if not (self._publisher.path.exists() and records.path_of(self._home, self.id).exists()):
            address.private_folder(records.folder(self._home))
            await self.announce()
        elif self._record_problem:
            self._record.save(self._home)
            self._record_problem = ""


async def _keep(keeper_id: str, settings: Settings, profile: str, lock: int) -> None:
    record = records.Record(
        id=keeper_id,
        pid=os.getpid(),
        host=address.host_mark(),
        host_name=socket.gethostname(),
        started_at=time.time(),
        profile=profile,
        settings=wire.pack_settings(settings),
    )
    keeper = Keeper(settings, record)
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, keeper.end)
    async with keeper:
        await keeper.announce()
        with contextlib.suppress(OSError):  # This file system has no locks.
            fcntl.flock(lock, fcntl.LOCK_UN)
        os.close(lock)
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # The starter waits for stdout's end.
        await keeper.live()


def main(keeper_id: str, home: str, lock: str, orders: str) -> None:
    """`remote.starting` runs this."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    signal.signal(signal.SIGHUP, lambda *_: None)  # Not SIG_IGN, which Sage would inherit.
    os.set_inheritable(int(lock), False)
    given = json.loads(orders)
    settings = wire.unpack_settings(given, Path(home))
    try:
        asyncio.run(_keep(keeper_id, settings, starting.profile(given, settings), int(lock)))
    except OSError as error:
        sys.exit(str(error))
    records.forget(settings.home, keeper_id)
