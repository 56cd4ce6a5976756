"""Where to look for a counterexample. Each point is only a suspect, until balls confirm it."""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator
from typing import Any

from sage.all import QQ, RR, RealField

from ..exact import boxes, polynomials
from ..numeric import terms
from ..numeric.balls import is_finite, size
from ..numeric.domain import Domain, Point, Relation
from ..numeric.operations import Calculator
from ..numeric.terms import PI, I, Term, Unknown, add, multiply, number

_SIMPLE = [number(QQ(text)) for text in "1 2 0 -1 3 1/2 -2 -1/2 4 5 -3 3/2 7 10 -10 1/10".split()]
_FAMOUS = [
    *(multiply(number(QQ(text)), PI) for text in "1 1/2 1/4 -1/2 -1 3/2 2 1/3 1/6".split()),
    *(terms.call("exp", number(k)) for k in (1, -1)),
    terms.power(number(2), terms.HALF),
]
_COMPLEX = [
    I,
    *(
        add(number(a), multiply(I, number(b)))
        for a, b in ((1, 2), (-2, 1), (-1, -3), (2, -7), (0, 4))
    ),
]
_SCALES = [m * QQ(10) ** k for k in (*range(1, 13), 15, 20, 30, 50, 100) for m in (1, 2, 5)]


def sample_points(relation: Relation, domain: Domain) -> Iterator[Point]:
    """Yield simple points first, since they make the best counterexamples."""
    names, excess = domain.names, relation.excess
    generic = list(itertools.islice(domain.points(names, tries=400), 16))
    ends = [end.term for end in (*domain.lower.values(), *domain.upper.values())]
    simple = list(dict.fromkeys(_SIMPLE + ends))
    options = [[x for x in simple if domain.allows({name: x})] for name in names]
    grid = itertools.product(*(x[: max(2, int(300 ** (1 / len(names))))] for x in options))
    combinations = sorted(itertools.islice(grid, 300), key=lambda xs: sum(map(simple.index, xs)))
    plain = [dict(zip(names, values)) for values in combinations]
    plain = list(filter(domain.allows, plain))
    yield from plain[:6]
    yield from generic[:6]
    constants = list(dict.fromkeys(abs(p.data) for p in terms.parts_of(excess) if p.op == "number"))
    # Integrals get few points, and are apt to be special where a parameter meets a written number.
    written = [number(sign * c) for c in sorted(constants)[::-1] if c > 2 for sign in (1, -1)]
    special = ({**point, name: x} for point in plain[:1] for x in written for name in names)
    yield from itertools.islice(filter(domain.allows, special), 6)
    yield from plain[6:]
    yield from generic[6:]
    near = [c + shift for c in constants[:20] for shift in (0, QQ((1, 3)), -QQ((1, 3)), 1)]
    far = [x for scale in _SCALES for x in (scale, 1 / scale)]
    values = [number(sign * x) for x in near + far for sign in (1, -1)]
    if terms.contains(excess, "log"):  # A logarithm takes this long to pass a constant.
        values += [
            terms.power(number(10), number(s * 10**k)) for k in (3, 6, 12, 24) for s in (1, -1)
        ]
    values += [add(end, number(sign / x)) for end in ends for x in _SCALES[::6] for sign in (1, -1)]
    source = random.Random(20011)
    for name in names:
        whole = [number(n) for n in range(-40, 300)] if domain.is_integer(name) else []
        extra = _FAMOUS + sorted(whole, key=lambda x: abs(x.data)) + values
        for value in extra + ([] if domain.is_real(name) else _COMPLEX):
            if generic and domain.allows(point := {**source.choice(generic), name: value}):
                yield point
    for _ in range(100 if len(names) > 1 else 0):
        choices = values + _FAMOUS + ([] if all(map(domain.is_real, names)) else _COMPLEX * 40)
        if domain.allows(point := {name: source.choice(choices) for name in names}):
            yield point


def suspects(relation: Relation, domain: Domain) -> Iterator[Point]:
    """Yield points where an inequality comes closest to failing."""
    if not all(map(domain.is_real, domain.names)):
        return
    excess = relation.excess
    points: Iterator[Point] = itertools.chain(
        _at_roots(excess, domain),
        _near_periods(excess, domain),
        _in_open_boxes(excess, domain),
        _descents(relation, domain),
    )
    yield from filter(domain.allows, points)


def _at_roots(excess: Term, domain: Domain) -> Iterator[Point]:
    try:
        found = polynomials.signs_on_line(excess, domain) if len(domain.names) == 1 else []
    except Unknown:
        return  # It is not a rational function.
    for x, sign in found:
        if sign <= 0:
            yield {domain.names[0]: polynomials.as_term(x)}


def _near_periods(excess: Term, domain: Domain) -> Iterator[Point]:
    """Yield the integers that come closest to multiples of a right angle."""
    if len(domain.names) == 1 and terms.contains(excess, "sin", "cos", "tan"):
        for fraction in (
            (RealField(200).pi() / 2).exact_rational().continued_fraction().convergents()[:40]
        ):
            for times in (1, 2, 3, 4):
                yield {domain.names[0]: number(times * fraction.numerator())}


def _in_open_boxes(excess: Term, domain: Domain) -> Iterator[Point]:
    for box in boxes.Subdivision(excess, domain, True).open_boxes(3000):
        place = {name: QQ(boxes.middle(x)) for name, x in box.items()}
        place = {name: QQ(x.round()) if domain.is_integer(name) else x for name, x in place.items()}
        if _height(excess, place) <= 0:
            yield {name: number(x) for name, x in place.items()}


def _height(excess: Term, place: dict[str, Any]) -> Any:
    try:
        ball = Calculator(128).value(excess, place)
    except Unknown:
        return RR("inf")
    if not (is_finite(ball) and ball.is_real()):
        return RR("inf")
    return -size(ball) if ball.real() < 0 else size(ball)


def _minima(relation: Relation, domain: Domain) -> Iterator[tuple[dict[str, Any], Any]]:
    """Walk downhill from a few points, along the axes and the diagonals."""
    excess = relation.excess if relation.is_order else terms.call("abs", relation.excess)
    source, names = random.Random(20011), domain.names
    for start in itertools.islice(domain.points(names), 8):
        if any(x.op != "number" for x in start.values()):
            continue
        place = {name: x.data for name, x in start.items()}
        height, step = _height(excess, place), QQ.one()
        for _ in range(120):
            moves = [{name: sign} for name in names for sign in (1, -1)]
            moves += [
                {name: QQ((source.randint(-8, 8), 8)) for name in names} for _ in names[1:] * 3
            ]
            for move in moves:
                trial = {name: x + step * move.get(name, 0) for name, x in place.items()}
                if (lower := _height(excess, trial)) < height:
                    if domain.allows({name: number(x) for name, x in trial.items()}):
                        place, height, step = trial, lower, 2 * step
                        break
            else:
                step /= 4
            if height < 0 or step < 1e-12 or step > 1e6:
                break
        if step <= 1e6:
            yield place, height


def _descents(relation: Relation, domain: Domain) -> Iterator[Point]:
    for place, _ in _minima(relation, domain):
        for width in (1e-2, 1e-6, 0):
            yield {
                name: number(RR(x).nearby_rational(max_error=width) if width else x)
                for name, x in place.items()
            }


def may_touch_zero(relation: Relation, domain: Domain) -> bool:
    """Say whether the excess could be 0 at isolated points, which no sample would hit."""
    excess = relation.excess
    if (
        not relation.is_order
        or excess.op == "abs"
        or (excess.op == "pow" and terms.is_integer(excess.args[1]))
    ):
        return True
    ends = [end.near for end in (*domain.lower.values(), *domain.upper.values())]
    return any(
        height < 1e-9
        and all(abs(x) < 20 and all(abs(x - end) > 1e-3 for end in ends) for x in place.values())
        for place, height in _minima(relation, domain)
    )
