"""Answers that must keep a value: a rewritten expression, an approximation, a truth."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from sage.all import QQ, RR, SR

from ..estimate import cuts
from ..estimate.leanings import Lean, leaning
from ..estimate.operations import Calculator
from ..estimate.rough import error, sharp, size
from ..expressions import Assumed, read, read_relation
from ..kernel import terms
from ..kernel.balls import is_finite
from ..kernel.functions import substitute, with_args
from ..kernel.records import Ball
from ..kernel.statements import Relation, Statement
from ..kernel.terms import Term, Unknown
from ..printing import describe, show, show_apart
from ..records import Answer
from ..search.attempts import Attempt, closed_theorem
from ..search.regions import Region, Values, at
from . import corrections, verdicts
from .verdicts import (
    Repair,
    Verdict,
    accuse,
    agrees,
    compare,
    disagrees,
    evaluate,
    outside,
    unchecked,
)

_KEEP_LOGARITHMS = ("simplify", "simplify_full", "full_simplify")
_OF_COMPLEX_NUMBERS = ("conjugate", "real_part", "imag_part", "arg")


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
        if wanted.doubts.left_the_reals and point:
            # Combining logarithms is documented to ignore branches, but splitting one is not.
            if wanted.doubts.unreal == {"log"} and answer.operation in _KEEP_LOGARITHMS:
                if is_same is False and not before.is_relational():
                    return verdicts.doubtful(_differing(point, wanted.near, found.near))
            return unchecked("the input is not real, and they differ by a choice of branch")
        if (
            wanted.doubts.left_the_reals
            or before.is_relational()
            or any(x.is_by_convention for x in doubts)
        ):
            return unchecked("the value depends on a choice of branch")
        if is_same is None or any(x.is_unconfirmed for x in doubts):
            return unchecked("it can't be evaluated closely")
        return accuse(lambda: verdicts.same(*sides), _differing(point, wanted.near, found.near))

    found = verdicts.overall(
        verdicts.samples(region, _counting_variables(old), region.names, more=6), test
    )
    return _off_the_line(old, new, region, answer, found) if found.verdict == "agrees" else found


def _differing(point: Values, wanted: Ball, found: Ball) -> str:
    texts = show_apart(wanted, found)
    return f"{describe(point)}the input is {texts[0]}, but the answer is {texts[1]}"


def _off_the_line(old: Term, new: Term, region: Region, answer: Answer, found: Verdict) -> Verdict:
    """Maxima takes variables for real. That is a fault where the caller shows that they are not."""
    declared = Assumed(answer.assumptions).kinds
    parts = (x for x in terms.parts_of(old) if x.op in _OF_COMPLEX_NUMBERS)
    is_shown = terms.variables(*parts) | {"z"} | set(declared)
    base = next(region.points(), {})
    for name in (name for name in base if not region.is_real(name)):
        point = {
            **base,
            name: terms.add(terms.number(-2), terms.multiply(terms.number(7), terms.I)),
        }
        wanted, told = (evaluate(substitute(x, point)) for x in (old, new))
        is_clear = not (wanted.doubts.is_by_convention or told.doubts.is_by_convention)
        if (
            region.allows(point)
            and is_clear
            and compare(wanted.near, told.near, 1e-5, 1e-9) is False
        ):
            words = f"it holds for real {name} only: {_differing(point, wanted.near, told.near)}"
            return verdicts.doubtful(words) if name in is_shown else agrees(words)
    return found


def check_arccosh(answer: Answer) -> Verdict:
    """Sage rewrites it as it builds it, so `.n()` comes too late to see the fault."""
    exact, told = terms.call("arccosh", read(answer.arguments[1])), evaluate(read(answer.value))
    if compare(evaluate(exact).near, told.near, 1e-12):
        return agrees("in Arb's balls")
    return _on_a_cut(exact, told.near, 53)


def repair_arccosh(answer: Answer) -> Iterator[Repair]:
    yield Repair(f"I*pi + arccosh({-SR(answer.arguments[1])})")


def _unreflected(term: Term) -> Term:
    """Mend I*pi - arccosh(c), which Sage makes of arccosh(-c) also when a value is substituted."""
    args = list(map(_unreflected, term.args))
    for index, part in enumerate(args if term.op == "add" else ()):
        inner = [x for x in part.args if x.op == "arccosh"] if part.op == "mul" else [part]
        if len(inner) == 1 and inner[0].op == "arccosh" and not terms.variables(part):
            turn = terms.multiply(terms.divide(part, inner[0]), terms.I, terms.PI)
            rest = (evaluate(terms.add(turn, other)).near for other in args)
            if any(x.contains_zero() and error(x) < 1e-20 for x in rest):
                args[index] = terms.negate(part)
    return with_args(term, tuple(args)) if args else term


def _meant(answer: Answer) -> Term:
    exact = read(answer.arguments[0])
    return _unreflected(exact) if terms.contains(exact, "arccosh") else exact


def check_approximation(answer: Answer) -> Verdict:
    exact = _meant(answer)
    found = _check_digits(exact, answer.value)
    if found.is_alarm and exact != read(answer.arguments[0]):
        return verdicts.doubtful(
            f"it holds I*pi - arccosh(c), which Sage wrongly makes of arccosh(-c); "
            f"if that was meant, {found.evidence}"
        )
    return found


def _check_digits(exact: Term, value: Any) -> Verdict:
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
    if evaluator.doubts.is_unconfirmed:
        raise Unknown("it can't be evaluated closely")
    if evaluator.doubts.is_by_convention:
        return _on_a_cut(exact, claimed, bits)
    if gap <= 4 * error(ball) + half * size(ball) or bits < 20:
        raise Unknown("too few digits are known")
    found, told = show_apart(ball, claimed)
    allowed = terms.multiply(terms.number(QQ(2) ** -(bits // 2)), terms.call("abs", exact))
    return accuse(
        lambda: verdicts.within_of(exact, read(value), allowed),
        f"the value is {found}, not {told}",
    )


def _on_a_cut(exact: Term, claimed: Ball, bits: int) -> Verdict:
    """Each convention takes a function's limit from one side of its cut."""
    fair = cuts.values_by_any_convention(exact, max(128, bits + 64))
    allowed = RR(2) ** -(bits // 2)
    if any(size(x - claimed) <= 4 * error(x) + allowed * max(size(x), 1) for x in fair):
        raise Unknown("the value depends on a choice of branch")
    return verdicts.miscalculated(
        f"the value is {show(fair[0])}, and on neither side of a branch cut is it {show(claimed)}"
    )


def repair_approximation(answer: Answer) -> Iterator[Repair]:
    exact = read(answer.arguments[0])
    if exact != _meant(answer):  # The caller may have written it so.
        return
    bits = answer.value.prec() if hasattr(answer.value, "prec") else 53
    if terms.contains(exact, "float", *terms.BINDERS):
        yield from corrections.in_digits(exact)
    else:
        ball = sharp(exact, {}, Calculator(bits + 64), good_bits=bits + 8, most_bits=50_000 + bits)
        yield Repair(corrections.certain_digits(ball, int(bits * 0.301)))


def repair_rewriting(answer: Answer) -> Iterator[Repair]:
    yield Repair(str(SR(answer.arguments[0])), "Keep it as it was")


def repair_truth(answer: Answer) -> Iterator[Repair]:
    yield Repair(str(not answer.value))


def check_truth(answer: Answer) -> Verdict:
    relation = read_relation(answer.arguments[0])
    if terms.contains(relation.difference, "float", "infinity"):
        raise Unknown("it compares floats or infinities")
    names = terms.variables(relation.left, relation.right)
    if not names:
        return check_closed(relation, answer.value)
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
            return accuse(lambda: at(relation, point), describe(point) + seen.words)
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
            return disagrees(theorem, words)
    raise Unknown("Sage may just have found no proof: real sample points show no counterexample")


def check_closed(relation: Relation, value: bool) -> Verdict:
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
        return disagrees(theorem, f"it is {theorem.is_true}: {words}")
    if theorem or (seen.lean > Lean.UNDEFINED) == value:
        return agrees("exactly" if theorem else "numerically")
    raise Unknown(f"{seen.words}, so Sage may just have found no proof")
