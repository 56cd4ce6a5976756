"""Decide an equation or inequality between two terms."""

from __future__ import annotations

import time
from collections.abc import Callable

from sage.all import RR

from ..clock import OutOfTime, within
from ..numeric import terms
from ..numeric.approach import Approach, follow, lasts
from ..numeric.balls import Evaluator, error, is_finite, sharp, show, show_apart, size
from ..numeric.domain import Domain, Point, Relation, describe, text_of
from ..numeric.enclosure import Diverges
from ..numeric.operations import Calculator
from ..numeric.terms import BINDERS, Term, Unknown
from . import closed_forms, search, signs
from .algebra import Algebra
from .outcomes import Outcome, settled, undecided

OF_REALS_ONLY = (
    "floor",
    "ceil",
    "sgn",
    "max",
    "min",
    "heaviside",
    "unit_step",
    "arctan2",
    *BINDERS,
)
_BALLS, _ALGEBRA = "ball arithmetic", "exact algebra"


def decide(relation: Relation, domain: Domain, deadline: float) -> Outcome:
    """Try each method in turn, with a share of the time, until one proves or refutes."""
    case = _Case(relation, domain)
    steps: list[Callable[[], Outcome | None]]
    if "infinity" in (relation.left.op, relation.right.op):
        steps = [case.by_growth]
    elif terms.variables(relation.left, relation.right):
        steps = [case.by_samples, case.by_algebra, case.by_signs, case.by_search]
    else:
        steps = [case.by_balls, case.by_algebra, case.by_finer_balls]
    best = None
    for step in steps:
        try:
            outcome = within(
                (deadline - time.monotonic()) * (0.9 if step == steps[-1] else 0.4), step
            )
        except OutOfTime:
            outcome = None
        except Diverges as divergence:
            if divergence.sign and relation.symbol == "==" and case.has_one_operation:
                return settled(False, "numerical evidence", f"{str(divergence).capitalize()}.")
            return undecided(f"{str(divergence).capitalize()}.")
        except Unknown as reason:
            best = best or undecided(f"{str(reason)[0].upper()}{str(reason)[1:]}.")
            continue
        if outcome and outcome.verdict in ("proved", "refuted"):
            return outcome
        best = outcome or best
    return best or case.support() or undecided("The time ran out.")


class _Case:
    def __init__(self, relation: Relation, domain: Domain) -> None:
        self._relation, self._domain = relation, domain
        self._excess = relation.excess
        self._reduced: Term | None = None  # The excess, after whatever cancels has cancelled.
        self._held = 0  # How many sample points it was seen to hold at.
        self._is_defined = False
        self._operations = sum(part.op in BINDERS for part in terms.parts_of(self._excess))
        self.has_one_operation = self._operations == 1 and any(
            side.op in BINDERS for side in (relation.left, relation.right)
        )

    def support(self) -> Outcome | None:
        if self._held < 3:
            return None
        return Outcome("supported", "sampling", f"It holds at all {self._held} points tried.")

    def by_balls(self, bits: int = 128) -> Outcome | None:
        relation, evaluator = self._relation, Calculator(bits)
        gap = evaluator.value(self._excess, {})
        doubts = evaluator.doubts
        if not is_finite(gap):
            return undecided("A side is undefined, or could not be evaluated.")
        if doubts.is_by_convention:
            return undecided("It depends on a convention, such as a value on a branch cut.")
        if relation.is_order and not gap.imag().contains_zero():
            return undecided("A side is not real, so the sides have no order.")
        self._is_defined = True
        if gap.is_zero() and not doubts.is_estimate:
            return settled(relation.holds_for(0), "exact arithmetic", "The sides are equal.")
        if size(gap) <= (100 if doubts.is_estimate else 0) * error(gap) or gap.contains_zero():
            scale = (
                max(
                    size(evaluator.value(side, {}))
                    for side in (relation.left, relation.right)
                    if not terms.contains(side, *BINDERS)
                )
                if self.has_one_operation
                else RR(1)
            )
            digits = int(-(error(gap) / (scale or 1)).log10()) if error(gap) else bits * 3 // 10
            if digits < 8:
                return undecided("The sides could not be computed closely enough.")
            if not relation.holds_for(0):
                return undecided(f"The sides agree to {digits} digits, but may not be equal.")
            return Outcome("supported", _method(evaluator), f"The sides agree to {digits} digits.")
        if relation.is_order and not (gap.is_real() or self._is_real()):
            return undecided("The sides could not be shown to be real.")
        is_true = relation.holds_for(-1 if gap.real() < 0 else 1)
        evidence = _sides(relation, gap, bits).capitalize().replace("*i", "*I") + "."
        if doubts.is_estimate and is_true:
            return Outcome("supported", _method(evaluator), evidence)
        if doubts.is_unconfirmed:
            return undecided(
                f"It seems false, but Arb's integrator could not confirm that. {evidence}"
            )
        return settled(is_true, _method(evaluator), evidence)

    def _is_real(self) -> bool:
        return Algebra(self._domain).is_zero(terms.call("imag_part", self._excess))

    def by_finer_balls(self) -> Outcome | None:
        if self._reduced is not None and self._is_defined and not self._operations:
            gap = sharp(self._reduced, {}, Calculator(128), good_bits=20)
            if (
                is_finite(gap)
                and gap.is_nonzero()
                and (gap.is_real() or not self._relation.is_order)
            ):
                is_true = self._relation.holds_for(-1 if gap.real() < 0 else 1)
                return settled(is_true, _BALLS, f"The sides differ by {show(gap)}.")
        outcome = None
        for bits in (512, 2048) if self._operations else (512, 4096, 32768):
            began = time.monotonic()
            outcome = self.by_balls(bits)
            if (
                outcome and outcome.verdict in ("proved", "refuted")
            ) or time.monotonic() > began + 0.1:
                break
        return outcome

    def by_algebra(self) -> Outcome | None:
        relation, algebra = self._relation, Algebra(self._domain)
        if not self._is_defined:
            return None
        try:
            excess, method = self._excess, _ALGEBRA
            if self._operations:
                excess, ways = closed_forms.without_operations(relation, self._domain)
                method = " and ".join([*ways, _ALGEBRA])
            if not (
                algebra.is_zero(excess) or algebra.have_equal_squares(relation.left, relation.right)
            ):
                self._reduced = algebra.reduced(excess)
                if not terms.contains(self._reduced, *BINDERS):
                    self._operations = 0
                return None
        except Unknown:
            return None  # The other methods may not need what stopped this one.
        outcome = settled(
            relation.holds_for(0), method, "The difference of the sides reduces to 0."
        )
        for point in self._domain.points(tries=20) if outcome.verdict == "refuted" else ():
            return outcome._replace(counterexample=_texts(point) or None)
        return outcome

    def by_samples(self) -> Outcome | None:
        points = search.sample_points(self._relation, self._domain)
        for count, point in enumerate(points):
            if self._operations and count >= self._most_samples():
                break
            if outcome := self._refuted_at(point):
                return outcome
        return self.support() or undecided("It could not be evaluated at enough points.")

    def _most_samples(self) -> int:
        is_slow = terms.contains(self._excess, "integrate", "limit", "infinity")
        return 14 if is_slow else 40

    def _refuted_at(self, point: Point) -> Outcome | None:
        relation, evaluator = self._relation.at(point), Calculator(128)
        excess = relation.excess
        try:
            gap = sharp(excess, {}, evaluator, good_bits=8, most_bits=600)
        except Unknown:
            if terms.contains(excess, "function"):
                self._is_defined = True  # An identity may hold whatever the function is.
                raise
            return None  # The point is outside the claim, as where a series diverges.
        doubts = evaluator.doubts
        if (
            not is_finite(gap)
            or doubts.is_by_convention
            or (relation.is_order and not gap.is_real())
        ):
            return None
        if relation.is_order and doubts.left_the_reals:
            return None
        self._is_defined = True
        if gap.contains_zero() or (doubts.is_estimate and size(gap) < 100 * error(gap)):
            if not relation.holds_for(0) and not doubts.is_estimate:
                if Algebra(Domain([], [])).is_zero(excess):
                    return self._refutation(point, "the sides are equal", _ALGEBRA)
            if self._reduced is None or doubts.is_estimate:
                self._held += relation.holds_for(0) and error(gap) < 1e-6
                return None
            gap = sharp(terms.substitute(self._reduced, point), {}, evaluator, good_bits=8)
            if (
                not is_finite(gap)
                or gap.contains_zero()
                or (relation.is_order and not gap.is_real())
            ):
                return None
        if relation.holds_for(-1 if gap.real() < 0 else 1):
            self._held += 1
            return None
        if doubts.is_unconfirmed:
            self._held = -(10**6)
            return None
        return self._refutation(point, _sides(relation, gap, 128), _method(evaluator))

    def _refutation(self, point: Point, words: str, method: str) -> Outcome:
        evidence = f"A{describe(point)[1:]}{words}."
        if any(terms.contains(value, "I") for value in point.values()):
            evidence += " If only real values are meant, assume() that."
        return Outcome("refuted", f"counterexample, by {method}", evidence, _texts(point))

    def by_signs(self) -> Outcome | None:
        relation = self._relation
        if relation.symbol == "==" or not self._is_defined or self._operations:
            return None
        if not all(map(self._domain.is_real, self._domain.names)):
            return None
        excess = self._reduced if terms.contains(self._excess, *BINDERS) else self._excess
        assert excess is not None
        needed = signs.WEAK if relation.holds_for(0) else signs.STRICT
        for term in [excess] if relation.is_order else [excess, terms.negate(excess)]:
            proof = signs.positivity(term, self._domain, needed)
            if proof.level >= needed:
                return Outcome(
                    "proved", proof.method, "The difference of the sides keeps its sign."
                )
        return None

    def by_search(self) -> Outcome | None:
        if self._operations:
            return None
        held, relation = self._held, self._relation
        if relation.symbol == "==":
            points = self._domain.points(self._domain.names, tries=6)
        else:
            points = search.suspects(relation, self._domain)
        for point in points:
            if outcome := self._refuted_at(point):
                return outcome
        self._held = held
        if not relation.holds_for(0) and search.may_touch_zero(relation, self._domain):
            return undecided(
                "No counterexample was found, but samples can't show that the sides never meet."
            )
        return self.support()

    def by_growth(self) -> Outcome:
        """One side is infinite: a claim that a limit, sum or integral is."""
        relation = self._relation
        term, target = sorted((relation.left, relation.right), key=lambda x: x.op == "infinity")
        if term.op == "infinity" and relation.symbol in ("==", "!="):
            return settled(
                (term == target) == (relation.symbol == "=="),
                "inspection",
                "Both sides are infinite.",
            )
        if terms.variables(term) or term.op == "infinity":
            raise Unknown("it compares an expression with infinity")
        sign, evaluator = None, Calculator(128)
        if term.op == "limit":
            body, bound, point, side = term.args
            ways = [
                Approach(body, bound.data, point, s, {})
                for s in ([int(side.data)] if side.data else [1, -1])
            ]
            trends = [follow(way, evaluator) for way in ways]
            if all(t.kind == "grows" and lasts(w, t, evaluator) for w, t in zip(ways, trends)):
                found = {trend.sign for trend in trends}
                sign = found.pop() if len(found) == 1 else 0
        try:
            value = evaluator.value(term, {}) if sign is None else evaluator.undefined()
        except Diverges as divergence:
            if not self.has_one_operation:
                raise
            sign = divergence.sign
        if sign is not None:
            if relation.symbol == "==" and sign == target.data and (sign or term.op == "limit"):
                return Outcome(
                    "supported", "numerical evidence", "It is seen to grow without bound."
                )
            return undecided("It is seen to grow without bound, but not as claimed.")
        if (
            not is_finite(value)
            or evaluator.doubts.is_unconfirmed
            or (relation.is_order and not value.is_real())
        ):
            raise Unknown("a side could not be evaluated")
        is_greater = (target is relation.left) == (">" in relation.symbol)
        is_true = relation.holds_for((target.data or 1) * (1 if is_greater else -1))
        outcome = settled(is_true, _method(evaluator), f"The value is about {show(value)}.")
        return (
            outcome._replace(verdict="supported")
            if is_true and evaluator.doubts.is_estimate
            else outcome
        )


def _method(evaluator: Evaluator) -> str:
    return "numerical evidence" if evaluator.doubts.is_estimate else _BALLS


def _texts(point: Point) -> dict[str, str]:
    return {name: text_of(value) for name, value in sorted(point.items())}


def _sides(relation: Relation, gap: object, bits: int) -> str:
    sides = (relation.left, relation.right)
    texts = show_apart(*(sharp(side, {}, Calculator(bits)) for side in sides))
    if texts[0] == texts[1] or len(texts[0]) > 24:
        return f"the sides differ by {show(gap).lstrip('-')}"
    return f"the left side is {texts[0]} and the right is {texts[1]}"
