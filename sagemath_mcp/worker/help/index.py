"""Build the full-text index of the installed Sage's documentation."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import math
import os
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from . import libraries, sources
from .inspection import MODULES, unwrapped

_CATALOGS = (
    "graphs digraphs groups groups.permutation groups.matrix groups.misc groups.presentation codes "
    "codes.bounds designs polytopes posets matroids algebras manifolds crystals lie_algebras words "
    "matrix simplicial_complexes toric_varieties sloane stats"
)
_SCHEMA = """
    PRAGMA journal_mode = OFF;
    CREATE VIRTUAL TABLE texts USING fts5(
        name, owner, summary, body, examples, content = '', tokenize = 'porter unicode61'
    );
    CREATE TABLE entries(
        id INTEGER PRIMARY KEY, name, aliases, signature, summary, standing, kind, call, text
    );
    CREATE TABLE names(plain, name, entry, PRIMARY KEY(plain, name, entry)) WITHOUT ROWID;
"""
_MAX_KEPT_CHARS = 6000
_EXAMPLE_CODE = re.compile(r"(?m)^ *sage: (.*)")
_CALL = re.compile(r"\.?[A-Za-z]\w*(?=[(\[])")


def build(path: str, namespace: dict[str, Any]) -> None:
    os.nice(5)  # Calls come first.
    at_prompt = _prompt_names(namespace)
    modules = []
    uses: Counter[str] = Counter()  # How many modules' examples call each `name` and `.name`.
    for module, text in sources.modules():
        modules.append((module, sources.definitions(text)))
        uses.update(set(_CALL.findall("\n".join(_EXAMPLE_CODE.findall(text)))))
    heirs = _heirs([found for _, definitions in modules for found in definitions])
    rows = (row for module in modules for row in _rows(*module, at_prompt, uses, heirs))
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.executescript(_SCHEMA)
        for number, (entry, texts) in enumerate(itertools.chain(rows, _library_rows())):
            database.execute(
                f"INSERT INTO entries VALUES (?{', ?' * len(entry)})", (number, *entry)
            )
            database.executemany(
                "INSERT INTO names VALUES (?, ?, ?)",
                ((name.replace("_", "").lower(), name, number) for name in str(entry[1]).split()),
            )
            database.execute(
                "INSERT INTO texts(rowid, name, owner, summary, body, examples) "
                "VALUES (?, ?, ?, ?, ?, ?)",
                (number, *texts),
            )


def _prompt_names(namespace: dict[str, Any]) -> dict[str, list[str]]:
    """Map where a thing is defined to all that the prompt calls it."""
    candidates = dict(namespace)
    for catalog in _CATALOGS.split():
        with contextlib.suppress(Exception):  # Not every build has every catalog.
            owner = eval(catalog, dict(namespace))
            candidates.update({f"{catalog}.{name}": getattr(owner, name) for name in dir(owner)})
    names = defaultdict(list)
    for name, lazy in candidates.items():
        with contextlib.suppress(Exception):  # It needs a package that isn't installed.
            value = unwrapped(lazy)
            if inspect.ismodule(value):
                names[value.__name__].append(name)
            elif callable(value) and "._" not in f".{name}":
                if not hasattr(value, "__qualname__"):  # A cached function, a factory or a ring.
                    value = getattr(value, "f", None) or type(value)
                if value.__name__ != "Expression" or name == "Expression":
                    class_name = value.__qualname__.removesuffix("_with_category")
                    names[f"{value.__module__}.{class_name}"].append(name)
    return names


def _heirs(definitions: list[sources.Definition]) -> dict[str, list[str]]:
    """Map a class to its children and grandchildren: people ask for a method by those names too."""
    children = defaultdict(list)
    for definition in definitions:
        if definition.is_class:
            for base in re.findall(r"\w+(?=[,)])", definition.parameters):
                children[base].append(definition.path[-1])
    return {
        base: list(dict.fromkeys(names + [n for name in names for n in children.get(name, ())]))
        for base, names in children.items()
    }


def _rows(
    module: str,
    definitions: list[sources.Definition],
    at_prompt: dict[str, list[str]],
    uses: Counter[str],
    heirs: dict[str, list[str]],
) -> Iterator[tuple[tuple[object, ...], tuple[str, ...]]]:
    title = definitions[0].docstring.partition("\n")[0]
    members = Counter(definition.path[:-1] for definition in definitions)
    for definition in definitions:
        if not definition.docstring:
            continue
        place = ".".join([module, *definition.path])
        own_name, owners = place.rpartition(".")[2], definition.path[:-1]
        public = at_prompt.get(place, [])
        shown = max(public, key=lambda name: (name == own_name, uses[name]), default=place)
        names = [name.rpartition(".")[2] for name in [shown, *public, *definition.aliases]]
        names = list(dict.fromkeys(names))
        dot = "." if owners or "." in shown else ""
        used = max(uses[dot + name] + (0 if owners else uses[name]) for name in names)
        inheriting = heirs.get(owners[-1], []) if owners else []
        # Sage names its central things at the prompt, uses them in examples, documents them at
        # length, and gives their classes many methods and heirs.
        reach = _scaled(members[owners] / 10, 25) + _scaled(len(inheriting), 10) / 2
        named = 0.8 if public else 0
        central = reach / 1.5 if owners else named
        standing = (central + _scaled(used, 300) + _scaled(len(definition.docstring) / 200, 40)) / 3
        summary, body, examples = _parts(definition.docstring)
        parameters = "(...)" if definition.is_class else definition.parameters
        signature = re.sub(r"^\( ?self(, )?", "(", parameters)[:300]
        catalogue = shown.rpartition(".")[0] if public else ""
        context = [module.removeprefix("sage."), *owners, catalogue]
        context += inheriting if len(inheriting) <= 20 else []  # More would say nothing.
        kind = "prompt" if public else "method" if owners else "import"
        kind = kind if public or definition.path else "module"
        yield (
            (shown, " ".join(names), signature, summary, standing, kind, None, None),
            (_words(names), f"{_words(context)} {title}", summary, body, examples),
        )


def _library_rows() -> Iterator[tuple[tuple[object, ...], tuple[str, ...]]]:
    for library, name, signature, text, call in libraries.functions():
        text = inspect.cleandoc("\n" + text)
        summary, body, examples = _parts(re.sub(r"(?m)^\W*Examples?\W*$", "EXAMPLES:", text))
        # Python's modules give their own documentation when asked.
        kept = None if library in MODULES else text[:_MAX_KEPT_CHARS]
        yield (
            (f"{library}.{name}", name, signature[:300], summary, 0, "library", call, kept),
            (_words([name]), library.removeprefix("lib"), summary, body, examples),
        )


def _scaled(count: float, plenty: float) -> float:
    return min(math.log1p(count) / math.log1p(plenty), 1)


def _parts(docstring: str) -> tuple[str, str, str]:
    """Split it into its first paragraph, its other prose, and the prose between its examples."""
    for_users = re.split(r"(?m)^TESTS?:", docstring)[0]
    prose, *examples = re.split(r"(?m)^EXAMPLES?:", for_users, maxsplit=1)
    summary, _, body = prose.strip().partition("\n\n")
    remarks = "\n".join(re.findall(r"(?m)^\S.*", "".join(examples)))
    return " ".join(summary.split())[:300], body[:2500], remarks[:2500]


def _words(names: list[str]) -> str:
    joined = " ".join(names)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z\d])|(?<=[A-Z])(?=[A-Z][a-z])", " ", joined)
    return " ".join(dict.fromkeys(f"{spaced} {joined}".split())) if spaced != joined else joined
