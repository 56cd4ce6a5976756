"""`_`, `__`, `___`, `In` and `Out`, as at Sage's prompt."""

from __future__ import annotations

import builtins
from typing import Any

_KEPT = 50  # Each value that is kept counts against a session's memory.


class Outputs:
    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._latest: list[object] = []
        self._inherited: object = None  # What `_` was when the call began.
        self._inputs = [""]
        self._values: dict[int, object] = {}
        self.number = 0
        vars(builtins).update(In=self._inputs, Out=self._values)

    def begin_call(self, code: str) -> None:
        self.number = len(self._inputs)
        self._inputs.append(code)
        self._inherited = self._namespace.get("_")

    def note(self, value: object, *, is_shown: bool) -> None:
        """Take a value from within a call, where `_` may be the code's own variable."""
        current = self._namespace.get("_")
        is_ours = "_" not in self._namespace or any(current is x for x in self._latest[:1])
        if value is not None and (is_ours or (is_shown and current is self._inherited)):
            self._shift(value)

    def keep(self, value: object) -> None:
        """Take the value of a whole call, or of a transcript's numbered entry."""
        self._shift(value)
        self._values[self.number] = self._namespace[f"_{self.number}"] = value
        if len(self._values) > _KEPT:
            oldest = next(iter(self._values))
            if self._namespace.get(f"_{oldest}") is self._values.pop(oldest):
                del self._namespace[f"_{oldest}"]

    def _shift(self, value: object) -> None:
        self._latest = [value, *self._latest[:2]]
        self._namespace.update(zip(("_", "__", "___"), self._latest))
