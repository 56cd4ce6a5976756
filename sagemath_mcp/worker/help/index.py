"""Build the full-text index of the installed Sage's documentation.

It reads the source files, as importing them all would take minutes.
"""

from __future__ import annotations

import contextlib
import inspect
import os
import re
import sqlite3
from collections.abc import Iterator
from typing import Any

import sage

from .inspection import unwrapped

_DEFINITION = re.compile(
    r'(?m)^( *)(?:cdef +class|class|def|cpdef(?: +[\w.]+(?= +\w))*) +(\w+) *(\((?:[^"]|"(?!"")){0,1200}?\))?'
    r'[^:\n()]*: *(?:#.*)?\n(?:\s*[ru]?"""((?s:.*?))""")?'
)
_SKIPPED_PACKAGES = ("tests", "doctest", "ext_data", "cli", "features")
_CATALOGS = (
    "graphs digraphs groups groups.permutation groups.matrix groups.misc groups.presentation codes "
    "designs polytopes posets matroids algebras manifolds crystals lie_algebras words matrix "
    "simplicial_complexes toric_varieties sloane stats"
)


def build(path: str, namespace: dict[str, Any]) -> None:
    public = _public_names(namespace)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA journal_mode = OFF")
        database.execute(
            "CREATE VIRTUAL TABLE entries USING fts5(words, owner, summary, body, name UNINDEXED, "
            "signature UNINDEXED, weight UNINDEXED, tokenize = 'porter unicode61')"
        )
        for module, text in _sources():
            rows = _entries(module, text, public)
            database.executemany("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", rows)


def _public_names(namespace: dict[str, Any]) -> dict[str, str]:
    """Map where a thing is defined to what the prompt calls it."""
    candidates = dict(namespace)
    for catalog in _CATALOGS.split():
        with contextlib.suppress(Exception):
            owner = eval(catalog, dict(namespace))
            candidates.update({f"{catalog}.{name}": getattr(owner, name) for name in dir(owner)})
    names: dict[str, str] = {}
    for name, lazy in candidates.items():
        with contextlib.suppress(Exception):
            value = unwrapped(lazy)
            if not hasattr(value, "__qualname__"):
                value = getattr(value, "f", None) or type(value)  # A cached function, or a factory.
                if not callable(unwrapped(lazy)) or value.__module__.startswith("sage.symbolic"):
                    continue
            place = f"{value.__module__}.{value.__qualname__}"
            if place not in names or name == value.__name__:
                names[place] = name
    return names


def _sources() -> Iterator[tuple[str, str]]:
    for root in dict.fromkeys(sage.__path__):
        for folder, subfolders, filenames in os.walk(root):
            subfolders[:] = [name for name in subfolders if name not in _SKIPPED_PACKAGES]
            for filename in filenames:
                stem, extension = os.path.splitext(os.path.join(folder, filename))
                if extension in (".py", ".pyx"):
                    module = "sage." + os.path.relpath(stem, root).replace(os.sep, ".")
                    with open(stem + extension, encoding="utf-8", errors="replace") as file:
                        yield module.removesuffix(".__init__"), file.read()


def _entries(module: str, text: str, public: dict[str, str]) -> Iterator[tuple[object, ...]]:
    scopes: list[tuple[int, str, bool]] = []  # The indent, name and "is a class" of each.
    for found in _DEFINITION.finditer(text):
        indent, name = len(found[1]), found[2]
        is_class = found[0].lstrip().startswith(("class", "cdef"))
        while scopes and scopes[-1][0] >= indent:
            scopes.pop()
        reachable = all(scope[2] for scope in scopes)
        owners = [scope[1] for scope in scopes]
        scopes.append((indent, name, is_class))
        if not reachable or name.startswith("_") or not found[4]:
            continue
        place = ".".join([module, *owners, name])
        prose = re.split(r"(?m)^\s*(?:EXAMPLES?|TESTS?):", inspect.cleandoc(found[4]))[0]
        summary, _, body = prose.strip().partition("\n\n")
        shown = public.get(place, place)
        parameters = "(...)" if is_class else " ".join((found[3] or "()").split())
        # Sage documents its central functions at length, and names them at the prompt.
        weight = (1.25 if place in public else 1) * (1 + min(len(found[4]), 8000) / 20000)
        yield (
            _words(shown.rpartition(".")[2] if place in public else name),
            _words(" ".join([module.removeprefix("sage."), *owners])),
            " ".join(summary.split())[:300],
            body[:1500],
            shown,
            re.sub(r"^\( ?self(, )?", "(", parameters)[:300],
            weight,
        )


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return spaced if spaced == name else f"{spaced} {name}"
