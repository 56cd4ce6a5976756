"""Find the names that answer some words, in the index that worker/help/index.py builds.

FTS5 finds the candidates. BM25 alone favours short, obscure entries, so they are ranked again: by
how much of the question each answers, how little else its name says, and its standing in Sage.

In "the girth of a graph", what follows "of a" is the subject. It should be found in a method's
class or module, and the words before it in the method's name.
"""

import contextlib
import functools
import itertools
import math
import operator
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ...values.results import Match
from .glossary import in_sages_words

_MAX_WORDS = 24
_CANDIDATES = 600
_FILLER = frozenset(
    "a an the of for in to how do does i is are and or with by on at as from into over its it this "
    "that what which whether if can my me want need use using given compute calculate find get "
    "check test make create construct return some two between sage sagemath".split()
)
_ARTICLES = ("a", "an", "the", "two")
_COLUMNS = ("name", "summary", "owner", "body", "examples")
_OPERATION_WEIGHTS = (1.0, 0.8, 0.5, 0.5, 0.4)
_SUBJECT_WEIGHTS = (0.6, 0.6, 0.7, 0.4, 0.3)
_CANDIDATE_QUERY = """
    SELECT id, entries.name, aliases, signature, entries.summary, standing,
        -bm25(texts, 6, 2, 4, 1, 0.5) AS relevance
    FROM texts JOIN entries ON id = texts.rowid
    WHERE texts MATCH ? ORDER BY relevance * (1 + standing) DESC LIMIT ?
"""
_REPEAT_COST = 0.15  # Many classes override one method, and would crowd out all else.
_BRITISH = re.compile(r"(?<=\w{3})(is(?=(?:e[sdr]?|ations?|ing)\b)|our(?=(?:s|ed|ings?)?\b))")
_AMERICAN = {"is": "iz", "our": "or"}


def search(index: Path, query: str) -> list[Match]:
    typed = _words(query)[:_MAX_WORDS]
    if not typed:
        return []
    with contextlib.closing(sqlite3.connect(index.as_uri() + "?mode=ro", uri=True)) as database:
        scored = list(_scored(database, typed))
        if (reworded := in_sages_words(typed)) != typed:
            scored += _scored(database, reworded)
    repeats: Counter[str] = Counter()
    final: dict[str, tuple[float, Match]] = {}
    for score, match in sorted(scored, key=lambda pair: -pair[0]):
        last_name = match.name.rpartition(".")[2]
        if match.name not in final:
            final[match.name] = score - _REPEAT_COST * repeats[last_name], match
            repeats[last_name] += 1
    return [match for _, match in sorted(final.values(), key=lambda pair: -pair[0])]


def _scored(database: sqlite3.Connection, words: list[str]) -> Iterator[tuple[float, Match]]:
    question = _Question(database, words)
    rows = database.execute(_CANDIDATE_QUERY, (question.expression, _CANDIDATES)).fetchall()
    best = max((row[-1] for row in rows), default=1)
    for number, name, aliases, signature, summary, standing, relevance in rows:
        naming = max(map(question.share_of, aliases.split()))
        score = question.answered_by(number) * (1 + 0.4 * naming)
        score += 0.2 * question.phrases_in(number) + 0.3 * relevance / best + 0.6 * standing
        yield score, Match(name=name, signature=signature, summary=summary)


def _words(text: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|['’]s\b", " ", text)
    return re.findall(r"[^\W_]+", spaced.lower())


class _Question:
    def __init__(self, database: sqlite3.Connection, typed: list[str]) -> None:
        @functools.cache
        def having(expression: str) -> set[int]:
            found = database.execute("SELECT rowid FROM texts WHERE texts MATCH ?", (expression,))
            return {number for (number,) in found}

        spots = [spot for spot, word in enumerate(typed) if word not in _FILLER]
        spots = spots or list(range(len(typed)))
        articles = (s for s in range(spots[0] + 2, len(typed)) if typed[s] in _ARTICLES)
        subject = next((s for s in articles if typed[s - 1] in _FILLER), len(typed))
        self._operation = [typed[spot] for spot in spots if spot < subject]
        self._subject = [typed[spot] for spot in spots if spot >= subject]
        total = database.execute("SELECT count(*) + 1 FROM entries").fetchone()[0]
        terms = []
        self._worths: list[dict[int, float]] = []  # For each word, its worth to each entry.
        self._rarities = 0.0
        for spot in spots:
            # Quoted, a word is never FTS5 syntax. One that nothing has may be a word's start.
            term = f'"{typed[spot]}"' if having(f'"{typed[spot]}"') else f'"{typed[spot]}"*'
            if _BRITISH.search(typed[spot]):
                term = f'({term} OR "{_BRITISH.sub(lambda m: _AMERICAN[m[0]], typed[spot])}")'
            rarity = math.log(total / (len(having(term)) or total))
            weights = _OPERATION_WEIGHTS if spot < subject else _SUBJECT_WEIGHTS
            worth: dict[int, float] = {}
            for weight, column in sorted(zip(weights, _COLUMNS, strict=True)):
                worth.update(dict.fromkeys(having(f"{column}: {term}"), weight * rarity))
            terms.append(term)
            self._worths.append(worth)
            self._rarities += rarity * max(weights)
        self.expression = " OR ".join(terms)
        pairs = [(a, b) for a, b in itertools.pairwise(spots) if (a < subject) == (b < subject)]
        self._phrases = [having('"' + " ".join(typed[a : b + 1]) + '"') for a, b in pairs]

    def answered_by(self, entry: int) -> float:
        """The share of the words that an entry has. Rare words and prominent places count more."""
        return sum(worth.get(entry, 0) for worth in self._worths) / (self._rarities or 1)

    def phrases_in(self, entry: int) -> float:
        return sum(entry in phrase for phrase in self._phrases) / max(len(self._phrases), 1)

    def share_of(self, name: str) -> float:
        """The share of a name's parts that were asked for. Naming the subject alone is no answer."""
        parts = [part for part in _words(name) if part not in _FILLER]
        if not any(_stands_for(part, self._operation) for part in parts):
            return 0
        return sum(_stands_for(part, self._operation + self._subject) for part in parts) / len(
            parts
        )


def _stands_for(part: str, words: list[str]) -> bool:
    """Whether it is a form of one of the words, or is made of their starts, as gcd and charpoly are."""
    if len(part) < 3:
        return part in words
    enough = min(len(part), max(len(part) - 3, 4))
    return any(
        _shared(part, word) >= enough or _abbreviates(part, words[spot:])
        for spot, word in enumerate(words)
        if word[0] == part[0]
    )


def _abbreviates(part: str, words: list[str]) -> bool:
    shared = _shared(part, words[0]) if words else 0
    return not part or any(_abbreviates(part[n:], words[1:]) for n in range(1, shared + 1))


def _shared(first: str, second: str) -> int:
    """The length of their common start."""
    return sum(1 for _ in itertools.takewhile(bool, map(operator.eq, first, second)))
