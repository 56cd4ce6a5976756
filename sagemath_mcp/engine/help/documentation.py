"""Answer sage_help: a name from Sage itself, words from a full-text index of its sources."""

import asyncio
import contextlib
import hashlib
import os
import re
import shutil
import sqlite3
from pathlib import Path

from ...protocol.messages import Describe
from ...results import Failure, Help, Match
from ...settings import Settings
from ..sage.template import Template
from ..sessions.session import Session
from ..tasks import Tasks
from .inspector import Inspector

_INDEX_VERSION = 1
_BUILD_SECONDS = 300
_MAX_MATCHES = 12
_DOTTED_NAME = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*")
_FILLER = "a an the of for in to how do i is and with compute find get sage".split()

# The weights are for the name, its owner, its summary and the rest of its text.
_SEARCH = """
    SELECT name, signature, summary, -bm25(entries, 10, 2, 5, 0.5) * weight AS score
    FROM entries WHERE entries MATCH ? ORDER BY score DESC LIMIT 200
"""


class Documentation:
    def __init__(self, template: Template, inspector: Inspector, tasks: Tasks, settings: Settings):
        self._template, self._inspector = template, inspector
        self._tasks, self._settings = tasks, settings
        self._index: asyncio.Task[Path] | None = None

    async def look_up(self, query: str, session: Session | None, page: int) -> Help:
        self._index = self._index or self._tasks.start(self._find_or_build_index())
        name = query.strip().strip("?").removesuffix("()")
        if _DOTTED_NAME.fullmatch(name):
            answer = await self._inspector.ask(Describe(name), session)
            if text := answer.text:
                cap = self._settings.max_result_chars
                is_cut = len(text) > cap or answer.shortened
                return Help(documentation=text[:cap], documentation_truncated=is_cut)
        try:
            return await self._search(query)
        except sqlite3.DatabaseError:  # It was damaged or removed; it is only a cache.
            self._index = self._tasks.start(self._find_or_build_index(rebuild=True))
        try:
            return await self._search(query)
        except sqlite3.DatabaseError as error:
            raise Failure("unavailable", f"The help index can't be searched: {error}.") from None

    async def _search(self, query: str) -> Help:
        assert self._index is not None
        try:
            path = await asyncio.shield(self._index)
        except Failure:
            self._index = None
            raise
        return Help(matches=await asyncio.to_thread(search, path, query))

    async def _find_or_build_index(self, *, rebuild: bool = False) -> Path:
        template = self._template
        await template.ready()
        try:
            installed_at = os.stat(template.library).st_mtime_ns
            key = f"{_INDEX_VERSION} {template.library} {template.version} {installed_at}"
            stored = (
                self._settings.home
                / "help"
                / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.sqlite"
            )
            if os.path.exists(stored) and not rebuild:
                return stored
            built = Path(template.folder, f"help-{os.urandom(4).hex()}.sqlite")
        except OSError as error:
            raise Failure("unavailable", f"The help index can't be built: {error}.") from None
        await self._inspector.build_index(str(built), _BUILD_SECONDS)
        return await asyncio.to_thread(_store, built, stored)

    def close(self) -> None:
        if self._index:
            self._index.cancel()


def _store(built: Path, stored: Path) -> Path:
    """Move the index into the home folder in one step; if that can't be, use it where it is."""
    partial = stored.with_name(built.name)
    try:
        stored.parent.parent.mkdir(0o700, parents=True, exist_ok=True)
        stored.parent.mkdir(exist_ok=True)
        shutil.copyfile(built, partial)
        partial.replace(stored)
    except OSError:
        with contextlib.suppress(OSError):
            partial.unlink()
        return built
    built.unlink()
    return stored


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


def search(index: Path, query: str) -> tuple[Match, ...]:
    typed = _words(query)[:12]
    words = [word for word in typed if word not in _FILLER] or typed
    if not words:
        return ()
    terms = [f'"{word}"' for word in words]  # Quoted, a word is never FTS5 syntax.
    with contextlib.closing(sqlite3.connect(index.as_uri() + "?mode=ro", uri=True)) as database:
        for expression in (
            " ".join(terms),
            " OR ".join(terms),
            " OR ".join(t + "*" for t in terms),
        ):
            if rows := database.execute(_SEARCH, (expression,)).fetchall():
                break

    def rank(row: tuple[str, str, str, float]) -> float:
        # A name that says nothing but the query's words is most likely the one.
        parts = _words(row[0].rpartition(".")[2])
        asked = [part for part in parts if any(part[:5] == word[:5] for word in words)]
        return -row[3] * (1 + len(asked) / max(len(parts), 1)) * (1 + len(asked) / len(words) / 2)

    matches: list[Match] = []
    for name, signature, summary, _ in sorted(rows, key=rank):
        # Many classes override the same method, and would crowd out everything else.
        twins = [m for m in matches if m.name.rpartition(".")[2] == name.rpartition(".")[2]]
        if len(twins) < 3 and all(twin.name != name for twin in twins):
            matches.append(Match(name=name, signature=signature, summary=summary))
    return tuple(matches[:_MAX_MATCHES])
