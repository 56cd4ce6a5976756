"""Series, by how fast their error shrinks; residues, by integrating round the point."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from sage.all import QQ, RR, SR, ZZ

from ..estimate.operations import Calculator
from ..estimate.rough import (
    Doubts,
    error,
    scale_in_bits,
    sharp,
    size,
    widened,
)
from ..expressions import read
from ..kernel import terms
from ..kernel.balls import is_finite
from ..kernel.functions import substitute
from ..kernel.records import Ball
from ..kernel.statements import Relation
from ..kernel.terms import Term, Unknown
from ..printing import describe, show, show_apart
from ..records import Answer
from ..search.regions import Region, Values
from . import verdicts
from .verdicts import (
    Verdict,
    accuse,
    agrees,
    compare,
    doubtful,
    evaluate,
    outside,
    unchecked,
)

_ANYWHERE = terms.number(QQ((101, 97)))
_STEP = terms.variable("a step")  # No variable of Sage's has such a name.


def _centre(symbol: Any) -> tuple[str, Term]:
    if symbol.is_relational():
        return str(symbol.lhs()), read(symbol.rhs())
    return str(symbol), terms.ZERO


def check_series(answer: Answer) -> Verdict:
    given = verdicts.named(answer, "self", "symbol", "order")
    name, centre = _centre(SR(given["symbol"]))
    series = answer.value
    is_exact = not hasattr(series, "truncate") or series.is_terminating_series()
    polynomial = read(series.truncate())
    order = ZZ(min(given["order"] or 20, 20) if is_exact else series.degree(SR.var(name)))
    if given["order"] is not None:
        order = min(order, given["order"])
    return _check_expansion(answer, {name: centre}, polynomial, order, is_inclusive=False)


def check_taylor(answer: Answer) -> Verdict:
    *places, degree = answer.arguments[1:]
    pairs = places if isinstance(places[0], list) else [places]
    if len(places) == 2 and isinstance(places[0], list) and not isinstance(places[1], list):
        pairs = [(name, places[1]) for name in places[0]]
    centres = {str(name): read(centre) for name, centre in pairs}
    return _check_expansion(answer, centres, read(answer.value), ZZ(degree), True)


def _check_expansion(
    answer: Answer, centres: dict[str, Term], polynomial: Term, order: Any, is_inclusive: bool
) -> Verdict:
    """The error must be O(step^order), or smaller than that if the order `is_inclusive`."""
    function = read(answer.arguments[0])
    excess = terms.subtract(function, polynomial)
    if terms.contains(terms.add(excess, *centres.values()), "float"):
        raise Unknown("it holds floats")
    exponents = (
        x.args[1]
        for x in terms.parts_of(polynomial)
        if x.op == "pow" and terms.variables(x.args[0]) & set(centres)
    )
    if terms.variables(*exponents):
        raise Unknown("a power of its variable has a parameter, so its order is not known")
    if abs(order) > 200:
        raise Unknown("the order is too high")
    region = verdicts.region_of(answer, terms.variables(excess, *centres.values()) - set(centres))

    def at(sample: Values) -> Verdict:
        outcomes = []
        if (
            sample
            and not evaluate(
                substitute(polynomial, {**dict.fromkeys(centres, _ANYWHERE), **sample})
            ).is_finite
        ):
            return outside("the answer has no value")
        for side in (1, -1):
            path = {}
            for index, (name, centre) in enumerate(centres.items()):
                step = terms.multiply(terms.number(side * QQ((7 + 4 * index, 7))), _STEP)
                if centre.op == "infinity":
                    step = terms.multiply(terms.number(centre.data * side), terms.invert(step))
                    centre = terms.ZERO
                path[name] = terms.add(substitute(centre, sample), step)
            along = substitute(excess, {**sample, **path})
            outcomes.append(_check_error(along, order, is_inclusive, describe(sample)))
        above, below = (outcome.verdict for outcome in outcomes)
        is_finite_point = all(centre.op != "infinity" for centre in centres.values())
        # An expansion at a branch point or a kink may be meant for one side only.
        if "agrees" in (above, below) and any(x.is_alarm for x in outcomes) and is_finite_point:
            way = "above" if above == "agrees" else "below"
            return unchecked(f"it holds only {way} the point, and is wrong beyond it")
        return outcomes[below == "agrees"]

    return verdicts.overall(_parameters(region, centres), at)


def _check_error(excess: Term, order: Any, is_inclusive: bool, place: str) -> Verdict:
    depth = 48 + 2 * min(scale_in_bits(excess), 200)
    doubts, scaled = Doubts(), []
    for bits in (depth, 2 * depth, 3 * depth):
        step = QQ(2) ** -bits
        evaluator = Calculator(256 * (1 + int(bits * (abs(order) + 3)) // 256), doubts)
        ball = sharp(excess, {_STEP.data: step}, evaluator, 20, 4 * evaluator.bits) / step**order
        if not is_finite(ball) or (ball.contains_zero() and error(ball) > 1e-20):
            return unchecked("it can't be evaluated near the point")
        scaled.append(ball)
    if scaled[-1].contains_zero() or not size(scaled[-1]):
        return agrees("its error shrinks as it should")
    if any(ball.contains_zero() or size(ball).is_infinity() for ball in scaled):
        return unchecked("its error follows no power")
    slopes = [(size(a) / size(b)).log2() / depth for a, b in zip(scaled, scaled[1:])]
    if slopes[1] > (0.05 if is_inclusive else -0.1):  # A logarithm may multiply the next term.
        return agrees("its error shrinks as it should")
    is_steady = abs(slopes[0] - slopes[1]) < (1e-6 if slopes[1] > -0.1 else 0.05)
    if not is_steady or doubts.is_by_convention or doubts.left_the_reals:
        return unchecked("its error follows no power")
    exponent = order + QQ(((slopes[1] * 12).round(), 12))
    wrong = f"the term of order {exponent} is wrong or missing"
    if abs(slopes[0] - slopes[1]) < 1e-6:
        missing = scaled[-1] * evaluator.field(step) ** (order - exponent)
        wrong = f"the coefficient of order {exponent} should be greater by {show(missing)}"
    scaled_error = terms.divide(
        excess, terms.power(_STEP, terms.number(order - QQ((int(not is_inclusive), 24))))
    )
    implied = Relation(terms.call("limit", scaled_error, _STEP, terms.ZERO, terms.ABOVE), "==")
    return accuse(lambda: implied, place + wrong)


def check_residue(answer: Answer) -> Verdict:
    name, centre = _centre(SR(verdicts.named(answer, "self", "symbol")["symbol"]))
    function, value = read(answer.arguments[0]), read(answer.value)
    if terms.contains(terms.add(function, centre), "float"):
        raise Unknown("it holds floats")
    region = verdicts.region_of(answer, terms.variables(function, centre, value) - {name})
    if centre.op == "infinity":
        turned = substitute(function, {name: terms.invert(_STEP)})
        local = terms.multiply(terms.MINUS_ONE, turned, terms.invert(_STEP))
    else:
        local = terms.multiply(substitute(function, {name: terms.add(centre, _STEP)}), _STEP)

    def at(sample: Values) -> Verdict:
        claimed = evaluate(substitute(value, sample)).near
        if not is_finite(claimed):
            return outside("the answer has no value")
        around = substitute(local, sample)
        found = _mean_near_zero(around)
        is_same = compare(found, claimed, 1e-10)
        if is_same or (found.contains_zero() and claimed.contains_zero()):
            return agrees("by a contour integral")
        if is_same is None:
            raise Unknown("the contour integral did not converge")
        texts = show_apart(found, claimed)
        if sample and any(x in (terms.ZERO, terms.ONE) for x in sample.values()):
            return unchecked("poles may meet, and the answer is for where they are apart")
        return doubtful(
            f"{describe(sample)}the integral round the point gives {texts[0]}, not {texts[1]}",
        )

    return verdicts.overall(_parameters(region, [name]), at)


def _parameters(region: Region, moving: Collection[str]) -> list[Values]:
    found = (
        {k: x for k, x in point.items() if k not in moving} for point in verdicts.samples(region)
    )
    return list({tuple(point.items()): point for point in found}.values())


def _mean_near_zero(term: Term) -> Ball:
    """Return the mean round 0, from the smallest two circles on which it can be computed."""
    tiny = 40 + 2 * min(scale_in_bits(term), 200)
    for depths, counts in (
        ((tiny, tiny + 8), (12, 25)),
        ((5, 4), (200, 301)),
        ((2, 1), (200, 301)),
    ):
        means = []
        for depth, count in zip(depths, counts):
            radius, evaluator = QQ(2) ** -depth, Calculator(256 * (2 + depth // 16))
            turn = (evaluator.field(0, 2) * evaluator.field.pi() / count).exp()
            start = radius * evaluator.field(QQ((3, 5)), QQ((4, 5)))
            places = [start * turn**k for k in range(count)]
            means.append(sum(evaluator.value(term, {_STEP.data: z}) for z in places) / count)
            if not is_finite(means[-1]) or not _is_holomorphic_round(term, radius):
                break
        else:
            change = size(means[0] - means[1]) + error(means[1])
            if change + error(means[0]) <= RR(1e-15) * max(size(means[0]), 1) < RR("inf"):
                return widened(means[0], 2 * change + RR(1e-70))
    raise Unknown("the point may be a branch point, or not be isolated")


def _is_holomorphic_round(term: Term, radius: Any) -> bool:
    """A cut from the point would run along an axis, or spoil the means' agreement."""
    evaluator = Calculator(2048)
    evaluator.analytic = True
    axes = (evaluator.field(*z) * radius for z in ((1, 0), (-1, 0), (0, 1), (0, -1)))
    return all(is_finite(evaluator.value(term, {_STEP.data: z})) for z in axes)
