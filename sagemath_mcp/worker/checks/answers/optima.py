"""Numerical minima and maxima: whether the point is allowed, and whether a better one lies beside it.

Sage promises a local optimum only, so a better point far away is mentioned, and is no fault.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sage.all import QQ, RR, SR
from sage.symbolic.expression import Expression

from ..estimate.floats import Floats, in_floats
from ..estimate.operations import Calculator
from ..estimate.rough import size, without_floats
from ..expressions import read
from ..frozen import FrozenFunction, expression_of
from ..kernel import intervals, terms
from ..kernel.balls import field_of, is_finite
from ..kernel.calculus import derivative
from ..kernel.functions import substitute
from ..kernel.records import Ball
from ..kernel.terms import Term, Unknown
from ..printing import show, show_apart
from ..records import Answer
from . import corrections, verdicts, zeros
from .verdicts import LOST, Repair, Verdict, agrees, doubtful, miscalculated

_MAX_VARIABLES = 12
_BRENTS_TOLERANCE = 1.48e-8
_SLACK = 1e-3  # COBYLA keeps its constraints to 2e-4, and the simplex method stops at 1e-4.
_LOOSER = ("tol", "xtol", "ftol", "gtol", "rhoend", "catol", "pgtol", "factr", "accuracy")


def _on_a_line(answer: Answer) -> tuple[Term, str, Any, Any, float]:
    """Return what is minimised, and the rest of the question."""
    body, *rest = zeros.function_and_range(answer, "tol")
    return (terms.negate(body) if "maximum" in answer.operation else body, *rest)  # type: ignore[return-value]


def check_extremum(answer: Answer) -> Verdict:
    body, name, low, high, allowed = _on_a_line(answer)
    sign, kind = (-1, "maximum") if "maximum" in answer.operation else (1, "minimum")
    told, place = (RR(x).exact_rational() for x in answer.value)

    def height(x: Any) -> Any:
        """Unlike a float, it doesn't underflow."""
        ball = Calculator(192).value(body, {name: min(max(x, low), high)})
        if not (is_finite(ball) and ball.is_real()):
            raise Unknown("it has no real value close by")
        return ball.real().mid()

    def shown(x: Any) -> str:
        return f"at {name} = {float(x):.6g} it is {show(Calculator(128).field(sign * height(x)))}"

    here, scale = height(place), max(abs(place), min(high - low, 1))
    grid = [low + (high - low) * QQ((k, 257)) for k in range(258)]
    grid += [x for k in range(-12, 24) for x in (2 ** QQ(k), -(2 ** QQ(k))) if low < x < high]
    quick = in_floats(body, [name])
    heights = [(y, x) for x in grid if math.isfinite(y := quick([x]))]
    if not heights:
        raise Unknown("it can't be evaluated")
    spread, best = RR(max(heights)[0] - min(heights)[0]), min(heights)[1]
    gain = RR(here - height(best))
    is_bettered = gain > LOST * min(spread, abs(here) + gain) and gain > 1e-12
    if abs(here - sign * told) > LOST * (abs(here) + min(spread, 1)):
        return miscalculated(f"{shown(place)}, not {float(told):.6g}")
    radius = max(scale * RR(LOST), RR(10 * max(allowed, _BRENTS_TOLERANCE))).exact_rational()
    is_end = min(place - low, high - place) <= radius
    if is_end:
        height(
            low if place - low <= radius else high
        )  # Without a value there, it may have no bound.
    for step in (radius / 1000, radius / 30, radius):
        sides = [x for x in (place - step, place + step) if low <= x <= high]
        if all(height(x) >= here for x in sides):
            around = field_of(128)(min(sides, default=place)).union(
                field_of(128)(max(sides, default=place))
            )
            if sides[1:] and not is_finite(Calculator(128).value(body, {name: around})):
                if all(abs(height(x)) < abs(here) / 2 for x in sides) and abs(here) > 1000:
                    return doubtful(f"the function has a pole there, and no {kind}")
                raise Unknown("it may not be continuous there")
            is_flat = all(height(x) - here < 1e-13 * step / scale * gain for x in sides)
            if is_bettered and is_flat and (is_end or abs(here) < 1e-13 * gain):
                return doubtful(f"the function is flat there to within rounding; {shown(best)}")
            further = f" only: {shown(best)}" if is_bettered and abs(best - place) > radius else ""
            return agrees(f"it is a local {kind}{further}")
    if not is_bettered:
        return agrees(f"no point was found whose value is a better {kind}")
    slope = derivative(body, name)
    around = max(place - radius, low), min(place + radius, high)
    words = f"it is no local {kind}: the function has a slope there, and {shown(best)}"
    is_sure = all(zeros.has_one_sign(x, name, *around) for x in (slope.formula, *slope.corners))
    goes_out = (place - low <= radius and height(around[1]) > here) or (
        high - place <= radius and height(around[0]) > here
    )
    return miscalculated(words) if is_sure and not goes_out else doubtful(words)


def repair_extremum(answer: Answer) -> Iterator[Repair]:
    body, name, low, high, _ = _on_a_line(answer)
    turns = zeros.on_the_line(derivative(body, name).formula, name, (low, high))
    places = [(zero.term, zero.text) for zero in turns]
    for end in (low, high):
        simple = without_floats(Term("float", (), end))
        places.append((simple, str(simple.data)))
    heights = [(Calculator(128).value(substitute(body, {name: x}), {}), text) for x, text in places]
    real = [(ball, text) for ball, text in heights if is_finite(ball) and ball.is_real()]
    ball, text = min(real, key=lambda pair: pair[0].real().mid())
    ball = -ball if "maximum" in answer.operation else ball
    yield Repair(f"({'0' if ball.contains_zero() else corrections.certain_digits(ball)}, {text})")


class _Problem(NamedTuple):
    body: Term
    names: list[str]
    margins: list[Term]  # Each must not be negative.

    def ball(self, term: Term, point: Floats) -> Ball:
        return Calculator(128).value(term, dict(zip(self.names, map(float, point))))

    def shown(self, point: Floats) -> str:
        return "(" + ", ".join(f"{x:.6g}" for x in point) + ")"


def _problem(answer: Answer) -> _Problem:
    is_free = answer.operation == "minimize"
    given = verdicts.named(answer, "func", *([] if is_free else ["cons"]), "x0")
    count = len(answer.value)
    if count > _MAX_VARIABLES:
        raise Unknown("it has too many variables to check quickly")
    if any(option in given for option in _LOOSER):
        raise Unknown("it was given tolerances of its own")
    function = expression_of(given["func"], count)
    is_by_sorted_names = is_free and not isinstance(given["func"], FrozenFunction)
    variables = function.variables() if is_by_sorted_names else function.arguments()
    names = list(map(str, variables))
    if len(names) != count:
        raise Unknown("its variables are not clear")
    constraints = given.get("cons") or []
    margins = []
    for index, each in enumerate(constraints if isinstance(constraints, list) else [constraints]):
        if isinstance(each, list):  # The ends of one variable's range.
            x = terms.variable(names[index])
            sides = [(x, each[0]), (terms.negate(x), None if each[1] is None else -each[1])]
            margins += [terms.subtract(y, read(end)) for y, end in sides if _is_finite(end)]
        elif isinstance(each, FrozenFunction):
            margins.append(read(SR(expression_of(each, count)(*variables))))
        elif each is not None:
            margins.append(read(SR(expression_of(each))))
    return _Problem(without_floats(read(SR(function))), names, list(map(without_floats, margins)))


def _is_reordered(answer: Answer) -> bool:
    """`minimize` takes the variables by their names, even those of a function f(y, x)."""
    function = verdicts.named(answer, "func")["func"]
    if answer.operation != "minimize" or not isinstance(function, Expression):
        return False
    return list(map(str, function.arguments())) != list(map(str, function.variables()))


def _is_finite(end: Any) -> bool:
    return end is not None and math.isfinite(float(end))


def check_minimum(answer: Answer) -> Verdict:
    problem = _problem(answer)
    found = _check_point(problem, list(map(float, answer.value)))
    if not _is_reordered(answer):
        return found
    order = (
        f"the point is ({', '.join(problem.names)}), not in the order of the function's arguments"
    )
    if found.is_alarm:
        return found._replace(evidence=f"{found.evidence}; {order}")
    return doubtful(order)


def _check_point(problem: _Problem, point: Floats) -> Verdict:
    if not all(map(math.isfinite, point)):
        return miscalculated("the point is not finite")
    here = problem.ball(problem.body, point)
    if not (is_finite(here) and here.is_real()):
        return doubtful("the function has no real value at that point")
    radii = [_SLACK * max(abs(x), 1) for x in point]
    box = {
        name: intervals.intervals_of(128)(x - radius, x + radius)
        for name, x, radius in zip(problem.names, point, radii)
    }
    for index, margin in enumerate(problem.margins, 1):
        ball = problem.ball(margin, point)
        if ball.real().mid() < -_SLACK and intervals.bound(margin, box, 128) < 0:
            return miscalculated(
                f"the point breaks constraint {index}, which is {show(ball)} there"
            )
    near = _descend(problem, point, [20 * radius for radius in radii])
    moved = max(abs(a - b) / radius for a, b, radius in zip(near, point, radii))
    # A better value counts only if the way down goes on, out of the neighbourhood or to its edge.
    further = _descend(problem, near, [1000 * radius for radius in radii]) if moved > 10 else near
    better = problem.ball(problem.body, further)
    gain = (here - better).real().mid()
    distance = _SLACK * max(abs(a - b) / radius for a, b, radius in zip(further, point, radii))
    is_much_better = gain > _SLACK * max(size(here), 0.01)
    if moved <= 10 or not gain > 1e-9 * size(here):
        return agrees("no better point was found nearby")
    if not is_much_better and distance < 0.2:
        return agrees(f"roughly only: it is a little lower at {problem.shown(further)}")
    texts = show_apart(better, here)
    words = f"it is no local minimum: the value is {texts[1]}, and falls to {texts[0]} at "
    words += problem.shown(further)
    return (
        miscalculated(words) if is_much_better and _has_a_slope(problem, box) else doubtful(words)
    )


def _has_a_slope(problem: _Problem, box: intervals.Box) -> bool:
    """Say whether no constraint binds in the box, and no point of it is stationary."""

    def is_nonzero(term: Term) -> bool:
        try:
            return not intervals.bound(term, box, 128).contains_zero()
        except Unknown:
            return False

    slopes = (derivative(problem.body, name) for name in problem.names)
    has_slope = any(all(map(is_nonzero, (x.formula, *x.corners))) for x in slopes)
    return has_slope and all(map(is_nonzero, problem.margins))


def _descend(problem: _Problem, start: Floats, reach: Sequence[float]) -> list[float]:
    """Return the lowest allowed point that SciPy finds within reach. It starts off a saddle too."""
    from scipy.optimize import minimize  # type: ignore[import-untyped,import-not-found,unused-ignore]

    function = in_floats(problem.body, problem.names)
    margins = [in_floats(margin, problem.names) for margin in problem.margins]
    first, best = function(start), list(start)

    def placed(steps: Floats) -> list[float]:
        return [x + step * width for x, step, width in zip(start, steps, reach)]

    nudges = [[0.02 * math.sin(turn * (k + 1.3)) for k in range(len(start))] for turn in (0, 1, -1)]
    rises = [abs(function(placed([50 * x for x in nudge])) - first) for nudge in nudges]
    unit = max([rise for rise in rises if math.isfinite(rise)] + [1e-14 * abs(first), 1e-300])
    for nudge in nudges:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found = minimize(
                lambda steps: (function(placed(steps)) - first) / unit,
                nudge,
                method="SLSQP",
                bounds=[(-1, 1)] * len(start),
                constraints=[{"type": "ineq", "fun": lambda x, m=m: m(placed(x))} for m in margins],
                options={"maxiter": 60, "ftol": 1e-14},
            )
        point = placed(found.x)
        is_allowed = all(margin(point) > -1e-8 for margin in margins)
        is_first_allowed = is_allowed and any(margin(best) < -_SLACK for margin in margins)
        if is_first_allowed or (is_allowed and function(point) < function(best)):
            best = [float(x) for x in point]
    return best


def repair_minimum(answer: Answer) -> Iterator[Repair]:
    """Only a point that can be named exactly, or that two searches agree on to the digits given."""
    problem = _problem(answer)
    start = verdicts.named(
        answer, "func", *([] if answer.operation == "minimize" else ["cons"]), "x0"
    )
    for point in (list(map(float, answer.value)), list(map(float, start["x0"]))):
        for width in (1, 3, 10, 1, 0.01):
            before, point = point, _descend(problem, point, [width * max(abs(x), 1) for x in point])
        if all(abs(a - b) < 1e-6 * max(abs(a), 1) < 1 for a, b in zip(point, before)):
            yield Repair(f"vector([{', '.join(f'{round(x, 4) + 0.0:.4f}' for x in point)}])")
