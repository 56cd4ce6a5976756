"""The digest of a function that version 1 of NAME.sweep holds. It must never change."""

from __future__ import annotations

import contextlib
import hashlib
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ...protocol.sweeping import without_incidentals

_MAX_CHARS = 100_000


def first_digest(function: object, namespace: dict[str, Any]) -> str:
    digest = hashlib.sha256()
    seen: dict[int, object] = {}
    unvisited = [function]
    while unvisited:
        value = unvisited.pop()
        if id(value) in seen:
            continue
        seen[id(value)] = value
        with contextlib.suppress(Exception):  # What can't be looked into doesn't count.
            if parts := list(_parts(value, namespace)):
                unvisited += parts
            elif not isinstance(value, ModuleType) and (value is function or _is_data(value)):
                digest.update(without_incidentals(repr(value)[:_MAX_CHARS]) + b"\0")
    return digest.hexdigest()


def _parts(value: Any, namespace: dict[str, Any]) -> Iterator[object]:
    if isinstance(value, CodeType):
        yield [value.co_code, value.co_names]
        yield from (
            item if isinstance(item, CodeType) else [_ordered(item)] for item in value.co_consts
        )
        yield from (namespace[name] for name in value.co_names if name in namespace)
    elif isinstance(value, FunctionType) and value.__globals__ is namespace:
        yield from (value.__code__, *(value.__defaults__ or ()))
        yield from (cell.cell_contents for cell in value.__closure__ or ())
    elif isinstance(value, type) and value.__module__ == "__main__":
        yield from (item for item in vars(value).values() if isinstance(item, FunctionType))
    elif type(value).__name__ == "CachedFunction":
        yield value.f


def _ordered(constant: object) -> object:
    return sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant


def _is_data(value: object) -> bool:
    """Sage's own functions, files and the like have texts that say nothing, or differ between runs."""
    kinds = {kind.__name__ for kind in type(value).__mro__}
    if "LazyImport" in kinds or "Function" in kinds:
        return False
    return isinstance(value, (int, float, str, list, tuple, dict)) or "SageObject" in kinds
