"""What the checks share: their verdicts, their sample points, and when two numbers count as the same."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

from sage.all import CC, QQ, RR

from ..clock import OutOfTime, seconds_left, within
from ..estimate.operations import Estimate, estimate
from ..estimate.rough import error, exactly, size
from ..expressions import Assumed
from ..kernel import terms
from ..kernel.balls import is_finite
from ..kernel.records import Ball
from ..kernel.statements import COMPLEX, Formula, Relation, with_sides
from ..kernel.terms import BINDERS, Term, Unknown, contains
from ..kernel.verify import Theorem
from ..printing import describe, text_of
from ..records import Answer
from ..search.attempts import closed_theorem
from ..search.regions import Region, Values

FLOAT_ERROR = 1e-9  # Relative. Maxima turns floats into fractions and back.
LOST = 1e-4  # An answer in floats is wrong beyond this relative error.
FAR_OFF = 1e-2  # Short of this it may still serve, and is only doubted.
OUTSIDE = "outside"  # Of a sample at which the question, or the answer, has no value.
_WORST_FIRST = ("disagrees", "doubtful", "unchecked", OUTSIDE, "agrees")


class Verdict(NamedTuple):
    verdict: str
    evidence: str
    is_general: bool = False  # It is unchecked only because special values may differ.

    @property
    def is_alarm(self) -> bool:
        return self.verdict in ("disagrees", "doubtful")


class Repair(NamedTuple):
    """A value that may be the right one. It is offered only if it passes the check."""

    text: str
    advice: str = ""  # How the caller can get it from Sage.
    is_rough: bool = False  # It is kept in case no exact one is found in time.


def agrees(evidence: str) -> Verdict:
    return Verdict("agrees", evidence)


def unchecked(reason: object) -> Verdict:
    return Verdict("unchecked", str(reason))


def outside(reason: str) -> Verdict:
    return Verdict(OUTSIDE, reason)


def doubtful(evidence: str) -> Verdict:
    return Verdict("doubtful", evidence)


def disagrees(theorem: Theorem, evidence: str) -> Verdict:
    if not isinstance(theorem, Theorem):
        raise TypeError("only the kernel makes a theorem")
    return Verdict("disagrees", evidence)


def miscalculated(evidence: str) -> Verdict:
    """Where the kernel has no terms, as for a matrix: exact arithmetic or balls must have shown it."""
    return Verdict("disagrees", evidence)


def accuse(implied: Callable[[], Formula], evidence: str) -> Verdict:
    """An estimate speaks against an answer. It disagrees if the kernel refutes what that implies."""

    def attempt() -> Theorem | None:
        return closed_theorem(with_sides(implied(), exactly), may_prove=False)

    try:
        theorem = within(0.7 * seconds_left(), attempt)
    except (OutOfTime, Unknown):
        theorem = None
    if theorem and not theorem.is_true:
        return disagrees(theorem, evidence)
    return doubtful(evidence)


def same(one: Term, other: Term) -> Relation:
    """Where there are floats, to within their error."""
    if "infinity" in (one.op, other.op) or not contains(terms.call("both", one, other), "float"):
        return Relation(one, "==", other)
    return within_of(
        one, other, terms.multiply(terms.number(QQ((1, 10**5))), terms.call("abs", other))
    )


def within_of(one: Term, other: Term, allowed: Term) -> Relation:
    return Relation(terms.call("abs", terms.subtract(one, other)), "<=", allowed)


def worst(outcomes: Iterable[Verdict]) -> Verdict:
    return min(outcomes, key=lambda outcome: _WORST_FIRST.index(outcome.verdict))


def with_digits(words: str, relative_error: Any) -> Verdict:
    """Agree with an answer in floats, and say so if it has lost many digits."""
    if relative_error < 1e-10:
        return agrees(words)
    return agrees(f"{words}, to {int(-RR(relative_error).log10())} digits only")


def named(answer: Answer, *names: str) -> dict[str, Any]:
    """Return the arguments by name, with None for those not given."""
    return {**dict.fromkeys(names), **dict(zip(names, answer.arguments)), **answer.keywords}


def is_off(option: Any) -> bool:
    """Of an option that is on unless it is given. Sage takes 0 for False."""
    return option is not None and not option


def region_of(answer: Answer, names: Collection[str], *more: Formula) -> Region:
    """Where the assumptions of that moment let these variables lie."""
    assumed = Assumed(answer.assumptions)
    tied, hypotheses = assumed.about(set(names))
    return Region({name: assumed.kinds.get(name, COMPLEX) for name in tied}, [*hypotheses, *more])


def evaluate(term: Term) -> Estimate:
    return estimate(term, blur=FLOAT_ERROR)


def tolerance_for(*given: Term) -> float:
    return 1e-5 if any(contains(term, "float") for term in given) else 1e-12


def compare(one: Ball, other: Ball, tolerance: float, scale: Any = 0) -> bool | None:
    """Say whether two estimates seem to be the same number, or None if they are too wide to tell."""
    if not (is_finite(one) and is_finite(other)):
        return None
    scale = max(size(one), size(other), RR(scale))
    gap, blur = size(one - other), error(one) + error(other)
    if scale.is_infinity():
        return None
    if gap > 4 * blur + tolerance * scale:
        return False
    return True if blur <= max(1e-4 * scale, 1e-60) else None


def is_as_sage_evaluates(ball: Ball, expression: Any, point: Values) -> bool:
    """Whatever the conventions, a wrong number that `.n()` would give is a wrong answer."""
    if point:
        return False
    try:
        return bool(compare(ball, ball.parent()(CC(expression.n())), 1e-9))
    except (ArithmeticError, TypeError, ValueError):
        return False


def refuse_unevaluated(value: Term) -> None:
    if contains(value, *BINDERS):
        raise Unknown("Sage left it unevaluated")


def samples(
    region: Region, whole: Collection[str] = (), signed: Collection[str] = (), more: int = 0
) -> Iterable[Values]:
    """The landmarks, and `more` points at which the `signed` variables take both signs."""
    others = itertools.islice(region.points(signed, whole, tries=120), more)
    return region.allowed(itertools.chain(region.landmarks(whole), others))


def overall(points: Iterable[Values], test: Callable[[Values], Verdict]) -> Verdict:
    """It agrees only if it does at every sample that has a value, and it says which those were."""
    found: dict[str, list[tuple[Values, Verdict]]] = {}
    for point in points:
        try:
            outcome = test(point)
        except Unknown as reason:
            outcome = unchecked(reason)
        if outcome.verdict == "disagrees":
            return outcome
        found.setdefault(outcome.verdict, []).append((point, outcome))
    if "doubtful" in found:
        return found["doubtful"][0][1]
    if "unchecked" in found or "agrees" not in found:
        point, outcome = (found.get("unchecked") or found.get(OUTSIDE) or [({}, None)])[0]  # type: ignore[list-item]
        words = (
            describe(point) + outcome.evidence
            if outcome
            else "no sample point meets the assumptions"
        )
        return unchecked(f"it agrees at some points, but {words}" if "agrees" in found else words)
    words = found["agrees"][0][1].evidence + _covered([point for point, _ in found["agrees"]])
    for point, outcome in found.get(OUTSIDE, [])[:1]:
        words += f"; {describe(point)}{outcome.evidence}"
    return agrees(words)


def _covered(points: list[Values]) -> str:
    ranges = []
    for name in sorted(points[0]):
        values = list(dict.fromkeys(point[name] for point in points))
        marks = [text_of(x) for x in values if x.op != "number" or x.data in (0, 1)]
        signs = {x.data > 0 for x in values if x.op == "number" and x.data not in (0, 1)}
        marks += (
            ["both signs"] if len(signs) == 2 else ["above 0" if x else "below 0" for x in signs]
        )
        ranges.append(f"{name}: {', '.join(marks)}")
    count = "1 point" if len(points) == 1 else f"{len(points)} points"
    return f", at {count} ({'; '.join(ranges)})" if ranges else ""
