"""Definite integrals by quadrature, and antiderivatives by differentiation."""

from __future__ import annotations

import itertools
from typing import Any

from sage.all import QQ, RR, SR

from ..arguments import limits_of_integration
from ..frozen import FrozenFunction
from ..numeric import terms
from ..numeric.balls import Doubts, Evaluator, error, is_finite, show, show_apart, size
from ..numeric.differences import derivative_at
from ..numeric.domain import Domain, Point, describe
from ..numeric.enclosure import Diverges, enclose
from ..numeric.functions import Ball
from ..numeric.operations import Calculator
from ..numeric.oscillation import oscillating
from ..numeric.quadrature import Integral, estimate
from ..numeric.terms import Term, Unknown
from ..records import Answer
from . import verdicts
from .verdicts import Verdict, agrees, compare, disagrees, doubtful, evaluate

_ADVICE = "Try algorithm='sympy' or 'giac', or split the range where the integrand changes form"


def check_integral(answer: Answer) -> Verdict:
    given = verdicts.named(answer, "expression", "v", "a", "b")
    function = SR(given["expression"])
    v, a, b = limits_of_integration(function, given["v"], given["a"], given["b"])
    body, value = terms.read(function), terms.read(answer.value)
    verdicts.refuse_unevaluated(value)
    if a is None:
        return _check_antiderivative(body, str(v), value, answer)
    whole = terms.call("integrate", body, terms.variable(v), terms.read(a), terms.read(b))
    domain = Domain(answer.assumptions, terms.variables(whole, value))
    points = itertools.islice(domain.points(), 4)
    return verdicts.overall(
        (_check_definite(whole, answer.value, point) for point in points), enough=2
    )


def _check_definite(whole: Term, expression: Any, point: Point) -> Verdict:
    value = terms.read(expression)
    tolerance = max(verdicts.tolerance_for(whole, value), 1e-9)
    body, bound, start, stop = terms.substitute(whole, point).args
    integral = Integral(body, bound.data, start, stop, {})
    value = terms.substitute(value, point)
    doubts, evaluator = Doubts(), Calculator(128)
    is_infinite = value.op == "infinity"
    claimed = evaluator.undefined() if is_infinite else evaluate(value, doubts)
    if not is_infinite and not is_finite(claimed):
        return Verdict("unchecked", "the answer can't be evaluated")
    rough = estimate(integral, evaluator)
    if rough.has_converged and compare(rough.value, claimed, tolerance, rough.mass):
        return agrees("by quadrature")
    is_real = not evaluator.doubts.left_the_reals
    scale = max(0 if is_infinite else size(claimed), RR(1e-40))
    scale = max(scale, rough.mass if rough.has_converged else min(rough.mass, max(scale, 1)))
    try:
        ball = enclose(integral, evaluator, scale * 1e-8)
    except Diverges as divergence:
        if is_infinite and divergence.sign == value.data:
            return agrees(str(divergence))
        # Where the sides of a pole cancel, a principal value may be meant, but that is real.
        may_be_principal = not divergence.sign and (not is_real or claimed.imag().contains_zero())
        if is_infinite or point or may_be_principal:
            return Verdict("unchecked", f"{describe(point)}{divergence}")
        return doubtful(f"{divergence}, so it is not {show(claimed)}")
    except Unknown:
        ball = evaluator.undefined()
    is_loose = error(ball) > max(size(ball), scale) / 100
    if (
        is_loose
        or not is_finite(ball)
        or (compare(ball, claimed, tolerance, scale) is None and not is_infinite)
    ):
        try:
            ball = _by_other_rules(integral, evaluator)
        except Unknown as reason:
            return Verdict("unchecked", str(reason))
    same = compare(ball, claimed, tolerance, scale)
    if same:
        return agrees("by quadrature")
    if evaluator.doubts.is_unconfirmed or (same is None and not is_infinite):
        return Verdict("unchecked", f"{describe(point)}an unconfirmed estimate is {show(ball)}")
    if tolerance > 1e-9 and size(ball - claimed) < 1e-12:
        return Verdict(
            "unchecked", f"it is lost in the rounding of floats; numerically {show(ball)}"
        )
    is_ambiguous = doubts.is_by_convention and not verdicts.is_as_sage_evaluates(
        claimed, expression, point
    )
    if not is_real or evaluator.doubts.is_by_convention or is_ambiguous:
        return Verdict("unchecked", f"it depends on a branch; the principal one gives {show(ball)}")
    found, told = show_apart(ball, claimed)
    told = "infinite" if is_infinite else told
    alarm = doubtful if evaluator.doubts.is_estimate else disagrees
    return alarm(f"{describe(point)}numerically {found}, not {told}", _ADVICE)


def _by_other_rules(integral: Integral, evaluator: Evaluator) -> Ball:
    """Trouble that Arb can't enclose lies far out, or more often than not at 0."""
    if "infinity" in (integral.start.op, integral.stop.op):
        return oscillating(integral, evaluator)
    evaluator.doubts.is_unconfirmed = True
    halves = [
        estimate(part, evaluator)
        for part in (integral._replace(stop=terms.ZERO), integral._replace(start=terms.ZERO))
    ]
    if not all(half.has_converged for half in halves):
        raise Unknown("quadrature did not converge")
    return halves[0].value + halves[1].value


def _check_antiderivative(body: Term, name: str, value: Term, answer: Answer) -> Verdict:
    domain = Domain(answer.assumptions, terms.variables(body, value) | {name})
    if domain.is_integer(name):
        raise Unknown(f"{name} is assumed to be an integer")
    tolerance = verdicts.tolerance_for(body, value)

    def at(point: Point) -> Verdict:
        doubts = Doubts()
        wanted = evaluate(terms.substitute(body, point), doubts)
        if doubts.left_the_reals or not is_finite(wanted):
            return Verdict("unchecked", "the integrand is not real at any sample point")
        slope = derivative_at(value, point, name, 1, doubts)
        same = compare(wanted, slope, tolerance)
        if same:
            return agrees("by differentiation")
        if same is None or doubts.is_by_convention:
            return Verdict("unchecked", "the answer can't be evaluated")
        found, needed = show_apart(slope, wanted)
        return doubtful(
            f"{describe(point)}the answer's derivative is {found}, but the integrand is {needed}",
            f"It may hold on part of the line only: assume() a range for {name}, or try "
            "algorithm='sympy' or 'giac'",
        )

    return verdicts.overall(map(at, domain.points(signed=[name], tries=120)), enough=10)


def check_numerical_integral(answer: Answer) -> Verdict:
    given = verdicts.named(
        answer, "func", "a", "b", "algorithm", "max_points", "params", "eps_abs", "eps_rel"
    )
    function, a, b = given["func"], given["a"], given["b"]
    if isinstance(a, list):
        a, b = a
    if isinstance(function, FrozenFunction):
        function = function.formula()
    if type(function).__module__.startswith("sage.functions"):
        function = function(SR.var("x"))
    if isinstance(function, FrozenFunction) or (
        callable(function) and not hasattr(function, "variables")
    ):
        raise Unknown("the integrand is a Python function that does more than arithmetic")
    # In SR a callable expression loses the order of its arguments.
    name, *others = map(str, getattr(function, "arguments", tuple)() or ["x"])
    function = SR(function)
    parameters = dict(zip(others, map(terms.read, given["params"] or ())))
    ends = [_end(a), _end(b)]
    integral = Integral(terms.substitute(terms.read(function), parameters), name, *ends, {})  # type: ignore[call-arg,arg-type]
    value, stated = map(RR, answer.value)
    if value.is_NaN() or value.is_infinity() or stated.is_NaN():
        raise Unknown("the answer is not finite")
    allowed = 10 * max(
        stated, RR(given["eps_abs"] or 1e-6), RR(given["eps_rel"] or 1e-6) * abs(value)
    )
    evaluator = Calculator(128)
    claimed = evaluator.field(value)
    rough = estimate(integral, evaluator)
    # Both rules may miss the same peak, and then both see next to nothing.
    is_short = all(end.op != "infinity" and size(evaluate(end)) < 100 for end in ends)
    if rough.has_converged and size(rough.value - claimed) < allowed < rough.mass and is_short:
        return agrees("by another quadrature")
    try:
        ball = enclose(integral, evaluator, allowed / 1e4)
    except Diverges as divergence:
        if divergence.sign:
            return doubtful(f"{divergence}, so it is not {show(claimed)}")
        raise
    except Unknown:
        if rough.has_converged and size(rough.value - claimed) < allowed < rough.mass:
            return agrees("by another quadrature")
        raise
    gap = size(ball - claimed)
    if gap + error(ball) <= 2 * allowed:
        return agrees("within its stated error")
    if (
        gap <= allowed + 4 * error(ball)
        or evaluator.doubts.left_the_reals
        or evaluator.doubts.is_unconfirmed
    ):
        raise Unknown("quadrature did not converge")
    found, told = show_apart(ball, claimed)
    return (doubtful if evaluator.doubts.is_estimate else disagrees)(
        f"Arb's integrator gives {found}, not {told}",
        "Split the range around the integrand's peaks, or use CBF.integral",
    )


def _end(value: Any) -> Term:
    if isinstance(value, float) and abs(value) == float("inf"):
        return Term("infinity", (), 1 if value > 0 else -1)
    end = terms.read(value)
    return terms.number(QQ(end.data)) if end.op == "float" else end
