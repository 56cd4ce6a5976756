"""The keeper's process: an engine without a front end."""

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
from pathlib import Path
from typing import Any

from ..api.client import Handle, Sender
from ..api.events import CallDetached, CallFinished, CallQueued, Event, SessionsChanged, Subscriber
from ..engine.core import Engine
from ..engine.process.process import wait_for
from ..remote import address, wire
from ..router import Router
from ..values.request import Request, T
from ..values.requests import Execute
from ..values.results import Failure, Listing, Outcome, Result, SessionList
from ..values.settings import Settings, unchecked, values_of
from . import records, starting
from .life import Life, State

_ROUND_SECONDS = 2
_FLUSH_SECONDS = 1
_NOT_STORED = (
    "The latest kept work is not on disk ({}). It is stored as soon as it can be; until then it is "
    "lost if the keeper ends."
)


class Keeper:
    def __init__(self, settings: Settings, record: records.Record) -> None:
        self.settings, self.life = settings, Life(record, settings.home)
        self.engine: Engine = Engine(
            record.id,
            settings,
            Sender("keeper"),
            admit=lambda name, theirs: _Guest(self, Sender(name, theirs.max_queue_seconds)),
            history=True,
            warm=True,
            on_idle=self.end,
        )
        self.engine.events.subscribe(self._keep_record)

    def end(self) -> None:
        self.life.end()
        self.engine.listener.stop_admitting()

    def _keep_record(self, event: Event) -> None:
        record = self.life.record
        before = record.sessions, list(record.jobs)
        match event:
            case SessionsChanged(sessions=sessions):
                record.sessions = [each.name for each in sessions]
            case CallQueued(background=True):
                self._note_job(event)
            case CallDetached() if job := self.engine.scheduler.find(event.id):
                self._note_job(job.call)
            case CallFinished(call=call):
                if record.jobs.pop(call.id, None) and self.engine.history:
                    self.engine.history.flush()
        if before != (record.sessions, list(record.jobs)):
            self.life.save()

    def _note_job(self, call: CallQueued) -> None:
        code = call.code[:200] if self.settings.history else ""
        self.life.record.jobs[call.id] = records.Job(code, call.session)

    async def store(self) -> str:
        """Return why the history or the record is behind, if one is."""
        if self.life.state is State.BEHIND:
            self.life.save()
        if not (history := self.engine.history):
            return self.life.problem
        await asyncio.wait([asyncio.wrap_future(history.flush())], timeout=_FLUSH_SECONDS)
        return history.problem or self.life.problem

    async def run(self, lock: int) -> None:
        await self.engine.open()
        try:
            await self._mend_socket()
            if self.life.state is State.STARTING:  # Or a signal has come.
                self.life.begin()
            _release_starter(lock)
            while self.life.state is not State.ENDING:
                with contextlib.suppress(OSError):  # The disk may come back.
                    await self._stay_reachable()
                await wait_for(self.life.ending, _ROUND_SECONDS)
        finally:
            await self.engine.close()

    async def _mend_socket(self) -> None:
        if not self.engine.listener.path.exists():
            await self.engine.listener.listen()

    async def _stay_reachable(self) -> None:
        """People remove files, and whole home folders."""
        home = self.settings.home
        try:
            home.stat()
        except FileNotFoundError:
            if not self.engine.scheduler.jobs:
                self.end()
            return
        await self._mend_socket()
        if self.life.state is State.BEHIND or not records.path_of(home, self.engine.id).exists():
            address.private_folder(records.folder(home))
            self.life.save()


class _Guest(Router):
    """A client of the keeper, whose work is stored before it is answered, and outlives it."""

    def __init__(self, keeper: Keeper, sender: Sender) -> None:
        super().__init__(keeper.settings, sender, keeper.engine, uses_keepers=False)
        self._keeper = keeper

    async def submit(self, request: Request[T], on_event: Subscriber | None = None) -> Handle[T]:
        return (await super().submit(request, on_event)).then(self._finish)

    async def _finish(self, outcome: Outcome) -> Outcome:
        # Whatever step a caller has seen must be in the export, however soon the keeper dies.
        if isinstance(outcome, SessionList) or (isinstance(outcome, Result) and outcome.session):
            if problem := await self._keeper.store():
                notes = (*(outcome.notes or ()), _NOT_STORED.format(problem))
                outcome = dataclasses.replace(outcome, notes=notes)
        if isinstance(outcome, Listing):
            return outcome.with_rows(dataclasses.replace(row, kept=True) for row in outcome.rows)
        return outcome

    def disown(self, handle: Handle[Any], request: Request[Outcome]) -> None:
        """A call without a session becomes a job, or nobody could find it."""
        scheduler = self._keeper.engine.scheduler
        job = scheduler.find(handle.id)
        if job and job.locate and isinstance(request, Execute) and not request.session:
            with contextlib.suppress(Failure):  # No slot is free. Its result goes to the history.
                scheduler.detach(job, job.call.timeout_seconds)


def _release_starter(lock: int) -> None:
    with contextlib.suppress(OSError):  # This file system has no locks.
        fcntl.flock(lock, fcntl.LOCK_UN)
    os.close(lock)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # The starter waits for stdout's end.


async def _keep(keeper_id: str, settings: Settings, profile: str, lock: int) -> None:
    record = records.Record(
        protocol=wire.PROTOCOL,
        id=keeper_id,
        pid=os.getpid(),
        host=address.host_mark(),
        host_name=socket.gethostname(),
        started_at=time.time(),
        profile=profile,
        settings=values_of(settings),
    )
    keeper = Keeper(settings, record)
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, keeper.end)
    await keeper.run(lock)


def main(keeper_id: str, home: str, lock: str, orders: str) -> None:
    """`starting` runs this."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    signal.signal(signal.SIGHUP, lambda *_: None)  # Not SIG_IGN, which Sage would inherit.
    os.set_inheritable(int(lock), False)
    given = json.loads(orders)
    settings = unchecked(given, Path(home))
    try:
        asyncio.run(_keep(keeper_id, settings, starting.profile(given, settings), int(lock)))
    except OSError as error:
        sys.exit(str(error))
    records.forget(settings.home, keeper_id)
