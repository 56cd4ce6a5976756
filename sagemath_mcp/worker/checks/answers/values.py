"""Answers that must keep a value: a rewritten expression, an approximation, a truth."""

from __future__ import annotations

from sage.all import RR, SR

from ..exact import signs
from ..exact.algebra import Algebra
from ..numeric import terms
from ..numeric.balls import Doubts, error, is_finite, sharp, show, show_apart, size
from ..numeric.domain import Domain, Point, Relation, describe
from ..numeric.operations import Calculator
from ..numeric.terms import Term, Unknown
from ..records import Answer
from . import verdicts
from .verdicts import Verdict, agrees, compare, disagrees, evaluate


def check_rewriting(answer: Answer) -> Verdict:
    """Check simplify and its kin, and factor."""
    before, after = SR(answer.arguments[0]), SR(answer.value)
    if before.is_relational() and after.is_relational():
        old, new = Relation.read(before).excess, Relation.read(after).excess
    else:
        old, new = terms.read(before), terms.read(after)
    if old == new:
        return agrees("unchanged")
    domain = Domain(answer.assumptions, terms.variables(old, new))
    tolerance = verdicts.tolerance_for(old, new)
    # Combining logarithms is documented to ignore their branches.
    signed = [] if "log" in answer.operation else domain.names
    whole = terms.counting_variables(old)

    def at(point: Point) -> Verdict:
        doubts = Doubts()
        try:
            wanted = evaluate(terms.substitute(old, point), doubts)
            is_real = not doubts.left_the_reals
            found = evaluate(terms.substitute(new, point), doubts)
        except Unknown as reason:
            return Verdict("unchecked", str(reason))
        same = compare(wanted, found, tolerance)
        if same:
            return agrees("at sample points" if point else "numerically")
        if same is None or doubts.is_by_convention or doubts.is_estimate:
            return Verdict("unchecked", "it can't be evaluated at the sample points")
        if not is_real or before.is_relational():
            return Verdict("unchecked", "the value depends on a choice of branch")
        texts = show_apart(wanted, found)
        return disagrees(
            f"{describe(point)}the input is {texts[0]}, but the answer is {texts[1]}",
            "Keep the original form, or assume() the signs that are meant",
        )

    return verdicts.overall(map(at, domain.points(signed, whole, tries=60)), enough=8)


def check_approximation(answer: Answer) -> Verdict:
    exact, value = terms.read(answer.arguments[0]), answer.value
    bits = value.prec() if hasattr(value, "prec") else 53
    if terms.contains(exact, *terms.BINDERS):
        bits = min(bits, 30)  # Those are computed by other routines, with a looser aim.
    has_floats = terms.contains(exact, "float")
    if has_floats:
        bits = min(bits, 53)
    evaluator = Calculator(max(128, bits + 64), blur=2.0**-48)
    most_bits = 0 if has_floats else max(10_000, 5 * evaluator.bits)
    ball = sharp(exact, {}, evaluator, good_bits=bits, most_bits=most_bits)
    claimed = Calculator(evaluator.bits).value(terms.read(value), {})
    if not is_finite(ball):
        raise Unknown("it can't be evaluated")
    gap, half = size(ball - claimed), RR(2) ** -(bits // 2)
    if gap + error(ball) <= half * size(ball):
        good = int(-((gap + error(ball)) / size(ball)).log10()) if gap else bits
        return agrees(f"to {good} digits only" if good < 0.3 * bits - 4 else "in Arb's balls")
    if ball.contains_zero() and gap + error(ball) <= half:
        return agrees("it is 0, but for rounding")
    doubts = evaluator.doubts
    if doubts.is_by_convention or doubts.is_estimate:
        raise Unknown("the value depends on a choice of branch")
    if gap <= 4 * error(ball) + half * size(ball) or bits < 20:
        raise Unknown("too few digits are known")
    found, told = show_apart(ball, claimed)
    return disagrees(
        f"the value is {found}, not {told}",
        "Digits were lost: ask for many more, as in .n(digits=100)",
    )


def check_truth(answer: Answer) -> Verdict:
    relation = Relation.read(answer.arguments[0])
    if terms.contains(relation.excess, "float", "infinity"):
        raise Unknown("it compares floats or infinities")
    names = terms.variables(relation.left, relation.right)
    if not names:
        return _check_closed(relation, answer.value)
    # Of an inequation, Sage's True means only that the sides aren't identically equal.
    says_always = answer.value != (relation.symbol == "!=")
    if relation.symbol == "!=":
        relation = relation._replace(symbol="==")
    domain, tried = Domain(answer.assumptions, names), 0
    for point in domain.points(domain.names, terms.counting_variables(relation.excess), tries=80):
        evaluator = Calculator(128)
        truth = relation.at(point).truth(evaluator)
        doubts = evaluator.doubts
        if doubts.left_the_reals or doubts.is_by_convention or doubts.is_estimate:
            continue
        if truth is False and not says_always:
            return agrees("it doesn't always hold")
        if truth is False and answer.value:
            return disagrees(
                f"{describe(point)}{_sides(relation.at(point))}", "Test the claim with sage_check"
            )
        if truth is False:
            raise Unknown("False means only that Sage found no proof")
        tried += is_finite(evaluate(terms.substitute(relation.excess, point)))
        if tried == 8:
            break
    if not tried:
        raise Unknown("it can't be evaluated at the sample points")
    if says_always:
        return agrees("at sample points")
    if not answer.value and _is_provable(relation, domain):
        return disagrees(
            "it is True, by exact algebra: Sage's False means only that it found no proof",
            "Test the claim with sage_check",
        )
    raise Unknown("Sage may just have found no proof: real sample points show no counterexample")


def _is_provable(relation: Relation, domain: Domain) -> bool:
    """It must hold at every point, and not only wherever it is defined and real."""
    if not signs.is_defined(relation.excess, domain):
        return False
    if relation.symbol == "==":
        return Algebra(domain).is_zero(relation.excess)
    needed = signs.WEAK if relation.holds_for(0) else signs.STRICT
    return signs.positivity(relation.excess, domain, needed, 100).level >= needed


def _check_closed(relation: Relation, value: bool) -> Verdict:
    evaluator = Calculator(128)
    truth = relation.truth(evaluator)
    if truth is None:
        excess = evaluate(relation.excess)
        if not (is_finite(excess) and excess.contains_zero() and error(excess) < 1e-60):
            raise Unknown("the sides can't be compared")
        if value == relation.holds_for(0):
            return agrees("numerically")
        if Algebra(Domain([], [])).is_zero(relation.excess):
            return disagrees(
                f"it is {not value}: the sides are exactly equal", "Test the claim with sage_check"
            )
        raise Unknown("the sides agree to 60 digits, so Sage may just have found no proof")
    if truth == value:
        return agrees("in Arb's balls")
    if evaluator.doubts.is_by_convention or evaluator.doubts.is_estimate:
        raise Unknown("the sides can't be compared")
    return disagrees(f"it is {truth}: {_sides(relation)}", "Test the claim with sage_check")


def _sides(relation: Relation) -> str:
    texts = show_apart(evaluate(relation.left), evaluate(relation.right))
    if texts[0] == texts[1]:
        gap: Term = terms.subtract(relation.left, relation.right)
        return f"the left side less the right is {show(evaluate(gap))}"
    return f"the left side is {texts[0]} and the right is {texts[1]}"
