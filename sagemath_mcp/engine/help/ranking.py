"""Find the names that answer some words, in the index that worker/help/index.py builds.

FTS5 finds the candidates. BM25 alone favours short, obscure entries, so they are ranked again: by
how much of the question each answers, how little else its name says, and its standing in Sage.

In "the girth of a graph", what follows "of a" is the subject. It should be found in a method's
class or module, and the words before it in the method's name.
"""

import contextlib
import functools
import itertools
import json
import math
import operator
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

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
    SELECT id, entries.name, aliases, signature, entries.summary, standing, call,
        -bm25(texts, 6, 2, 4, 1, 0.5) AS relevance
    FROM texts JOIN entries ON id = texts.rowid
    WHERE texts MATCH :words AND {} ORDER BY relevance * (1 + standing) DESC LIMIT :most
"""
_OF_SAGE, _OF_LIBRARIES, _AT_THE_PROMPT = "kind != 'library'", "kind = 'library'", "kind = 'prompt'"
_AMONG = f"""{_OF_SAGE} AND +id IN (
    SELECT entry FROM names WHERE name IN (SELECT value FROM json_each(:among))
)"""
_LEAST_COVERAGE = (
    0.45  # Of the words, by their rarity. With less, an entry is about something else.
)
_RARITY_OF_THE_UNKNOWN = 7
_SAGES_LEAD = 3  # So many of its own come before a library's, if they have all the words too.
_MOST_OF_LIBRARIES = 4
_REPEAT_COST = 0.15  # Many classes override one method, and would crowd out all else.
_BRITISH = re.compile(r"(?<=\w{3})(is(?=(?:e[sdr]?|ations?|ing)\b)|our(?=(?:s|ed|ings?)?\b))")
_AMERICAN = {"is": "iz", "our": "or"}


class _Found(NamedTuple):
    score: float
    coverage: float
    prominence: float  # 1 if its name has all the words, 0.8 if its summary has.
    phrases: float
    aliases: list[str]
    match: Match


def opened(index: Path) -> sqlite3.Connection:
    return sqlite3.connect(index.as_uri() + "?mode=ro", uri=True)


def search(index: Path, query: str) -> list[Match]:
    """Sage's own come first, as far as they have as much of the question as a library's has."""
    own, others = _ranked(index, query, [_OF_SAGE, _OF_LIBRARIES])
    best = max((found.coverage for found in [*own[:_SAGES_LEAD], *others]), default=0)
    complete = [found for found in others if found.coverage >= best]
    leading = sorted(complete, key=lambda found: -found.phrases)[:_MOST_OF_LIBRARIES]
    lead = _SAGES_LEAD if any(found.coverage >= best for found in own[:_SAGES_LEAD]) else 0
    if leading and own and own[0].score > leading[0].score:
        lead = _SAGES_LEAD
    rest = [found for found in others if found not in leading]
    return [found.match for found in [*own[:lead], *leading, *own[lead:], *rest]]


def closest(index: Path, name: str, prominence: float, among: list[str] | None = None) -> list[str]:
    """Return those of these names, or else of the prompt's, whose entries have all a name's words."""
    (ranked,) = _ranked(index, name, [_AMONG if among else _AT_THE_PROMPT], among)
    fitting = [
        found for found in ranked if found.coverage > 0.99 and found.prominence >= prominence
    ]
    if not among:
        return [found.match.name for found in fitting]
    known = set(among)
    names = (next(each for each in found.aliases if each in known) for found in fitting)
    return list(dict.fromkeys(names))


def _ranked(
    index: Path, query: str, scopes: list[str], among: list[str] | None = None
) -> list[list[_Found]]:
    typed = _words(query)[:_MAX_WORDS]
    wordings = dict.fromkeys([tuple(typed), tuple(in_sages_words(typed))] if typed else [])
    with contextlib.closing(opened(index)) as database:
        questions = [_Question(database, list(words)) for words in wordings]
        return [
            _varied(
                [found for each in questions for found in _scored(database, each, scope, among)]
            )
            for scope in scopes
        ]


def _varied(scored: list[_Found]) -> list[_Found]:
    repeats: Counter[str] = Counter()
    final: dict[str, _Found] = {}
    for found in sorted(scored, key=lambda found: -found.score):
        last_name = found.match.name.rpartition(".")[2]
        if found.match.name not in final:
            score = found.score - _REPEAT_COST * repeats[last_name]
            final[found.match.name] = found._replace(score=score)
            repeats[last_name] += 1
    return sorted(final.values(), key=lambda found: -found.score)


def _scored(
    database: sqlite3.Connection, question: "_Question", scope: str, among: list[str] | None
) -> Iterator[_Found]:
    values = {"words": question.expression, "most": _CANDIDATES, "among": json.dumps(among)}
    rows = database.execute(_CANDIDATE_QUERY.format(scope), values).fetchall()
    best = max((row[-1] for row in rows), default=1)
    for number, name, aliases, signature, summary, standing, call, relevance in rows:
        if (coverage := question.covered_by(number)) < _LEAST_COVERAGE:
            continue
        naming = max(map(question.share_of, aliases.split()))
        prominence, phrases = question.answered_by(number), question.phrases_in(number)
        score = prominence * (1 + 0.4 * naming)
        score += 0.2 * phrases + 0.3 * relevance / best + 0.6 * standing
        match = Match(name=name, signature=signature, summary=summary, call=call)
        yield _Found(score, coverage, prominence, phrases, aliases.split(), match)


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
        self._shares: list[float] = []  # Of each word in the question, by its rarity.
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
            self._shares.append(rarity or _RARITY_OF_THE_UNKNOWN)
            self._worths.append(worth)
            self._rarities += rarity * max(weights)
        self.expression = " OR ".join(terms)
        pairs = [(a, b) for a, b in itertools.pairwise(spots) if (a < subject) == (b < subject)]
        self._phrases = [having('"' + " ".join(typed[a : b + 1]) + '"') for a, b in pairs]

    def answered_by(self, entry: int) -> float:
        """The share of the words that an entry has. Rare words and prominent places count more."""
        return sum(worth.get(entry, 0) for worth in self._worths) / (self._rarities or 1)

    def covered_by(self, entry: int) -> float:
        """The share of the words that an entry has anywhere."""
        pairs = zip(self._shares, self._worths, strict=True)
        return sum(share for share, worth in pairs if entry in worth) / sum(self._shares)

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
