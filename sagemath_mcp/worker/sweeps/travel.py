"""Carry inputs and definitions to a cluster. Only Sage ever opens these pickles."""

from __future__ import annotations

import base64
import contextlib
import pickle
from types import ModuleType
from typing import Any

from .. import origins
from .fingerprints import Fingerprints


def pack(value: object) -> str:
    return base64.b64encode(pickle.dumps(value)).decode()


def unpack(text: str) -> Any:
    return pickle.loads(base64.b64decode(text))


def is_code(value: object) -> bool:
    """A pickle holds only the name of such a thing."""
    is_class = isinstance(value, type) and value.__module__ == "__main__"
    return is_class or origins.is_callers(value) or isinstance(value, ModuleType)


def pack_variables(named: dict[str, Any], namespace: dict[str, Any], room: int) -> dict[str, str]:
    """Return those that can travel, and that fit."""
    packed = {}
    for name, value in named.items():
        if name in namespace and not is_code(value) and not hasattr(value, "__wrapped__"):
            with contextlib.suppress(Exception):  # It only matters if the worker's differs.
                if (size := len(text := pack(value)) + 6 * len(name) + 10) < room:
                    packed[name], room = text, room - size
    return packed


def adopt(
    function: object,
    namespace: dict[str, Any],
    fingerprints: type[Fingerprints],
    expected: dict[str, str],
    variables: dict[str, str],
) -> list[str]:
    """Where a definition differs from the sender's, take that one. Return those that still differ.

    A seed can't make `setup` repeat itself if it reads the clock, or draws from the system.
    """
    found, adopted = fingerprints().definitions(function), set()
    for name, digest in expected.items():
        if found.get(name) != digest and name in variables:
            with contextlib.suppress(Exception):  # Then it still differs.
                namespace[name] = unpack(variables[name])
                adopted.add(name)
    if adopted:
        found = fingerprints().definitions(function)
    return [name for name in expected if found.get(name) != expected[name] and name not in adopted]
