"""A quick look at what variables hold, to be compared with a later one. It runs no user's code.

A *holder* is an object that may change, or may lead to one that does. It is known by its id, so two
names for one list are one holder, and a look keeps none alive. A holder that is too large, or that
keeps its state where Python can't see it, is *opaque*: whatever uses it may have changed it.
"""

from __future__ import annotations

import collections
import functools
import operator
import sys
import types
from gc import get_referents
from typing import Any

from ..origins import is_callers
from .names import Names, with_inner

# Room is counted in plain values. Each variable gets half of what its look has left, or the least.
ROOM, _LEAST_ROOM = 20_000, 1000
_COST_OF_OTHERS = 25
_CONTAINERS = (list, tuple, dict, set, frozenset, collections.deque)
# The collector knows of all that these hold.
_TRANSPARENT = {
    *_CONTAINERS,
    *(object, property, staticmethod, classmethod, collections.defaultdict, functools.partial),
    *(types.CellType, types.MethodType, types.BuiltinMethodType, types.MappingProxyType),
}
_FIXED = (types.GetSetDescriptorType, types.MemberDescriptorType, type(...))
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8


def _is_written_in_python(kind: type) -> bool:
    has_native_constructor = type(vars(kind).get("__new__")) is types.BuiltinFunctionType
    flags = kind.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE)
    return flags == _HEAP_TYPE and not has_native_constructor


class Look:
    plain: frozenset[type] = frozenset({int, float, complex, bool, str, bytes, range, type(None)})
    transparent = frozenset(_TRANSPARENT)

    def __init__(self, namespace: dict[str, Any], room: int) -> None:
        self.opaque: set[int] = set()
        self.functions: dict[int, Names] = {}  # The holders that are the caller's functions.
        self.room = self._room_in_all = room
        self._namespace = namespace
        self._parts: dict[int, tuple[list[object], list[int]]] = {}  # Fixed values, and holders.

    @staticmethod
    def settings() -> dict[str, object]:
        return {}

    def is_fixed(self, value: Any) -> bool:
        kind = type(value)
        if issubclass(kind, type):
            return bool(vars(value).get("__module__") != "__main__")
        if issubclass(kind, types.ModuleType):
            return (
                kind is not types.ModuleType
                or vars(value) is self._namespace
                or not is_callers(value)
            )
        return kind in self.plain or issubclass(kind, _FIXED)

    def parts_of(self, value: Any) -> list[Any] | None:
        """Return all that it holds, or None if it is opaque."""
        kind = type(value)
        if kind is types.FunctionType:
            if value.__globals__ is self._namespace:
                self.functions[id(value)] = Names(*with_inner(value.__code__))
            defaults = [*(value.__defaults__ or ()), value.__kwdefaults__]
            home = sys.modules.get(value.__globals__.get("__name__"))
            return [*defaults, *(value.__closure__ or ()), *vars(value).values(), home]
        if kind is types.ModuleType:
            return [item for name, item in vars(value).items() if not name.startswith("__")]
        if issubclass(kind, type):
            return [*vars(value).values(), *value.__bases__]
        if any(issubclass(kind, base) and base.__len__(value) > self.room for base in _CONTAINERS):
            return None
        if all(base in self.transparent or _is_written_in_python(base) for base in kind.__mro__):
            keys = dict.keys(value) if issubclass(kind, dict) else ()
            return [*keys, *get_referents(value)]
        if callable(value):  # A library's function, or its wrapper for one of the caller's.
            return [part for part in get_referents(value) if callable(part)]
        return None

    def holders_in(self, value: object) -> set[int]:
        """Take the value in, and return the holders that it leads to."""
        self.room = share = max(self._room_in_all // 2, _LEAST_ROOM)
        self._take_in(value)
        self._room_in_all -= share - self.room
        found: set[int] = set()
        new = {id(value)} & self._parts.keys()
        while new:
            found |= new
            new = {inner for holder in new for inner in self._parts[holder][1]} - found
        return found

    def _take_in(self, value: object) -> None:
        pending = [] if self.is_fixed(value) else [value]
        while pending:
            holder = pending.pop()
            if id(holder) in self._parts:
                continue
            parts = self.parts_of(holder) if self.room > 0 else None
            is_plain = set(map(type, parts or ())) <= self.plain
            cost = _COST_OF_OTHERS + len(parts or ()) * (1 if is_plain else _COST_OF_OTHERS)
            if parts is None or cost > self.room:
                self.opaque.add(id(holder))
                parts, cost = [], _COST_OF_OTHERS
            self.room -= cost
            inner = [] if is_plain else [part for part in parts if not self.is_fixed(part)]
            if ids := list(map(id, inner)):  # A holder's id keeps its place among the values.
                places = set(ids)
                parts = [id(part) if id(part) in places else part for part in parts]
            self._parts[id(holder)] = parts, ids
            pending += inner

    def changed_by(self, later: Look) -> set[int]:
        """Return the holders that are not as they were, or that the later look didn't meet."""
        return {
            holder
            for holder, (parts, _) in self._parts.items()
            if holder not in later._parts or not self._are_same(parts, later._parts[holder][0])
        }

    def _are_same(self, old: list[object], new: list[object]) -> bool:
        def is_same(a: object, b: object) -> bool:
            return a is b or (type(a) is type(b) and type(a) in self.plain and a == b)

        is_identical = all(map(operator.is_, old, new))
        return len(old) == len(new) and (is_identical or all(map(is_same, old, new)))
