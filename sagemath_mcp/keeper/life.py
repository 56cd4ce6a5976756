"""A keeper's states, and the record that follows them.

Clients find a keeper by its record, and take a record without a process for a death. So the record is
written once the socket listens, and removed before anything else ends: a client whose request is not
accepted then finds none, and starts a new keeper. While the disk is full the record falls behind, and
the keeper serves on.
"""

import asyncio
import enum
import logging
from pathlib import Path

from ..engine.states import Machine
from . import records

State = enum.Enum("State", "STARTING SERVING BEHIND ENDING")
Step = enum.Enum("Step", "SAVE FAIL_TO_SAVE END")

_TRANSITIONS = {
    (State.STARTING, Step.SAVE): State.SERVING,
    (State.SERVING, Step.SAVE): State.SERVING,
    (State.BEHIND, Step.SAVE): State.SERVING,
    (State.SERVING, Step.FAIL_TO_SAVE): State.BEHIND,
    (State.BEHIND, Step.FAIL_TO_SAVE): State.BEHIND,
    **{(state, Step.END): State.ENDING for state in State},  # A signal may come at any time.
}


class Life:
    def __init__(self, record: records.Record, home: Path) -> None:
        self.record, self._home = record, home
        self.problem = ""  # While it is BEHIND, why.
        self.ending = asyncio.Event()
        self._machine = Machine(State.STARTING, _TRANSITIONS)

    @property
    def state(self) -> State:
        return self._machine.state

    def begin(self) -> None:
        """Raise OSError if nobody could find this keeper."""
        self._machine.take(Step.SAVE)
        self.record.save(self._home)

    def save(self) -> None:
        """The record has changed, has been removed, or is behind."""
        if self.state in (State.SERVING, State.BEHIND):
            self.problem = self.record.try_to_save(self._home)
            if self.problem and self.state is State.SERVING:
                logging.getLogger(__name__).warning("The record can't be written: %s", self.problem)
            self._machine.take(Step.FAIL_TO_SAVE if self.problem else Step.SAVE)

    def end(self) -> None:
        self._machine.take(Step.END)
        records.remove(self._home, self.record.id)
        self.ending.set()
