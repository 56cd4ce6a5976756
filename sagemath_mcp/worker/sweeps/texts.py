"""Write a value as text from which it can be had again. Many objects print only a summary."""

from __future__ import annotations

import enum
import re
import sys
from typing import Any

from .fingerprints import Fingerprints

_BRACKETS: dict[type, str] = {
    list: "[{}]",
    tuple: "({})",
    set: "{{{}}}",
    frozenset: "frozenset({{{}}})",
}
_LEFT_OUT = re.compile(r" at 0x|\.\.\.|^<[\w\s].*>$", re.DOTALL)


class Unwritable(Exception):
    """Its text is a row's error."""


class Writer:
    atoms = Fingerprints.atoms | {bytes}

    def __init__(self, max_chars: int) -> None:
        self._max_chars = max_chars

    def text_of(self, value: object) -> str:
        text = value if isinstance(value, str) else self.write(value)
        if len(text) > self._max_chars:  # A number that was cut short would be a wrong one.
            raise self._too_long(f"{len(text):,}")
        return text

    def write(self, value: Any) -> str:
        kind = type(value)
        if kind in self.atoms or isinstance(value, (type, enum.Enum)):
            return repr(value)
        if kind is dict:
            self.make_room(len(value))
            pairs = (f"{self.write(key)}: {self.write(item)}" for key, item in value.items())
            return f"{{{', '.join(pairs)}}}"
        if kind in _BRACKETS:
            self.make_room(len(value))
            if set(map(type, value)) <= self.atoms:
                return repr(value)
            comma = "," if kind is tuple and len(value) == 1 else ""
            return _BRACKETS[kind].format(", ".join(map(self.write, value)) + comma)
        if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.ndarray):
            self.make_room(value.size)
            in_full = {"threshold": sys.maxsize, "linewidth": sys.maxsize, "floatmode": "unique"}
            with numpy.printoptions(**in_full, legacy=False, formatter={"object": self.write}):
                return repr(value)
        text = repr(value)
        return self.in_full(value, text) if self.is_summary(value, text) else text

    def is_summary(self, value: object, text: str) -> bool:
        return bool(_LEFT_OUT.search(text))

    def in_full(self, value: Any, summary: str) -> str:
        for kind in (dict, *_BRACKETS):
            if isinstance(value, kind):
                return self.write(kind(value))
        raise Unwritable(
            f"ValueError: The result holds a {type(value).__name__} that prints only as a summary "
            f"({' '.join(summary.split())[:100]}), so its value would be lost. Return what you "
            "need of it as numbers, lists or text."
        )

    def make_room(self, count: int) -> None:
        """Refuse what has too many parts before its text is made."""
        if count > self._max_chars:
            raise self._too_long(f"over {count:,}")

    def _too_long(self, size: str) -> Unwritable:
        return Unwritable(
            f"LimitError: The result has {size} characters; at most {self._max_chars:,} are "
            "allowed (SAGEMATH_MCP_MAX_RESULT_CHARS)."
        )
