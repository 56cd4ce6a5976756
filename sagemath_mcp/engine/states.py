"""A life whose every transition is a row of a table."""

import enum
from collections.abc import Mapping
from typing import Generic, TypeVar

_State = TypeVar("_State", bound=enum.Enum)
_Step = TypeVar("_Step", bound=enum.Enum)


class Machine(Generic[_State, _Step]):
    def __init__(self, state: _State, table: Mapping[tuple[_State, _Step], _State]) -> None:
        self.state, self._table = state, table

    def take(self, step: _Step) -> bool:
        """Say whether the step had a row. One that lost a race has none, and so has no effect."""
        following = self._table.get((self.state, step))
        self.state = following or self.state
        return following is not None
