"""Say what the index has for a name that Sage didn't know."""

import contextlib
from pathlib import Path

from ...protocol.messages import Unknown
from . import ranking

_MOST = 3
_IN_THE_NAME, _IN_THE_SUMMARY = 0.95, 0.75


def advice(index: Path, unknown: Unknown) -> tuple[str, list[str]]:
    """Say what bears that very name, and return the names whose documentation has its words."""
    name = unknown.name[:100]
    if unknown.among:
        return "", ranking.closest(index, name, _IN_THE_SUMMARY, unknown.among)[:_MOST]
    with contextlib.closing(ranking.opened(index)) as database:
        rows = database.execute(
            "SELECT entries.name, names.name, kind, call FROM names JOIN entries ON id = entry "
            "WHERE plain = ? ORDER BY kind = 'library', names.name != ?, kind != 'prompt', "
            "standing DESC, id",
            (name.replace("_", "").lower(), name),
        ).fetchall()
    ways: dict[str, str] = {}  # The best of Sage's of each kind, and that of each library.
    for place, own, kind, call in rows:
        if kind == "library":
            ways.setdefault(place.partition(".")[0], f"`{call}`")
        elif kind == "method":
            ways.setdefault(kind, f"the method `value.{own}(...)`")
        elif kind == "prompt":
            ways.setdefault(kind, f"`{place}`")
        elif kind == "import" and own == name and "prompt" not in ways:
            ways.setdefault(kind, f"`from {place.rpartition('.')[0]} import {own}`")
    exact = f"For `{name}`, use {' or '.join(list(ways.values())[:_MOST])}." if ways else ""
    if "prompt" in ways:
        return exact, []
    # Many summaries have any one word.
    prominence = _IN_THE_NAME if ways and "_" not in name else _IN_THE_SUMMARY
    return exact, ranking.closest(index, name, prominence)[:_MOST]
