"""Know a value by its content. Its text won't do: every graph on five vertices prints alike.

A fingerprint is the same in another process, so it leaves out addresses, the order of sets, and
caches. Where a value can't be looked into, its class and its text stand for it.
"""

from __future__ import annotations

import builtins
import contextlib
import hashlib
import importlib.util
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ...protocol.sweeping import without_incidentals
from .. import origins
from ..evaluation.names import with_inner
from . import bytecode

_LOOK_UP_ANY_NAME = {"eval", "exec", "globals", "sage_eval"}
_OF_EVERY_CLASS = ("__dict__", "__weakref__", "__doc__", "__firstlineno__", "__slotnames__")
_SCRIPTS = (".sage", ".py")


class Fingerprints:
    """One look at some values. It remembers each object, so they must not change meanwhile."""

    atoms: frozenset[type] = frozenset({int, float, complex, bool, str, type(None), range})

    def __init__(self, *, is_strict: bool = False) -> None:
        """`is_strict` is for two looks within one process, where order counts and no text will do."""
        self.is_strict = is_strict
        self.named: dict[str, Any] = {}
        self._is_naming = False
        self._known: dict[int, tuple[object, str]] = {}

    def resolved(self, value: object) -> Any:
        return value

    def is_predefined(self, name: str, value: object) -> bool:
        return False

    def settings(self) -> dict[str, object]:
        """What any function may depend on without naming it."""
        return {}

    def of(self, value: Any) -> str:
        if type(value) in self.atoms:
            return f"{type(value).__name__} {value!r}"
        if known := self._known.get(id(value)):
            return known[1]
        self._known[id(value)] = value, "itself"
        try:
            parts = list(self.parts(self.resolved(value)))
        except Exception:
            if self.is_strict:
                raise
            parts = [type(value).__name__]
            with contextlib.suppress(Exception):  # Its class will have to do.
                parts.append(without_incidentals(repr(value)).decode())
        self._known[id(value)] = value, _digest("\0".join(parts))
        return self._known[id(value)][1]

    def mark(self, value: object) -> int:
        return int(_digest(self.of(value))[:15], 16)

    def definitions(self, function: object) -> dict[str, str]:
        """Return a digest for the function, and for each of the caller's things that it uses."""
        self._is_naming, self.named = True, {"the function": function, **self.settings()}
        digests: dict[str, str] = {}
        while names := [name for name in self.named if name not in digests]:
            for name in names:
                digests[name] = _digest(self.of(self.named[name]))[:16]
        return digests

    def parts(self, value: Any) -> Iterable[str]:
        kind = type(value)
        if kind in (list, tuple):
            kinds = set(map(type, value))
            if len(kinds) == 1 and kinds <= self.atoms:
                return kinds.pop().__name__, repr(value)
            return kind.__name__, *map(self.of, value)
        if isinstance(value, (set, frozenset)):
            return kind.__name__, *self.in_any_order(value)
        if kind is dict:
            return "dict", *self.in_any_order(value.items())
        if kind in (bytes, bytearray):
            return [hashlib.blake2b(value).hexdigest()]
        if kind is FunctionType and origins.is_callers(value):
            code = self._code(value.__code__, value.__globals__)
            return *code, self.of(bytecode.held_by(value)), self.of(vars(value))
        if isinstance(value, ModuleType):
            own = self._names_in(vars(value)) if origins.is_callers(value) else ()
            return value.__name__, *(self._global(name, vars(value)) for name in own)
        if isinstance(value, type) and origins.is_callers(sys.modules.get(value.__module__)):
            members = {k: v for k, v in vars(value).items() if k not in _OF_EVERY_CLASS}
            return value.__qualname__, self.of(value.__bases__), self.of(members)
        if isinstance(value, property):
            return [self.of(value.fget)]
        if isinstance(value, (staticmethod, classmethod)):
            return [self.of(value.__func__)]
        if origins.is_callers(inner := getattr(value, "__dict__", {}).get("__wrapped__")):
            return kind.__name__, self.of(inner)
        if kind is FunctionType and "<locals>" in value.__qualname__:
            return value.__qualname__, self.of(bytecode.held_by(value))
        if kind is FunctionType or isinstance(value, type):
            return value.__module__ or "", value.__qualname__
        return self.pickled_parts(value, with_state=True)

    def pickled_parts(self, value: Any, *, with_state: bool) -> list[str]:
        """Pickle's own bytes won't do, as they have sets in any order, and caches."""
        recipe = value.__reduce_ex__(2)
        if isinstance(recipe, str):
            return [recipe]
        make, arguments, state, items, pairs = (*recipe, None, None, None)[:5]
        parts = [getattr(make, "__name__", ""), self.of(arguments)]
        if with_state:
            parts += map(self.of, (_without_caches(state), list(items or ()), list(pairs or ())))
        return parts

    def in_any_order(self, values: Iterable[object]) -> list[str]:
        parts = list(map(self.of, values))
        return parts if self.is_strict else sorted(parts)

    def _code(self, code: CodeType, names: dict[str, Any]) -> Iterator[str]:
        steps = bytecode.steps_of(code)
        yield repr((code.co_argcount, code.co_kwonlyargcount, code.co_varnames[: code.co_argcount]))
        for place, (operation, argument, is_named, _) in enumerate(steps):
            yield operation
            if is_named and argument.startswith(bytecode.WATCHERS):
                continue  # Watchers are numbered through a session.
            if place and steps[place - 1].argument == bytecode.WATCHERS[0]:
                continue
            if isinstance(argument, CodeType):
                yield from self._code(argument, names)
            elif operation in ("LOAD_GLOBAL", "LOAD_NAME"):
                yield self._global(argument, names, bytecode.attributes_after(steps, place))
                if argument in _LOOK_UP_ANY_NAME:
                    yield from (self._global(name, names) for name in self._names_in(names))
            else:
                yield self.of(argument)
                if operation == "IMPORT_NAME":
                    package = names.get("__package__") if steps[place - 2].argument else ""
                    yield from self._files(_imported_files(package or argument, set()))
                elif isinstance(argument, str) and argument.endswith(_SCRIPTS):
                    yield from self._files(filter(os.path.isfile, [argument]))

    def _names_in(self, names: dict[str, Any]) -> list[str]:
        own = (name for name, value in names.items() if not self.is_predefined(name, value))
        return sorted(name for name in own if not name.startswith("__") and name.strip("_"))

    def _global(self, name: str, names: dict[str, Any], attributes: Iterable[str] = ()) -> str:
        value = names.get(name, vars(builtins).get(name))
        if name not in names or self.is_predefined(name, value):
            return name
        if isinstance(value, str) and value.startswith(os.path.join(tempfile.gettempdir(), "")):
            return name  # Each run has a temporary folder of its own.
        if isinstance(value, ModuleType) and origins.is_callers(value):
            attributes = iter(attributes)
            if (attribute := next(attributes, "")) in vars(value):
                return self._global(attribute, vars(value), attributes)
        if name.startswith("__") and name.endswith("__"):  # One of the code's literals.
            return self.of(value)
        if names.get("__name__", "__main__") != "__main__":
            name = f"{name} in {os.path.basename(names.get('__file__') or names['__name__'])}"
        return self._refer(name, value)

    def _files(self, paths: Iterable[str]) -> Iterator[str]:
        for path in paths:
            lines = Path(path).read_bytes().splitlines()
            name = f"the file {os.path.basename(path)}"
            yield self._refer(name, lines) if name not in self.named else self.of(lines)

    def _refer(self, name: str, value: object) -> str:
        if self._is_naming and self.named.setdefault(name, value) is value:
            return name
        return self.of(value)


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=16).hexdigest()


def _without_caches(state: object) -> object:
    if type(state) is tuple:
        return tuple(map(_without_caches, state))
    if type(state) is not dict:
        return state
    return {
        key: value
        for key, value in state.items()
        if "_cache" not in str(key) and not type(value).__name__.startswith("CachedMethod")
    }


def _imported_files(module: str, seen: set[str]) -> Iterator[str]:
    """Yield the caller's files that an import may run, without running any."""
    top = module.partition(".")[0]
    if not top or top in seen:
        return
    seen.add(top)
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return
    folders = list(spec.submodule_search_locations or ()) if spec else []
    if not spec or not origins.is_callers_file(top, folders[0] if folders else spec.origin):
        return
    paths = sorted(str(path) for folder in folders for path in Path(folder).rglob("*.py"))
    for path in paths if folders else [str(spec.origin)]:
        yield path
        with contextlib.suppress(
            SyntaxError, ValueError
        ):  # It is compiled, or the import will fail.
            for code in with_inner(compile(Path(path).read_bytes(), path, "exec")):
                for step in bytecode.steps_of(code):
                    if step.operation == "IMPORT_NAME":
                        yield from _imported_files(step.argument, seen)
