"""Find the names that a mistaken one may stand for."""

from __future__ import annotations

import difflib
import itertools
import operator
import re
from collections.abc import Iterable

_MOST = 3


def plain(name: str) -> str:
    """Sage counts things with nrows, n_vertices, num_edges and number_of_divisors alike."""
    return re.sub(r"^(?:num|number_of)_", "n", name).replace("_", "").lower()


def closest(name: str, candidates: Iterable[str], cutoff: float = 0.8) -> list[str]:
    """A name with other numbers in it is another thing, and no other spelling."""
    numbers = re.findall(r"\d+", name)
    public = [each for each in candidates if not each.startswith("_") and each != name]
    if numbers:
        public = [each for each in public if re.findall(r"\d+", each) == numbers]
    if same := [each for each in public if plain(each) == plain(name)]:
        return same[:_MOST]
    if len(name) < 3:
        return []
    words = _words(name)
    parts = {each: _words(each) for each in sorted(public, key=len)}
    same = [each for each in parts if _spells("".join(words), parts[each])]
    longer = [each for each in parts if _has_all(parts[each], words, spare=2)]
    longer.sort(key=lambda each: len(parts[each]))
    shorter = [each for each in parts if len(each) > 3 and _has_all(words, parts[each], spare=1)]
    alike = difflib.get_close_matches(name, public, 2, cutoff) if len(name) > 3 else []
    return list(dict.fromkeys([*same[:1], *longer[:2], *shorter[-2:], *alike, *longer]))[:_MOST]


def listed(names: list[str]) -> str:
    return " or ".join(f"`{name}`" for name in names)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def _spells(text: str, words: list[str]) -> bool:
    """Whether it is the starts of all these words run together, as modinv is of inverse_mod."""
    if not (text and words):
        return not (text or words)
    return any(
        _spells(text[size:], words[:place] + words[place + 1 :])
        for place, word in enumerate(words)
        for size in range(3, _shared(text, word) + 1)
    )


def _has_all(others: list[str], words: list[str], *, spare: int) -> bool:
    """In any order and form, as clique_maximum has the words of max_clique."""
    if not 0 < len(words) <= len(others) <= len(words) + spare:
        return False
    return all(any(_are_forms(word, other) for other in others) for word in words)


def _are_forms(word: str, other: str) -> bool:
    shortest, shared = min(len(word), len(other)), _shared(word, other)
    is_shortened = shared == shortest > 2 and len(word) <= len(other) + 3
    return word == other or is_shortened or shared >= max(shortest - 2, 7)


def _shared(first: str, second: str) -> int:
    return len(list(itertools.takewhile(bool, map(operator.eq, first, second))))
