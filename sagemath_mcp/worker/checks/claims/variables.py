"""Decide a relation for all values of its variables: look for a counterexample, and for a proof."""

from __future__ import annotations

import itertools
from collections.abc import Callable

from sage.all import RR

from ..exact import signs
from ..exact.algebra import Algebra
from ..numeric import terms
from ..numeric.balls import error, is_finite, sharp, size
from ..numeric.domain import Domain, Point, Relation, describe, text_of
from ..numeric.enclosure import Diverges
from ..numeric.operations import Calculator
from ..numeric.terms import BINDERS, Term, Unknown
from . import search
from .evidence import ALGEBRA, REDUCES, digits_needed, method_of, sides_of
from .outcomes import Outcome, sentence, settled, undecided


class Variables:
    def __init__(self, relation: Relation, domain: Domain) -> None:
        self._relation, self._domain, self._excess = relation, domain, relation.excess
        self._reduced: Term | None = None  # The excess, after whatever cancels has cancelled.
        self._held = 0  # How many sample points it was seen to hold at.
        self._objection = ""  # Why samples don't support it, though none refutes it.
        self._is_defined = False
        self._has_operations = terms.contains(self._excess, *BINDERS)
        self._tolerance = RR(10) ** -min(digits_needed(relation) - 2, 10**6)

    def steps(self) -> list[Callable[[], Outcome | None]]:
        if "infinity" in (self._relation.left.op, self._relation.right.op):
            return [lambda: undecided("It compares an expression with infinity.")]
        return [self._by_samples, self._by_algebra, self._by_signs, self._by_search]

    def _support(self) -> Outcome:
        if self._objection or self._held < 3:
            return undecided(
                self._objection or "It could not be evaluated closely at enough points."
            )
        return Outcome("supported", "sampling", f"It holds at all {self._held} points tried.")

    def _by_samples(self) -> Outcome:
        is_slow = terms.contains(self._excess, "integrate", "limit", "infinity")
        most = 18 if is_slow else 40 if self._has_operations else None
        for point in itertools.islice(search.sample_points(self._relation, self._domain), most):
            if outcome := self._refuted_at(point):
                return outcome
        if not self._relation.holds_for(0):
            return undecided("No counterexample was found, but the search was cut short.")
        return self._support()

    def _refuted_at(self, point: Point) -> Outcome | None:
        relation, evaluator = self._relation.at(point), Calculator(128)
        excess = relation.excess
        try:
            gap = sharp(excess, {}, evaluator, good_bits=8, most_bits=600)
        except Diverges as divergence:
            self._objection = sentence(f"{describe(point)}{divergence}: assume() a range")
            return None
        except Unknown:
            if terms.contains(excess, "function"):
                self._is_defined = True  # An identity may hold whatever the function is.
                raise
            return None  # The point may be outside the claim.
        doubts = evaluator.doubts
        is_unreal = relation.is_order and (doubts.left_the_reals or not gap.is_real())
        if not is_finite(gap) or doubts.is_by_convention or is_unreal:
            return None
        self._is_defined = True
        if gap.contains_zero() or (doubts.is_estimate and size(gap) < 100 * error(gap)):
            if not relation.holds_for(0) and not doubts.is_estimate and _is_zero(excess):
                return self._refutation(point, "the sides are equal", ALGEBRA)
            if self._reduced is None or doubts.is_estimate:
                self._held += relation.holds_for(0) and bool(error(gap) < self._tolerance)
                return None
            gap = sharp(terms.substitute(self._reduced, point), {}, evaluator, good_bits=8)
            is_unreal = relation.is_order and not gap.is_real()
            if not is_finite(gap) or gap.contains_zero() or doubts.is_by_convention or is_unreal:
                return None
        if relation.holds_for(-1 if gap.real() < 0 else 1):
            self._held += 1
            return None
        if doubts.is_estimate:
            self._objection = sentence(
                f"{describe(point)}it seems false, but no enclosure confirms that"
            )
            return None
        return self._refutation(point, sides_of(relation, gap), method_of(doubts))

    def _refutation(self, point: Point, words: str, method: str) -> Outcome:
        evidence = sentence(describe(point) + words)
        if any(terms.contains(value, "I") for value in point.values()):
            evidence += " If only real values are meant, assume() that."
        texts = {name: text_of(value) for name, value in sorted(point.items())}
        return Outcome("refuted", f"counterexample, by {method}", evidence, texts)

    def _by_algebra(self) -> Outcome | None:
        relation, algebra = self._relation, Algebra(self._domain)
        if not self._is_defined or self._objection:
            return None
        try:
            if algebra.is_zero(self._excess) or algebra.have_equal_squares(
                relation.left, relation.right
            ):
                if relation.holds_for(0):
                    return settled(True, ALGEBRA, REDUCES)
            self._reduced = algebra.reduced(self._excess)
        except Unknown:
            pass  # The other methods may not need what stopped this one.
        return None

    def _by_signs(self) -> Outcome | None:
        relation, domain = self._relation, self._domain
        if relation.symbol == "==" or not self._is_defined or self._has_operations:
            return None
        evidence = "The difference of the sides keeps its sign."
        if relation.symbol == "!=":
            if signs.is_nonzero(self._excess, domain):
                return Outcome("proved", "signs", "The difference of the sides is never 0.")
        if not all(map(domain.is_real, domain.names)):
            return None
        needed = signs.WEAK if relation.holds_for(0) else signs.STRICT
        for term in (
            [self._excess] if relation.is_order else [self._excess, terms.negate(self._excess)]
        ):
            proof = signs.positivity(term, domain, needed)
            if proof.level >= needed:
                return Outcome("proved", proof.method, evidence)
        return None

    def _by_search(self) -> Outcome | None:
        held, relation, domain = self._held, self._relation, self._domain
        if self._has_operations:
            return self._support() if self._is_defined else None
        is_equation = relation.symbol == "=="
        for point in (
            domain.points(domain.names, tries=6)
            if is_equation
            else search.suspects(relation, domain)
        ):
            if outcome := self._refuted_at(point):
                return outcome
        self._held = held
        if not relation.holds_for(0) and search.may_touch_zero(relation, domain):
            return undecided(
                "No counterexample was found, but samples can't show that the sides never meet."
            )
        return self._support()


def _is_zero(term: Term) -> bool:
    try:
        return Algebra(Domain([], [])).is_zero(term)
    except Unknown:
        return False
