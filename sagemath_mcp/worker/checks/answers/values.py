"""Answers that must keep a value: a rewritten expression, an approximation, a truth."""

from __future__ import annotations

from sage.all import QQ, RR, SR

from ..estimate.leanings import Lean, leaning
from ..estimate.operations import Calculator
from ..estimate.rough import error, sharp, size
from ..expressions import read, read_relation
from ..kernel import terms
from ..kernel.balls import is_finite
from ..kernel.functions import substitute
from ..kernel.statements import Relation, Statement
from ..kernel.terms import Term, Unknown
from ..printing import describe, show_apart
from ..records import Answer
from ..search.attempts import Attempt, closed_theorem
from ..search.regions import Values, at
from . import verdicts
from .verdicts import Verdict, accuse, agrees, compare, disagrees, evaluate, outside, unchecked

_TEST_IT = "Test the claim with sage_check"


def _counting_variables(term: Term) -> set[str]:
    ranges = (part for part in terms.parts_of(term) if part.op in ("sum", "product"))
    return terms.variables(*(end for part in ranges for end in part.args[2:]))


def check_rewriting(answer: Answer) -> Verdict:
    """Check simplify and its kin, and factor."""
    before, after = SR(answer.arguments[0]), SR(answer.value)
    if before.is_relational() and after.is_relational():
        old, new = read_relation(before).difference, read_relation(after).difference
    else:
        old, new = read(before), read(after)
    if old == new:
        return agrees("unchanged")
    region = verdicts.region_of(answer, terms.variables(old, new))
    tolerance = verdicts.tolerance_for(old, new)

    def test(point: Values) -> Verdict:
        sides = substitute(old, point), substitute(new, point)
        wanted, found = map(evaluate, sides)
        if not (wanted.is_finite and found.is_finite):
            return outside(f"the {'answer' if wanted.is_finite else 'input'} has no value")
        is_same = compare(
            wanted.near, found.near, tolerance, 0 if wanted.near.is_nonzero() else tolerance
        )
        if is_same:
            return agrees("by its values" if point else "numerically")
        doubts = wanted.doubts, found.doubts
        if (
            wanted.doubts.left_the_reals and point
        ):  # Combining logarithms is documented to ignore it.
            return outside("the input is not real, and they differ by a choice of branch")
        if (
            wanted.doubts.left_the_reals
            or before.is_relational()
            or any(x.is_by_convention for x in doubts)
        ):
            return unchecked("the value depends on a choice of branch")
        if is_same is None or any(x.is_unconfirmed for x in doubts):
            return unchecked("it can't be evaluated closely")
        texts = show_apart(wanted.near, found.near)
        return accuse(
            lambda: verdicts.same(*sides),
            f"{describe(point)}the input is {texts[0]}, but the answer is {texts[1]}",
            "Keep the original form, or assume() the signs that are meant",
        )

    return verdicts.overall(
        verdicts.samples(region, _counting_variables(old), region.names, more=6), test
    )


def check_approximation(answer: Answer) -> Verdict:
    exact, value = read(answer.arguments[0]), answer.value
    bits = value.prec() if hasattr(value, "prec") else 53
    if terms.contains(exact, *terms.BINDERS):
        bits = min(bits, 30)  # Those are computed by other routines, with a looser aim.
    has_floats = terms.contains(exact, "float")
    if has_floats:
        bits = min(bits, 53)
    evaluator = Calculator(max(128, bits + 64), blur=2.0**-48)
    most_bits = 0 if has_floats else max(10_000, 5 * evaluator.bits)
    ball = sharp(exact, {}, evaluator, good_bits=bits, most_bits=most_bits)
    claimed = Calculator(evaluator.bits).value(read(value), {})
    if not is_finite(ball):
        raise Unknown("it can't be evaluated")
    gap, half = size(ball - claimed), RR(2) ** -(bits // 2)
    if gap + error(ball) <= half * size(ball):
        good = int(-((gap + error(ball)) / size(ball)).log10()) if gap else bits
        return agrees(f"to {good} digits only" if good < 0.3 * bits - 4 else "in Arb's balls")
    if ball.contains_zero() and gap + error(ball) <= half:
        return agrees("it is 0, but for rounding")
    doubts = evaluator.doubts
    if doubts.is_by_convention or doubts.is_unconfirmed:
        raise Unknown("the value depends on a choice of branch")
    if gap <= 4 * error(ball) + half * size(ball) or bits < 20:
        raise Unknown("too few digits are known")
    found, told = show_apart(ball, claimed)
    allowed = terms.multiply(terms.number(QQ(2) ** -(bits // 2)), terms.call("abs", exact))
    return accuse(
        lambda: verdicts.within_of(exact, read(value), allowed),
        f"the value is {found}, not {told}",
        "Digits were lost: ask for many more, as in .n(digits=100)",
    )


def check_truth(answer: Answer) -> Verdict:
    relation = read_relation(answer.arguments[0])
    if terms.contains(relation.difference, "float", "infinity"):
        raise Unknown("it compares floats or infinities")
    names = terms.variables(relation.left, relation.right)
    if not names:
        return _check_closed(relation, answer.value)
    # Of an inequation, Sage's True means only that the sides aren't identically equal.
    says_always = answer.value != (relation.symbol == "!=")
    if relation.symbol == "!=":
        relation = Relation(relation.left, "==", relation.right)
    region, failures = verdicts.region_of(answer, names), []

    def test(point: Values) -> Verdict:
        seen = leaning(at(relation, point))
        if (
            seen.doubts.left_the_reals
            or seen.doubts.is_by_convention
            or seen.lean == Lean.UNDEFINED
        ):
            return outside("it has no real value")
        if seen.lean > Lean.UNDEFINED:
            return agrees("by its values")
        if seen.lean > Lean.TIE_FAILS:
            return unchecked(seen.words)
        failures.append(point)
        if says_always and answer.value:
            return accuse(lambda: at(relation, point), describe(point) + seen.words, _TEST_IT)
        return unchecked("False means only that Sage found no proof")

    points = verdicts.samples(
        region, _counting_variables(relation.difference), region.names, more=6
    )
    found = verdicts.overall(points, test)
    if says_always:
        return found
    if failures:
        return agrees(f"{describe(failures[0])}it fails, so it doesn't always hold")
    if not answer.value and region.facts.is_defined(relation.difference):
        attempt = Attempt(Statement(region.kinds, region.hypotheses, relation))
        if theorem := attempt.proof():
            words = "it is True, by a proof: Sage's False means only that it found none"
            return disagrees(theorem, words, _TEST_IT)
    raise Unknown("Sage may just have found no proof: real sample points show no counterexample")


def _check_closed(relation: Relation, value: bool) -> Verdict:
    seen = leaning(relation)
    if (
        seen.lean in (Lean.MEANINGLESS, Lean.UNCLEAR, Lean.UNDEFINED)
        or seen.doubts.is_by_convention
    ):
        raise Unknown("the sides can't be compared")
    if (seen.lean > Lean.UNDEFINED) == value and seen.lean in (Lean.HOLDS, Lean.FAILS):
        return agrees("in Arb's balls")
    theorem = closed_theorem(relation)
    if theorem and theorem.is_true != value:
        words = (
            seen.words if seen.lean in (Lean.HOLDS, Lean.FAILS) else "the kernel decides it exactly"
        )
        return disagrees(theorem, f"it is {theorem.is_true}: {words}", _TEST_IT)
    if theorem or (seen.lean > Lean.UNDEFINED) == value:
        return agrees("exactly" if theorem else "numerically")
    raise Unknown(f"{seen.words}, so Sage may just have found no proof")
