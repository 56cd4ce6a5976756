"""Where to look for a counterexample. Each point is only a suspect, until the kernel confirms it."""

from __future__ import annotations

import contextlib
import itertools
import random
from collections.abc import Iterator
from typing import Any

from sage.all import QQ, RR, RealField

from ..estimate.rough import Rough, size
from ..kernel import terms
from ..kernel.balls import is_finite
from ..kernel.functions import FUNCTIONS, HIGHER
from ..kernel.polynomials import atoms_of
from ..kernel.records import ARITHMETIC
from ..kernel.statements import Formula, Relation, opposite, relations_in, sides_in
from ..kernel.terms import PI, I, Term, Unknown, add, multiply, number
from . import boxes
from .regions import Region, Values, as_term, near

SPECIAL = [name.partition("/")[0] for name in HIGHER if FUNCTIONS[name].kind != ARITHMETIC]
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
_FAR_AND_NEAR = [
    multiply(z, number(scale)) for scale in (QQ((1, 9)), 7, 1000, 10**6) for z in _COMPLEX[:4]
]
_SCALES = [m * QQ(10) ** k for k in (*range(1, 13), 15, 20, 30, 50, 100) for m in (1, 2, 5)]


def sample_points(goal: Formula, region: Region) -> Iterator[Values]:
    """Yield simple points first, since they make the best counterexamples."""
    generic = list(itertools.islice(region.points(region.names, tries=400), 16))
    yield from region.allowed(_candidates(goal, region, generic))


def _candidates(goal: Formula, region: Region, generic: list[Values]) -> Iterator[Values]:
    names, whole_goal = region.names, terms.call("sides", *sides_in(goal))
    ends = [end for pair in region.ends.values() for end in pair if end.op != "infinity"]
    simple = list(dict.fromkeys(_SIMPLE + ends))
    options = [[x for x in simple if region.allows({name: x})] or simple[:1] for name in names]
    grid = itertools.product(*(x[: max(2, int(300 ** (1 / len(names))))] for x in options))
    combinations = sorted(itertools.islice(grid, 300), key=lambda xs: sum(map(simple.index, xs)))
    plain = list(region.allowed(dict(zip(names, values)) for values in combinations))
    unreal = [name for name in names if not region.is_real(name)]
    yield from plain[:6]
    yield from generic[:4]
    for point, value in zip((generic + plain)[:3] if unreal else (), _COMPLEX):
        yield {
            **point,
            **{name: multiply(value, number(QQ((1, k + 1)))) for k, name in enumerate(unreal)},
        }
    if terms.contains(whole_goal, "sin", "cos", "tan"):
        yield from (
            {**point, name: x} for point in plain[:1] for x in _FAMOUS[:2] for name in names
        )
    constants = [abs(x.data) for x in terms.parts_of(whole_goal) if x.op == "number"]
    constants = list(dict.fromkeys(constants))
    # Integrals get few points, and are apt to be special where a parameter meets a written number.
    written = [number(sign * c) for c in sorted(constants)[::-1] if c > 2 for sign in (1, -1)]
    meeting = ({**point, name: x} for point in plain[:1] for x in written for name in names)
    yield from itertools.islice(meeting, 6)
    yield from ({**point, name: end} for point in generic[:1] for name in names for end in ends)
    yield from plain[6:]
    yield from generic[4:]
    beside = [c + shift for c in constants[:20] for shift in (0, QQ((1, 3)), -QQ((1, 3)), 1)]
    # Arb takes long over a special function of a vast number, and no alarm stops it.
    is_costly = terms.contains(whole_goal, *SPECIAL)
    far = [x for scale in _SCALES[: 4 if is_costly else None] for x in (scale, 1 / scale)]
    values = [number(sign * x) for x in beside + far for sign in (1, -1)]
    if (
        terms.contains(whole_goal, "log") and not is_costly
    ):  # A logarithm takes this long to pass a constant.
        values += [terms.power(number(10), number(s * 10**k)) for k in (6, 12, 24) for s in (1, -1)]
    values += [add(end, number(sign / x)) for end in ends for x in _SCALES[::6] for sign in (1, -1)]
    source = random.Random(20011)
    for name in names if generic else ():
        whole = (
            [number(n) for n in range(*((-12, 60) if is_costly else (-40, 300)))]
            if region.is_integer(name)
            else []
        )
        extra = _FAMOUS + sorted(whole, key=lambda x: abs(x.data)) + values
        for value in extra + (
            _COMPLEX + _FAR_AND_NEAR[: 8 if is_costly else None] if name in unreal else []
        ):
            yield {**source.choice(generic), name: value}
    for _ in range((30 if is_costly else 100) if len(names) > 1 else 0):
        choices = {
            name: values + _FAMOUS + _COMPLEX * (40 if name in unreal else 0) for name in names
        }
        yield {name: source.choice(choices[name]) for name in names}


def suspects(goal: Formula, region: Region) -> Iterator[Values]:
    """Yield real points where the goal comes closest to failing."""
    relations = [x for x in relations_in(goal) if not x.has_infinite_side][:4]
    return region.allowed(
        itertools.chain(
            *(_at_roots(x.difference, region) for x in relations),
            *(_near_periods(x.difference, region) for x in relations),
            *(_in_open_boxes(x, region) for x in relations if x.symbol != "=="),
            *(_descents(x, region) for x in relations if x.symbol != "=="),
        )
    )


def at_roots(goal: Formula, region: Region) -> Iterator[Values]:
    return region.allowed(x for side in sides_in(goal) for x in _at_roots(side, region))


def _at_roots(difference: Term, region: Region) -> Iterator[Values]:
    """Of the whole, and of what stands under a modulus or a root."""
    if len(region.names) != 1:
        return
    x = terms.variable(region.names[0])
    inner = [
        part.args[0]
        for part in terms.parts_of(difference)
        if part.op not in ("add", "mul") and part.args
    ]
    for term in dict.fromkeys([difference, *inner]):
        if set(atoms_of(term)) == {x}:
            with contextlib.suppress(Unknown):
                yield from ({x.data: as_term(place)} for place, _ in region.facts.on_line(term, x))


def _near_periods(margin: Term, region: Region) -> Iterator[Values]:
    """Yield the integers that come closest to multiples of a right angle."""
    is_periodic = terms.contains(margin, "sin", "cos", "tan") and not terms.contains(
        margin, *SPECIAL
    )
    if len(region.names) == 1 and is_periodic:
        for fraction in (
            (RealField(200).pi() / 2).exact_rational().continued_fraction().convergents()[:40]
        ):
            for times in (1, 2, 3, 4):
                yield {region.names[0]: number(times * fraction.numerator())}


def _in_open_boxes(relation: Relation, region: Region) -> Iterator[Values]:
    if not all(map(region.is_real, region.names)):
        return
    with contextlib.suppress(Unknown):
        for box, _, _ in boxes.open_boxes(
            region.facts.given(opposite(relation)), region.names, 600
        ):
            place = {name: boxes.middle(box[name]) for name in region.names}
            place = {
                name: QQ(x.round()) if region.is_integer(name) else x for name, x in place.items()
            }
            if _height(_margin(relation), place) <= 0:
                yield {name: number(x) for name, x in place.items()}


def _margin(relation: Relation) -> Term:
    """Return what is negative, or 0, where the relation fails."""
    if not relation.is_order:
        return terms.call("abs", relation.difference)
    return terms.negate(relation.difference) if "<" in relation.symbol else relation.difference


def _height(margin: Term, place: dict[str, Any]) -> Any:
    try:
        ball = Rough(128).value(margin, place)
    except Unknown:
        return RR("inf")
    if not (is_finite(ball) and ball.is_real()):
        return RR("inf")
    return -size(ball) if ball.real() < 0 else size(ball)


def _minima(relation: Relation, region: Region) -> Iterator[tuple[dict[str, Any], Any]]:
    """Walk downhill from a few points, along the axes and the diagonals."""
    margin = _margin(relation)
    source, names = random.Random(20011), region.names
    reach, starts = (30, 3) if terms.contains(margin, *SPECIAL) else (1e6, 6)
    for start in itertools.islice(region.points(names), starts):
        if any(x.op != "number" for x in start.values()):
            continue
        place = {name: x.data for name, x in start.items()}
        whole = [name for name in names if region.is_integer(name)]
        height, step = _height(margin, place), QQ.one()
        for _ in range(80):
            moves = [{name: sign} for name in names for sign in (1, -1)]
            moves += [
                {name: QQ((source.randint(-8, 8), 8)) for name in names} for _ in names[1:] * 3
            ]
            for move in moves:
                trial = {name: x + step * move.get(name, 0) for name, x in place.items()}
                trial.update({name: QQ(trial[name].round()) for name in whole})
                if trial != place and (lower := _height(margin, trial)) < height:
                    if region.allows({name: number(x) for name, x in trial.items()}):
                        place, height, step = trial, lower, 2 * step
                        break
            else:
                step /= 4
            if height < 0 or step < 1e-12 or step > reach:
                break
        if step <= reach:
            yield place, height


def _descents(relation: Relation, region: Region) -> Iterator[Values]:
    for place, _ in _minima(relation, region):
        for width in (1e-2, 1e-6, 0):
            yield {
                name: number(RR(x).nearby_rational(max_error=width) if width else x)
                for name, x in place.items()
            }


def may_touch_zero(relation: Relation, region: Region) -> bool:
    """Say whether the margin could be 0 at isolated points, which no sample would hit."""
    margin = _margin(relation)
    if (
        not relation.is_order
        or margin.op == "abs"
        or (margin.op == "pow" and terms.is_integer(margin.args[1]))
    ):
        return True
    ends = [near(end) for pair in region.ends.values() for end in pair if end.op != "infinity"]
    return any(
        height < 1e-9
        and all(abs(x) < 20 and all(abs(x - end) > 1e-3 for end in ends) for x in place.values())
        for place, height in _minima(relation, region)
    )
