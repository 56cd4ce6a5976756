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


def weakest(outcomes: list[Outcome]) -> Outcome:
    """Return the verdict on all of them together."""
    order = ("refuted", "undecided", "supported", "proved")
    return min(outcomes, key=lambda outcome: order.index(outcome.verdict))
