"""A life whose every transition is a row of a table."""

import enum
from collections.abc import Mapping
from typing import Generic, TypeVar

_State = TypeVar("_State", bound=enum.Enum)
_Step = TypeVar("_Step", bound=enum.Enum)


class IllegalStep(RuntimeError):
    pass


class Machine(Generic[_State, _Step]):
    def __init__(self, state: _State, table: Mapping[tuple[_State, _Step], _State]) -> None:
        self.state, self._table = state, table

    def take(self, step: _Step) -> None:
        if not self.attempt(step):
            raise IllegalStep(f"{step.name} is not possible in the state {self.state.name}")

    def attempt(self, step: _Step) -> bool:
        """Take a step that may have lost a race, and say whether it had a row."""
        following = self._table.get((self.state, step))
        self.state = following or self.state
        return following is not None
