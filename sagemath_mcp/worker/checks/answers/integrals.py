"""Definite integrals by quadrature, and antiderivatives by differentiation."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import Any

from sage.all import QQ, RR, SR

from ..arguments import limits_of_integration
from ..estimate.differences import derivative_at
from ..estimate.excision import Diverges, excised
from ..estimate.jumps import jumps_of
from ..estimate.operations import Calculator, estimate
from ..estimate.oscillation import oscillating
from ..estimate.quadrature import Integral, quadrature
from ..estimate.rough import Rough, error, scale_in_bits, size, without_floats
from ..expressions import read, to_sage
from ..frozen import expression_of
from ..kernel import terms
from ..kernel.balls import field_of, is_finite
from ..kernel.calculus import derivative_term
from ..kernel.functions import substitute
from ..kernel.records import Ball
from ..kernel.terms import Term, Unknown
from ..printing import describe, show, show_apart
from ..records import Answer
from ..search.regions import Region, Values
from . import corners, corrections, verdicts
from .verdicts import Repair, Verdict, accuse, agrees, compare, evaluate, outside, same, unchecked


def check_integral(answer: Answer) -> Verdict:
    given = verdicts.named(answer, "expression", "v", "a", "b")
    function = SR(given["expression"])
    v, a, b = limits_of_integration(function, given["v"], given["a"], given["b"])
    body, value = read(function), read(answer.value)
    verdicts.refuse_unevaluated(value)
    if a is None:
        return _check_antiderivative(body, str(v), value, answer)
    whole = terms.call("integrate", body, terms.variable(v), read(a), read(b))
    points = verdicts.samples(verdicts.region_of(answer, terms.variables(whole, value)))
    return verdicts.overall(points, lambda point: _check_definite(whole, answer.value, point))


def repair_integral(answer: Answer) -> Iterator[Repair]:
    given = verdicts.named(answer, "expression", "v", "a", "b")
    function = SR(given["expression"])
    v, a, b = limits_of_integration(function, given["v"], given["a"], given["b"])
    others = corrections.by_other_algorithms(
        answer, lambda **how: function.integral(v, a, b, **how)
    )
    if a is None:
        yield from others
        return
    whole = terms.call("integrate", read(function), terms.variable(v), read(a), read(b))
    pieces = [] if terms.variables(whole) else corners.around_corners(_as_integral(whole), 14)
    if pieces:
        yield Repair(corrections.certain_digits(corners.total(pieces).value, 12), is_rough=True)
    else:
        yield from corrections.in_digits(whole)
    yield from corrections.by_the_kernel(whole)
    for value in corrections.attempted(0.5, lambda: _piece_by_piece(function, v, pieces)):
        yield Repair(str(value))
    yield from others


def _as_integral(whole: Term) -> Integral:
    body, bound, start, stop = whole.args
    return Integral(body, bound.data, start, stop, {})


def _piece_by_piece(function: Any, v: Any, pieces: list[corners.Piece]) -> Any:
    """Between two corners Sage's answer is most often right, but for its sign."""
    values = []
    for integral, found in pieces:
        value = function.integral(v, to_sage(integral.start), to_sage(integral.stop))
        ball = evaluate(read(value)).near
        values.append(next(s * value for s in (1, -1) if compare(s * ball, found.value, 1e-12)))
    return sum(values[1:], values[0]).expand()


def _check_definite(whole: Term, expression: Any, point: Values) -> Verdict:
    value = read(expression)
    tolerance = max(verdicts.tolerance_for(whole, value), 1e-9)
    whole, value = substitute(whole, point), substitute(value, point)
    integral, evaluator = _as_integral(whole), Calculator(128)
    is_infinite = value.op == "infinity"
    told = None if is_infinite else evaluate(value)
    claimed = told.near if told else evaluator.undefined()
    if told and not told.is_finite:
        return (outside if point else unchecked)("the answer has no value")
    rough = quadrature(integral, evaluator)
    if rough.has_converged and compare(rough.value, claimed, tolerance, rough.mass):
        return agrees("by quadrature")
    pieces = [] if rough.has_converged else corners.around_corners(integral)
    if pieces and compare(
        corners.total(pieces).value, claimed, tolerance, corners.total(pieces).mass
    ):
        return agrees("by quadrature")
    is_real = not evaluator.doubts.left_the_reals
    scale = max(0 if is_infinite else size(claimed), RR(1e-40))
    scale = max(scale, rough.mass if rough.has_converged else min(rough.mass, max(scale, 1)))
    try:
        ball = excised(integral, evaluator, scale * 1e-8)
    except Diverges as divergence:
        if is_infinite and divergence.sign == value.data:
            return agrees(str(divergence))
        # Where the sides of a pole cancel, a principal value may be meant, but that is real.
        may_be_principal = not divergence.sign and (not is_real or claimed.imag().contains_zero())
        if is_infinite or point or may_be_principal:
            return unchecked(divergence)
        return accuse(lambda: same(whole, value), f"{divergence}, so it is not {show(claimed)}")
    except Unknown:
        ball = evaluator.undefined()
    if pieces and is_finite(ball) and ball.overlaps(corners.total(pieces).value):
        ball = min(ball, corners.total(pieces).value, key=error)
    is_loose = error(ball) > max(size(ball), scale) / 100
    if is_loose or (compare(ball, claimed, tolerance, scale) is None and not is_infinite):
        ball = _by_other_rules(integral, evaluator)
    is_same = compare(ball, claimed, tolerance, scale)
    if is_same:
        return agrees("by quadrature")
    if not is_finite(ball):
        return unchecked("quadrature gave no estimate")
    if evaluator.doubts.is_unconfirmed or (is_same is None and not is_infinite):
        return unchecked(f"an unconfirmed estimate is {show(ball)}")
    if tolerance > 1e-9 and size(ball - claimed) < 1e-12:
        return unchecked(f"it is lost in the rounding of floats; numerically {show(ball)}")
    is_ambiguous = told and told.doubts.is_by_convention
    is_ambiguous = is_ambiguous and not verdicts.is_as_sage_evaluates(claimed, expression, point)
    if not is_real or evaluator.doubts.is_by_convention or is_ambiguous:
        return unchecked(f"it depends on a branch; the principal one gives {show(ball)}")
    texts = show_apart(ball, claimed)
    words = (
        f"{describe(point)}numerically {texts[0]}, not {'infinite' if is_infinite else texts[1]}"
    )
    return accuse(lambda: same(whole, value), words)


def _by_other_rules(integral: Integral, evaluator: Rough) -> Ball:
    """Trouble that Arb can't enclose lies far out, or more often than not at 0."""
    if "infinity" in (integral.start.op, integral.stop.op):
        return oscillating(integral, evaluator)
    evaluator.doubts.is_unconfirmed = True
    halves = [
        quadrature(part, evaluator)
        for part in (integral._replace(stop=terms.ZERO), integral._replace(start=terms.ZERO))
    ]
    if not all(half.has_converged for half in halves):
        raise Unknown("quadrature did not converge")
    return halves[0].value + halves[1].value


def _check_antiderivative(body: Term, name: str, value: Term, answer: Answer) -> Verdict:
    region = verdicts.region_of(answer, terms.variables(body, value) | {name})
    if region.is_integer(name):
        raise Unknown(f"{name} is assumed to be an integer")
    tolerance = verdicts.tolerance_for(body, value)

    def at(point: Values) -> Verdict:
        wanted = evaluate(substitute(body, point))
        if wanted.doubts.left_the_reals or not wanted.is_finite:
            return outside("the integrand has no real value")
        slope = derivative_at(value, point, name, 1, wanted.doubts)
        if not is_finite(slope):
            return outside("the answer has no derivative")
        is_same = compare(
            wanted.near, slope, tolerance, 0 if wanted.near.is_nonzero() else tolerance
        )
        if is_same:
            return agrees("by differentiation")
        if is_same is None or wanted.doubts.is_by_convention:
            return unchecked("the answer can't be evaluated")
        found, needed = show_apart(slope, wanted.near)
        return accuse(
            lambda: same(*(substitute(x, point) for x in (derivative_term(value, name), body))),
            f"{describe(point)}the answer's derivative is {found}, but the integrand is {needed}",
        )

    # The integrand may be real on a small part of the line only.
    real = (x for x in region.points([name], tries=120) if _is_real(substitute(body, x)))
    points = itertools.chain(verdicts.samples(region), itertools.islice(real, 10))
    found = verdicts.overall(region.allowed(points), at)
    if found.verdict == "agrees" and (jump := needless_jump(value, [body], name, region)):
        return verdicts.doubtful(f"{jump}, where the integrand is continuous")
    return found


def needless_jump(value: Term, continuous: list[Term], name: str, region: Region) -> str:
    """Describe a jump of the value at a place around which the other terms are real and bounded."""
    others = {key: x for key, x in next(region.points(), {}).items() if key != name}
    value, *continuous = (substitute(x, others) for x in (value, *continuous))
    for jump in jumps_of(value, name) if terms.variables(value) == {name} else ():
        sides = [QQ(jump.place + gap) for gap in (-1e-3, 1e-3)]
        around = field_of(64)(sides[0]).union(field_of(64)(sides[1]))
        balls = (Calculator(64).value(x, {name: around}) for x in continuous)
        if all(region.allows({**others, name: terms.number(x)}) for x in sides):
            if all(is_finite(x) and x.is_real() and error(x) < 0.1 * (1 + size(x)) for x in balls):
                return describe(others) + jump.words(name)
    return ""


def _is_real(term: Term) -> bool:
    found = estimate(term, most_bits=0)
    return found.is_finite and not found.doubts.left_the_reals


def _numerical_question(answer: Answer) -> tuple[dict[str, Any], Integral]:
    given = verdicts.named(
        answer, "func", "a", "b", "algorithm", "max_points", "params", "eps_abs", "eps_rel"
    )
    function, a, b = expression_of(given["func"]), given["a"], given["b"]
    if isinstance(a, list):
        a, b = a
    # In SR a callable expression loses the order of its arguments.
    name, *others = map(str, getattr(function, "arguments", tuple)() or ["x"])
    body = substitute(read(SR(function)), dict(zip(others, map(read, given["params"] or ()))))
    return given, Integral(body, name, _end(a), _end(b), {})


def repair_numerical_integral(answer: Answer) -> Iterator[Repair]:
    body, name, start, stop, _ = _numerical_question(answer)[1]
    whole = terms.call("integrate", body, terms.variable(name), start, stop)
    for digits in corrections.in_digits(whole):
        count = max(len(re.sub(r"e.*|\.0$|\D", "", digits.text).lstrip("0")), 6)
        yield Repair(f"({digits.text}, {abs(float(digits.text)) * 10.0 ** (1 - count):.0e})")


def check_numerical_integral(answer: Answer) -> Verdict:
    given, integral = _numerical_question(answer)
    body, name, ends = integral.body, integral.name, (integral.start, integral.stop)
    value, stated = map(RR, answer.value)
    if value.is_NaN() or value.is_infinity() or stated.is_NaN():
        raise Unknown("the answer is not finite")
    evaluator = Calculator(128)
    claimed = evaluator.field(value)
    rough = quadrature(integral, evaluator)
    # GSL also stops at an absolute error of 1e-6, but then it must not state a smaller one.
    scale = max(abs(value), min(rough.mass, 1), RR(1e-30))
    allowed = 10 * max(stated, RR(given["eps_abs"] or 0), RR(given["eps_rel"] or 1e-6) * scale)
    whole = terms.call("integrate", body, terms.variable(name), *ends)
    implied = verdicts.within_of(whole, read(value), read(allowed))
    is_met = rough.has_converged and size(rough.value - claimed) < allowed < rough.mass
    # Both rules may miss the same peak, which takes a long range or a large constant to write.
    is_tame = scale_in_bits(without_floats(body)) < 12
    if (
        is_met
        and is_tame
        and all(x.op != "infinity" and size(evaluate(x).near) < 100 for x in ends)
    ):
        return agrees("by another quadrature")
    try:
        ball = excised(integral, evaluator, allowed / 1e4)
    except Diverges as divergence:
        if divergence.sign:
            words = f"{divergence}, so it is not {show(claimed)}"
            return accuse(lambda: same(whole, terms.number(read(value).data)), words)
        raise
    except Unknown:
        if is_met:
            return agrees("by another quadrature")
        raise
    gap, doubts = size(ball - claimed), evaluator.doubts
    if gap + error(ball) <= 2 * allowed:
        return agrees("within its stated error")
    if gap <= allowed + 4 * error(ball) or doubts.left_the_reals or doubts.is_unconfirmed:
        raise Unknown("quadrature did not converge")
    found, told = show_apart(ball, claimed)
    return accuse(
        lambda: implied,
        f"Arb's integrator gives {found}, not {told}",
    )


def _end(value: Any) -> Term:
    if isinstance(value, float) and abs(value) == float("inf"):
        return terms.infinity(1 if value > 0 else -1)
    end = read(value)
    return terms.number(QQ(end.data)) if end.op == "float" else end
