"""The solution of inequalities: a point must be in it just when it meets them and the assumptions."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from sage.all import AA, QQ, RealIntervalField

from ..estimate.leanings import leaning
from ..estimate.operations import estimate
from ..estimate.rough import exactly, without_floats
from ..kernel import terms
from ..kernel.polynomials import Fractions
from ..kernel.statements import All, Formula, Relation, Some, opposite, sides_in, with_sides
from ..kernel.terms import Term, Unknown
from ..kernel.verify import truth
from ..printing import describe, text_of
from ..records import Answer
from ..search.regions import Region, Values, as_term, at, near
from . import corrections, verdicts, zeros
from .verdicts import Repair, Verdict, accuse, agrees, doubtful, miscalculated, outside

_MAX_DEGREE = 16


class _Question(NamedTuple):
    conditions: Formula
    assumed: Formula  # The bounds that were assumed of the unknowns.
    region: Region  # Without those.
    has_floats: bool


def _question(conditions: list[Relation], unknowns: list[str], answer: Answer) -> _Question:
    whole = All(tuple(conditions))
    region = verdicts.region_of(answer, terms.variables(*sides_in(whole)))
    own = [
        each
        for each in region.hypotheses
        if isinstance(each, Relation) and each.is_order
        if terms.variables(*sides_in(each)) <= set(unknowns)
    ]
    rest = Region(region.kinds, [each for each in region.hypotheses if each not in own])
    has_floats = any(terms.contains(side, "float") for side in sides_in(whole))
    return _Question(with_sides(whole, without_floats), All(tuple(own)), rest, has_floats)


def check_region(
    conditions: list[Relation], pieces: list[list[Relation]], unknowns: list[str], answer: Answer
) -> Verdict:
    question, assumed, region, has_floats = _question(conditions, unknowns, answer)
    told = with_sides(Some(tuple(All(tuple(each)) for each in pieces)), without_floats)
    assert isinstance(told, Some)
    if terms.variables(*sides_in(told)) - set(region.names):
        raise Unknown("the answer has parameters of its own")
    points = list(
        verdicts.samples(region, signed=unknowns, more=6 if len(region.names) == 1 else 24)
    )
    if len(region.names) == 1:
        name = region.names[0]
        marks = _marks(sides_in(question, assumed, told), name)
        cells = _cells(marks)
        # Maxima moves an edge when it turns floats into fractions, or has no radicals for it.
        has_floats = has_floats or any(map(_is_inexact, marks))
        has_floats = has_floats or any(
            terms.contains(x.difference, "float") for each in pieces for x in each
        )
        places = [
            x for x, width in cells if not has_floats or width > 1e-5 or _is_pole(question, name, x)
        ]
        points = [*region.allowed({name: x} for x in places), *([] if has_floats else points)]
    elif has_floats:
        raise Unknown("it holds floats")

    def test(point: Values) -> Verdict:
        closed = at(question, point), at(told, point)
        wanted, given = (truth(formula, 128) for formula in closed)
        if truth(at(assumed, point), 128) is not True:
            return _outside_the_assumptions(told, assumed, point, points) if given else _AGREES
        if given and (reason := _why_undefined(closed[0])):
            return miscalculated(f"{describe(point)}{reason}, but the answer includes that")
        if wanted is None or given is None or leaning(closed[0]).doubts.left_the_reals:
            return outside("it has no real value")
        if wanted == given:
            return _AGREES
        words = "holds, but the answer leaves that out"
        words = words if wanted else "fails, but the answer includes that"
        implied = Some((opposite(closed[not wanted]), closed[wanted]))
        return accuse(lambda: implied, f"{describe(point)}the condition {words}")

    return verdicts.overall(points, test)


_AGREES = agrees("by its values")


def _outside_the_assumptions(
    told: Some, assumed: Formula, point: Values, points: list[Values]
) -> Verdict:
    """A piece that only sticks out may be meant together with the assumptions."""
    words = f"{describe(point)}the assumptions fail, but the answer includes that"
    for piece in told.parts if len(point) == 1 else ():
        is_plain = all(
            x.op == "variable" or not terms.variables(x) for x in sides_in(piece, assumed)
        )
        if is_plain and truth(at(piece, point), 128):
            if all(truth(at(All((piece, assumed)), x), 128) is False for x in points):
                return miscalculated(f"no point of {text_of(piece)} meets the assumptions")
    return doubtful(words)


def _why_undefined(closed: Formula) -> str:
    for part in (part for side in sides_in(closed) for part in terms.parts_of(side)):
        is_power = part.op == "pow" and part.args[1].op == "number"
        if (is_power and part.args[1].data < 0) or part.op == "log":
            if truth(Relation(part.args[0], "=="), 128):
                return "the condition is undefined"
        if (is_power and part.args[1].data.denominator() % 2 == 0) or part.op == "log":
            is_unreal = (not estimate(x).near.imag().contains_zero() for x in sides_in(closed))
            if truth(Relation(part.args[0], "<"), 128) and any(is_unreal):
                return "a side of the condition is not real"
    return ""


def _is_inexact(mark: Term) -> bool:
    return mark.op == "float" or (mark.op == "algebraic" and mark.data.degree() > 2)


def _edge(mark: Term) -> str:
    return corrections.certain_digits(estimate(mark).near) if _is_inexact(mark) else text_of(mark)


def _is_pole(question: Formula, name: str, place: Term) -> bool:
    return bool(_why_undefined(at(question, {name: place})))


def _marks(sides: list[Term], name: str) -> list[Term]:
    """Return, in order, the places at which a relation's truth or meaning may change."""
    found = [side for side in sides if not terms.variables(side) and side.op != "infinity"]
    parts = [terms.subtract(*pair) for pair in zip(sides[::2], sides[1::2])]
    inner = (
        part for side in sides for part in terms.parts_of(side) if part.op not in ("add", "mul")
    )
    for part in dict.fromkeys(parts + [part.args[0] for part in inner if part.args]):
        if terms.variables(part) and not terms.contains(part, "infinity"):
            with contextlib.suppress(Unknown):
                found += _zeros_of(part, name)
    real = (x for x in found if estimate(x).is_finite and estimate(x).near.is_real())
    distinct: dict[object, Term] = {}
    for mark in sorted(real, key=_place):
        distinct.setdefault(_place(mark).n(80), mark)
    return list(distinct.values())


def _place(mark: Term) -> Any:
    return near(exactly(mark))


def _zeros_of(term: Term, name: str) -> list[Term]:
    try:
        top = Fractions([terms.variable(name)]).sides(term)[0]
    except Unknown:
        return [zero.term for zero in zeros.on_the_line(term, name)]
    if not 0 < top.degree() <= _MAX_DEGREE:
        return []
    return [as_term(x) for x in top.univariate_polynomial().roots(AA, multiplicities=False)]


def _cells(marks: list[Term]) -> list[tuple[Term, float]]:
    """Return a point below the marks, then each and one beyond it; with the width that it stands for."""
    places = list(map(_place, marks)) or [QQ(0)]
    cells = [(terms.number(places[0].floor() - 1), 1.0)]
    for mark, low, high in zip(marks, places, [*places[1:], places[-1] + 3]):
        third = (high - low) / 3
        inside = RealIntervalField(256)(low + third, high - third).simplest_rational()
        cells += [(mark, 0.0), (terms.number(inside), float(high - low))]
    return cells


def repair_region(
    conditions: list[Relation], unknowns: list[str], answer: Answer
) -> Iterator[Repair]:
    question, assumed, region, _ = _question(conditions, unknowns, answer)
    sides = sides_in(question, assumed)
    is_periodic = any(terms.contains(x, "sin", "cos", "tan", "floor", "ceil") for x in sides)
    if len(region.names) != 1 or is_periodic:
        return
    name = region.names[0]
    marks = _marks(sides, name)
    held = []
    for place, _ in _cells(marks):
        closed = at(All((question, assumed)), {name: place})
        is_true = not _why_undefined(closed) and truth(closed, 128)
        if is_true is None:
            return
        held.append(is_true)
    pieces, start = [], None
    for index, is_true in enumerate(
        [*held, False]
    ):  # Odd ones are marks, and even ones lie between.
        if is_true and start is None:
            start = index
        elif not is_true and start is not None:
            pieces.append(_piece(name, marks, start, index - 1))
            start = None
    yield Repair(f"[{', '.join(pieces)}]")


def _piece(name: str, marks: list[Term], first: int, last: int) -> str:
    if first == last and first % 2:
        return f"[{name} == {_edge(marks[first // 2])}]"
    bounds = []
    if first:
        bounds.append(f"{name} {'>=' if first % 2 else '>'} {_edge(marks[(first - 1) // 2])}")
    if last < 2 * len(marks):
        bounds.append(f"{name} {'<=' if last % 2 else '<'} {_edge(marks[last // 2])}")
    return f"[{', '.join(bounds) or f'{name} < +Infinity'}]"
