"""Decide a relation that has no variables."""

from __future__ import annotations

import time
from collections.abc import Callable

from sage.all import RR

from ..exact.algebra import Algebra
from ..numeric import terms
from ..numeric.approach import Approach, follow, lasts
from ..numeric.balls import Evaluator, error, is_finite, sharp, show, size
from ..numeric.domain import Domain, Relation
from ..numeric.enclosure import Diverges
from ..numeric.functions import Ball
from ..numeric.operations import Calculator
from ..numeric.terms import BINDERS, Term, Unknown
from .evidence import ALGEBRA, BALLS, REDUCES, digits_needed, method_of, sides_of
from .outcomes import Outcome, sentence, settled, undecided


class Constants:
    def __init__(self, relation: Relation, domain: Domain) -> None:
        self._relation, self._domain, self._excess = relation, domain, relation.excess
        self._is_defined = False
        operations = [part for part in terms.parts_of(self._excess) if part.op in BINDERS]
        self._has_operations = bool(operations)
        # Where two diverge, or one stands inside a formula, the whole may still mean something.
        self._is_one_side = operations in ([relation.left], [relation.right])

    def steps(self) -> list[Callable[[], Outcome | None]]:
        if "infinity" in (self._relation.left.op, self._relation.right.op):
            return [self._by_growth]
        return [self._by_balls, self._by_algebra, self._by_finer_balls]

    def _by_balls(self, bits: int = 128) -> Outcome:
        relation, evaluator = self._relation, Calculator(bits)
        try:
            gap = evaluator.value(self._excess, {})
        except Unknown:
            self._is_defined |= terms.contains(self._excess, "function")
            raise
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
        if gap.contains_zero() or (doubts.is_estimate and size(gap) <= 100 * error(gap)):
            return self._of_agreement(gap, evaluator)
        if relation.is_order and not (gap.is_real() or self._is_real()):
            return undecided("The sides could not be shown to be real.")
        is_true = relation.holds_for(-1 if gap.real() < 0 else 1)
        evidence = sentence(sides_of(relation, gap))
        if doubts.is_estimate and is_true:
            return Outcome("supported", method_of(doubts), evidence)
        if doubts.is_estimate:
            return undecided(f"It seems false, but no enclosure confirms that. {evidence}")
        return settled(is_true, method_of(doubts), evidence)

    def _of_agreement(self, gap: Ball, evaluator: Evaluator) -> Outcome:
        relation = self._relation
        plain = [
            side for side in (relation.left, relation.right) if not terms.contains(side, *BINDERS)
        ]
        scale = min([RR.one(), *filter(None, (size(evaluator.value(side, {})) for side in plain))])
        digits = int(-(error(gap) / scale).log10()) if error(gap) else evaluator.bits * 3 // 10
        if digits < digits_needed(relation):
            return undecided("The sides could not be computed closely enough to tell.")
        if not relation.holds_for(0):
            return undecided(f"The sides agree to {digits} digits, but may not be equal.")
        return Outcome(
            "supported", method_of(evaluator.doubts), f"The sides agree to {digits} digits."
        )

    def _is_real(self) -> bool:
        return Algebra(self._domain).is_zero(terms.call("imag_part", self._excess))

    def _by_algebra(self) -> Outcome | None:
        relation, algebra = self._relation, Algebra(self._domain)
        if not self._is_defined:
            return None
        try:
            if algebra.is_zero(self._excess) or algebra.have_equal_squares(
                relation.left, relation.right
            ):
                return settled(relation.holds_for(0), ALGEBRA, REDUCES)
            reduced = algebra.reduced(self._excess)
        except Unknown:
            return None  # More digits may still tell.
        if not terms.contains(reduced, "function", *BINDERS):
            evaluator = Calculator(128)
            gap = sharp(reduced, {}, evaluator, good_bits=20)
            is_clear = is_finite(gap) and gap.is_nonzero() and not evaluator.doubts.is_by_convention
            if is_clear and (gap.is_real() or not relation.is_order):
                is_true = relation.holds_for(-1 if gap.real() < 0 else 1)
                return settled(
                    is_true,
                    f"{ALGEBRA} and {BALLS}",
                    f"The sides differ by {show(gap).lstrip('-')}.",
                )
        return None

    def _by_finer_balls(self) -> Outcome | None:
        outcome = None
        for bits in (512, 2048) if self._has_operations else (512, 4096, 32768, 262144):
            began = time.process_time()
            try:
                outcome = self._by_balls(bits)
            except Unknown:
                break  # What fewer digits showed still stands.
            is_enough = bits > 30_000 and outcome.verdict == "supported"
            if (
                is_enough
                or outcome.verdict in ("proved", "refuted")
                or time.process_time() > began + 0.1
            ):
                break
        if outcome and outcome.verdict == "undecided" and self._has_operations:
            return outcome if "seems false" in outcome.evidence else None
        return outcome

    def _by_growth(self) -> Outcome:
        """One side is infinite: a claim that a limit, sum or integral is."""
        relation = self._relation
        term, target = sorted((relation.left, relation.right), key=lambda x: x.op == "infinity")
        if term.op == "infinity":
            if not (term.data and target.data) and (term != target or relation.is_order):
                raise Unknown("one infinity has no sign")
            is_true = relation.holds_for(
                self._direction() * (relation.left.data - relation.right.data)
            )
            return settled(is_true, "inspection", "Both sides are infinite.")
        evaluator = Calculator(128)
        sign = _growth_of_limit(term, evaluator) if term.op == "limit" else None
        try:
            value = evaluator.value(term, {}) if sign is None else evaluator.undefined()
        except Diverges as divergence:
            if not (self._is_one_side and divergence.sign):
                raise
            sign = divergence.sign
        if sign is not None:
            if relation.symbol == "==" and sign == target.data:
                return Outcome(
                    "supported", "numerical evidence", "It is seen to grow without bound."
                )
            return undecided("It is seen to grow without bound, but not as claimed.")
        is_ordered = value.is_real() and target.data
        if (
            not is_finite(value)
            or evaluator.doubts.is_unconfirmed
            or (relation.is_order and not is_ordered)
        ):
            raise Unknown("a side could not be evaluated")
        side = 1 if target is relation.left else -1
        is_true = relation.holds_for((target.data or 1) * side * self._direction())
        outcome = settled(
            is_true,
            method_of(evaluator.doubts),
            f"One side is infinite, and the other is about {show(value)}.",
        )
        if not evaluator.doubts.is_estimate:
            return outcome
        return outcome._replace(verdict="supported" if is_true else "undecided")

    def _direction(self) -> int:
        return -1 if "<" in self._relation.symbol else 1


def _growth_of_limit(term: Term, evaluator: Evaluator) -> int | None:
    """Return the sign of the infinity that it is seen to tend to, if it is."""
    body, bound, point, side = term.args
    ways = [
        Approach(body, bound.data, point, s, {})
        for s in ([int(side.data)] if side.data else [1, -1])
    ]
    trends = [follow(way, evaluator) for way in ways]
    if not all(t.kind == "grows" and lasts(w, t, evaluator) for w, t in zip(ways, trends)):
        return None
    found = {trend.sign for trend in trends}
    return found.pop() if len(found) == 1 else 0
