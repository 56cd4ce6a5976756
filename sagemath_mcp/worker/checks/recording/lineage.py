"""Follow, by the names that statements read and bind, what is built on a doubtful branch.

Whether such a branch was a fault is decided later, in a process that is thrown away. So a session
remembers the branch itself, and hands it on with each answer that may depend on it.
"""

from __future__ import annotations

import dis
from types import CodeType

from ..records import Answer

_MOST = 3  # Branches that one name carries.
_BINDING = ("STORE_NAME", "STORE_GLOBAL", "DELETE_NAME", "DELETE_GLOBAL")


class Lineage:
    def __init__(self) -> None:
        self.current: tuple[Answer, ...] = ()  # What the running statement is built on.
        self._statement: CodeType | None = None
        self._of_values: dict[str, tuple[Answer, ...]] = {}
        self._of_assumptions: dict[str, tuple[Answer, ...]] = {}  # By the variable.

    def add(self, branch: Answer) -> None:
        self.current = (*self.current, branch)[:_MOST]

    def move_on(self, statement: CodeType | None) -> None:
        """The running statement has ended, and this one begins."""
        if self._statement and (self.current or self._of_values or self._of_assumptions):
            self._settle(self._statement)
        self._statement, self.current = statement, ()
        if statement and (self._of_values or self._of_assumptions):
            read = _read_by(statement)
            tables = [self._of_values] + ([] if "assume" in read else [self._of_assumptions])
            found = [x for table in tables for name in sorted(read) for x in table.get(name, ())]
            self.current = tuple({id(branch): branch for branch in found}.values())[:_MOST]

    def _settle(self, statement: CodeType) -> None:
        read = _read_by(statement)
        if read & {"forget", "reset"}:
            self._of_assumptions.clear()
        if "reset" in read:
            self._of_values.clear()
        if "assume" in read:
            for name in read:
                self._of_assumptions.pop(name, None)
            for branch in self.current:
                names = map(str, branch.arguments[0].variables())
                self._of_assumptions.update(dict.fromkeys(names, (branch,)))
        for step in dis.get_instructions(statement):
            if step.opname in _BINDING and self.current:
                self._of_values[step.argval] = self.current
            elif step.opname in _BINDING:
                self._of_values.pop(step.argval, None)


def _read_by(code: CodeType) -> set[str]:
    steps = dis.get_instructions(code)
    names = {step.argval for step in steps if step.opname in ("LOAD_NAME", "LOAD_GLOBAL")}
    return names.union(*(_read_by(inner) for inner in code.co_consts if type(inner) is CodeType))
