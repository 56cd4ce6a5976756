"""Show that an item left its fork as it found it, so that the next may run there too.

Nothing can list all that code may change, so this goes the other way: the function's code is read,
and may name only what is known to touch nothing but its arguments. The values that it could change
that way are compared after each item. Whatever is unknown is NotShown, and costs only time: the next
item gets a new fork.
"""

from __future__ import annotations

import builtins
import fractions
import functools
import time
from collections.abc import Callable, Iterable
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from .. import origins
from ..evaluation.names import with_inner
from . import bytecode
from .bytecode import Step
from .fingerprints import Fingerprints

_FORK_SECONDS = 0.004  # A longer look saves nothing.
_CONTAINERS = (list, set, dict)
_BUILTINS = (
    "abs all any bin bool callable chr complex dict divmod enumerate filter float format frozenset "
    "hash hex int isinstance iter len list map max min next oct ord pow print range repr reversed "
    "round set slice sorted str sum tuple type zip"
)
_CHANGING_METHODS = frozenset(
    "add append clear difference_update discard extend insert intersection_update pop popitem "
    "remove reverse setdefault sort symmetric_difference_update update".split()
)
_NEW_CONTAINERS = ("BUILD_LIST", "BUILD_SET", "BUILD_MAP", "BUILD_CONST_KEY_MAP", "LIST_EXTEND")
_HARMLESS = (functools.reduce, time.sleep, time.process_time, time.perf_counter)
_LRU_CACHE = type(functools.lru_cache(abs))


class NotShown(Exception):
    pass


def public_names(*classes: type) -> frozenset[str]:
    return frozenset(name for kind in classes for name in dir(kind) if not name.startswith("_"))


class Reach:
    """All that some code can get at. `add` raises NotShown if that is more than is known."""

    fingerprints = Fingerprints
    plain_attributes = public_names(
        int, float, complex, str, tuple, fractions.Fraction, *_CONTAINERS
    )

    def __init__(self) -> None:
        self.containers: list[object] = []
        self.mutables: list[object] = []  # Any of their methods may change them.
        self.undoings: list[Callable[[], object]] = []  # These put the caller's caches back.
        self.changes_containers = False  # Other than those that it has just made.
        self.may_get_cached_containers = False  # From a library, where nothing watches them.
        self._seen: dict[int, object] = {}

    def add(self, value: Any) -> None:
        kind = type(value)
        if kind in self.fingerprints.atoms or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if kind in (tuple, frozenset, *_CONTAINERS):
            if kind in _CONTAINERS:
                self.containers.append(value)
            self.add_all(value)
            self.add_all(value.values() if kind is dict else ())
        elif kind is FunctionType and origins.is_callers(value):
            for code in with_inner(value.__code__):
                self._read(code, value)
            self.add_all([*bytecode.held_by(value), *vars(value).values()])
        elif kind is functools.partial:
            self.add_all([value.func, value.args, value.keywords])
        elif kind is _LRU_CACHE and not value.cache_info().currsize:
            self.undoings.append(value.cache_clear)
            self.add(value.__wrapped__)
        elif kind in (MethodType, BuiltinFunctionType) and _is_bound(value):
            self.add_attribute(value.__name__)
            self.changes_containers |= value.__name__ in _CHANGING_METHODS
            self.add(value.__self__)
        else:
            self.add_other(value)

    def add_all(self, values: Iterable[object]) -> None:
        if not set(map(type, values)) <= self.fingerprints.atoms:
            for value in values:
                self.add(value)

    def add_other(self, value: Any) -> None:
        if isinstance(value, (bytes, fractions.Fraction, type(...))) or value is fractions.Fraction:
            return
        module, name = getattr(value, "__module__", ""), getattr(value, "__name__", "")
        if module == "builtins" and isinstance(value, type) and issubclass(value, BaseException):
            return
        if module == "builtins" and name in _BUILTINS.split() and value is vars(builtins)[name]:
            return
        if module in ("math", "cmath", "itertools") and callable(value):
            return
        if not any(value is known for known in _HARMLESS):
            raise NotShown

    def add_attribute(self, name: str) -> None:
        if name not in self.plain_attributes:
            raise NotShown

    def is_collection(self, value: object) -> bool:
        """Its members are judged one by one."""
        return isinstance(value, ModuleType)

    def _read(self, code: CodeType, function: FunctionType) -> None:
        steps = bytecode.steps_of(code)
        own, judged = _own_locals(code, steps), -1
        for place, step in enumerate(steps):
            self.changes_containers |= _may_change_a_container(steps, place, own)
            if step.operation in ("STORE_DEREF", "DELETE_DEREF"):
                if step.argument in function.__code__.co_freevars:
                    raise NotShown
            elif not step.is_named or place <= judged:
                continue
            elif step.operation == "LOAD_ATTR":
                self.add_attribute(step.argument)
            elif step.operation != "LOAD_GLOBAL":  # It stores, deletes or imports.
                raise NotShown
            elif not step.argument.startswith(bytecode.WATCHERS):
                value = function.__globals__.get(step.argument, vars(builtins).get(step.argument))
                judged = place
                for name in bytecode.attributes_after(steps, place):
                    if not self.is_collection(value):
                        break
                    value, judged = getattr(value, name), judged + 1
                self.add(value)


def _is_bound(method: Any) -> bool:
    return method.__self__ is not None and not isinstance(method.__self__, ModuleType)


def _is_in_place(step: Step) -> bool:
    """Of the operators that a list, a set or a dict has."""
    return (
        step.operation == "BINARY_OP"
        and step.argument[-1] == "="
        and step.argument[0] not in "/%<>"
    )


def _own_locals(code: CodeType, steps: list[Step]) -> set[str]:
    """Return the variables that only ever hold a literal, or a container that the code has made."""
    stars = bin(code.co_flags & 0b1100).count("1")
    own = set(code.co_varnames[code.co_argcount + code.co_kwonlyargcount + stars :])
    for before, step in zip(steps, steps[1:]):
        if step.operation == "STORE_FAST":
            is_literal = before.operation in ("LOAD_CONST", "LOAD_SMALL_INT") or (
                before.operation == "LOAD_GLOBAL" and before.argument.startswith("__Integer[")
            )
            is_new = is_literal or before.operation in _NEW_CONTAINERS or _is_in_place(before)
            if step.is_joined or not is_new:
                own.discard(step.argument)
    return own


def _may_change_a_container(steps: list[Step], place: int, own: set[str]) -> bool:
    step = steps[place]
    if _is_in_place(step):
        after = steps[place + 1]
        return after.operation != "STORE_FAST" or after.argument not in own
    if step.operation == "LOAD_ATTR" and step.argument in _CHANGING_METHODS:
        before = steps[place - 1]
        return step.is_joined or before.operation != "LOAD_FAST" or before.argument not in own
    return step.operation in ("STORE_SUBSCR", "DELETE_SUBSCR", "STORE_SLICE")


class Watch:
    """Made before any item has run. Each item then lies between `begin` and `is_unchanged`."""

    def __init__(self, function: object, reach: type[Reach]) -> None:
        self._new_reach, self._shared = reach, reach()
        self._own: list[object] | None = None  # What is watched of the input.
        self._watched = self._admit(self._shared, function)
        self._settings, self._before = reach.fingerprints().settings(), self._look(self._watched)

    def begin(self, item: object) -> None:
        self._own, self._own_before = [], ""
        if self._before is not None and type(item) not in self._new_reach.fingerprints.atoms:
            # It may share a part with a later input.
            self._own = self._admit(self._new_reach(), item)
            self._own_before = self._look(self._own) or ""
            if self._own and not self._own_before:
                self._own = None

    def is_unchanged(self) -> bool:
        if self._before is None or self._own is None:
            return False
        for undo in self._shared.undoings:
            undo()
        return (
            self._look(self._watched) == self._before
            and self._look(self._own) == self._own_before
            and self._new_reach.fingerprints().settings() == self._settings
        )

    def _admit(self, reach: Reach, value: object) -> list[object] | None:
        """Return what is to be watched, or None if watching won't do."""
        shared = self._shared
        try:
            reach.add(value)
        except Exception:  # NotShown; or it is nested too deeply, or lacks an attribute.
            return None
        if reach is not shared and (reach.undoings or reach.changes_containers):
            return None
        if not shared.changes_containers:
            return reach.mutables
        return None if reach.may_get_cached_containers else reach.mutables + reach.containers

    def _look(self, values: list[object] | None) -> str | None:
        if not values:
            return None if values is None else ""
        began = time.thread_time()
        try:
            seen = self._new_reach.fingerprints(is_strict=True).of(values)
        except Exception:  # It is nested too deeply.
            return None
        return seen if time.thread_time() - began < _FORK_SECONDS else None
