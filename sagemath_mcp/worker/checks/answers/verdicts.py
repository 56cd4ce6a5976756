"""What the checks share: their verdicts, and when two numbers count as the same."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from sage.all import CC, RR

from ..numeric.balls import Doubts, error, is_finite, sharp, size
from ..numeric.domain import Point
from ..numeric.functions import Ball
from ..numeric.operations import Calculator
from ..numeric.terms import BINDERS, Term, Unknown, contains, parts_of
from ..records import Answer

FLOAT_ERROR = 1e-9  # Relative. Maxima turns floats into fractions and back.


class Verdict(NamedTuple):
    verdict: str
    evidence: str


def agrees(evidence: str) -> Verdict:
    return Verdict("agrees", evidence)


def disagrees(evidence: str, advice: str = "") -> Verdict:
    return Verdict("disagrees", f"{evidence}. {advice}." if advice else evidence)


def doubtful(evidence: str, advice: str = "") -> Verdict:
    return disagrees(evidence, advice)._replace(verdict="doubtful")


def named(answer: Answer, *names: str) -> dict[str, Any]:
    """Return the arguments by name, with None for those not given."""
    return {**dict.fromkeys(names), **dict(zip(names, answer.arguments)), **answer.keywords}


def evaluate(term: Term, doubts: Doubts | None = None) -> Ball:
    """Return the value of a term with no variables, allowing for the error of its floats."""
    evaluator = Calculator(128, doubts, FLOAT_ERROR)
    return sharp(term, {}, evaluator, most_bits=128 if contains(term, "float") else 2100)


def tolerance_for(*terms: Term) -> float:
    return 1e-5 if any(contains(term, "float") for term in terms) else 1e-12


def compare(one: Ball, other: Ball, tolerance: float, scale: Any = 0) -> bool | None:
    """Say whether two balls are the same number, or None if they are too wide to tell."""
    if not (is_finite(one) and is_finite(other)):
        return None
    scale = max(size(one), size(other), RR(scale))
    gap, blur = size(one - other), error(one) + error(other)
    if scale.is_infinity():
        return None
    if gap > 4 * blur + tolerance * scale:
        return False
    return True if blur <= max(1e-4 * scale, 1e-60) else None


def is_as_sage_evaluates(ball: Ball, expression: Any, point: Point) -> bool:
    """Whatever the conventions, a wrong number that `.n()` would give is a wrong answer."""
    if point:
        return False
    try:
        return bool(compare(ball, ball.parent()(CC(expression.n())), 1e-9))
    except (ArithmeticError, TypeError, ValueError):
        return False


def refuse_unevaluated(value: Term) -> None:
    for part in parts_of(value):
        if part.op in BINDERS:
            raise Unknown("Sage left it unevaluated")


def overall(outcomes: Iterable[Verdict], enough: int) -> Verdict:
    """Combine the verdicts at sample points: one disagreement settles it."""
    agreeing, other = [], Verdict("unchecked", "no sample point meets the assumptions")
    for outcome in outcomes:
        if outcome.verdict in ("disagrees", "doubtful"):
            return outcome
        if outcome.verdict == "agrees":
            agreeing.append(outcome)
            if len(agreeing) == enough:
                break
        else:
            other = outcome
    return agreeing[0] if agreeing else other
