"""The verdict on a claim, or on a part of one."""

from __future__ import annotations

from typing import NamedTuple


class Outcome(NamedTuple):
    verdict: str  # proved, refuted, supported or undecided
    method: str
    evidence: str
    counterexample: dict[str, str] | None = None


def settled(is_true: bool, method: str, evidence: str) -> Outcome:
    return Outcome("proved" if is_true else "refuted", method, evidence)


def undecided(reason: str) -> Outcome:
    return Outcome("undecided", "none", reason)


def sentence(words: object) -> str:
    """A leading name of the caller's, such as f, keeps its case."""
    text = str(words)
    is_word = text.split()[0] in (
        "a",
        "at",
        "it",
        "its",
        "the",
        "one",
        "this",
        "too",
        "conventions",
        "quadrature",
    )
    return (text[0].upper() + text[1:] if is_word else text) + "."


def weakest(outcomes: list[Outcome]) -> Outcome:
    """Return the verdict on all of them together."""
    order = ("refuted", "undecided", "supported", "proved")
    return min(outcomes, key=lambda outcome: order.index(outcome.verdict))
