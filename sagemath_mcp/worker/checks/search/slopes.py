"""Where the sides meet, no box will do: follow the derivative away from there."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from sage.all import QQ

from ..kernel import certificates as c
from ..kernel import signs, terms
from ..kernel.algebra import Algebra
from ..kernel.balls import is_finite
from ..kernel.calculus import derivative, is_smooth, value_at_end
from ..kernel.facts import Facts
from ..kernel.functions import substitute
from ..kernel.intervals import is_bounded
from ..kernel.polynomials import atoms_of
from ..kernel.relations import between
from ..kernel.statements import Relation
from ..kernel.steps import Checker
from ..kernel.terms import HALF, ONE, PI, ZERO, Term, Unknown
from .prover import Proving
from .regions import ends_of

_OFTEN_TIGHT = [
    *(terms.number(QQ(text)) for text in ("0", "1", "-1", "2", "1/2")),
    *(terms.divide(PI, terms.number(k)) for k in (2, 1, 4, 3)),
    *(terms.call("exp", terms.number(k)) for k in (1, -1)),
]


def by_slope(prover: Proving, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
    term, names = lacking(fact), sorted(terms.variables(fact.difference))
    if not (fact.is_order and set(names) <= set(facts.box)):
        return
    if len(names) == 1:
        yield from _on_a_line(prover, facts, fact, terms.variable(*names), depth)
    elif len(names) < 4:
        inner = terms.variables(*(atom for atom in atoms_of(term) if atom.args))
        for x in map(terms.variable, sorted(inner, reverse=True)):
            yield from _with_parameters(prover, facts, fact, x, depth)


def lacking(fact: Relation) -> Term:
    """Return the term that the fact says is negative, or not positive."""
    return fact.difference if "<" in fact.symbol else terms.subtract(fact.right, fact.left)


def _on_a_line(
    prover: Proving, facts: Facts, fact: Relation, x: Term, depth: int
) -> Iterator[c.Step]:
    term, ends = lacking(fact), ends_of(facts, x)
    for place in _OFTEN_TIGHT:
        if _is_inside(facts, x, place) and _is_tight(term, x, place):
            yield prover.either_way(facts, Relation(x, ">=", place), fact, depth)
    if all(end.op != "infinity" and _is_tight(term, x, end) for end in ends):
        yield prover.either_way(
            facts, Relation(x, ">=", terms.multiply(HALF, terms.add(*ends))), fact, depth
        )
    for start, stop in sorted((ends, ends[::-1]), key=lambda pair: pair[0].op == "infinity"):
        with contextlib.suppress(Unknown):
            way = between(facts, x.data, start, stop)[1]
            if terms.contains(term, "sin", "cos", "tan"):  # Its limits are slow, and seldom help.
                value_at_end(term, x.data, start, facts)
            first = Checker().operations.at_end(facts, term, x.data, start, way)
            if first.op == "infinity" or Facts.ball(first).real() < 0:
                continue
            yield from _away_from(prover, facts, fact, x, c.Stretch(start, stop), depth)
            length = facts.box[x.data]
            is_wide = not is_bounded(length) or length.absolute_diameter() > 0.6
            is_tight = Facts.ball(first).contains_zero()
            if (
                start.op != "infinity"
                and is_wide
                and (is_tight or (not is_bounded(length) and depth > 6))
            ):
                middle = QQ(
                    (
                        int(4 * float(Facts.ball(start).real().mid()))
                        + (2 if is_tight else 16) * way,
                        4,
                    )
                )
                yield prover.either_way(
                    facts, Relation(x, ">=", terms.number(middle)), fact, depth - 1
                )


def _with_parameters(
    prover: Proving, facts: Facts, fact: Relation, x: Term, depth: int
) -> Iterator[c.Step]:
    term, ends = lacking(fact), ends_of(facts, x)
    others = map(terms.variable, sorted(terms.variables(term) - {x.data}))
    for place in dict.fromkeys(
        (*others, *(end for end in ends if end.op != "infinity"), ZERO, ONE)
    ):
        with contextlib.suppress(Unknown):
            first = substitute(term, {x.data: place})
            if not (facts.is_defined(first) and Algebra(facts).is_zero(first)):
                continue
            if _is_inside(facts, x, place):
                yield prover.either_way(facts, Relation(x, ">=", place), fact, depth)
                continue
            is_above = facts.weak_sign(terms.subtract(x, place)) > 0
            stretch = c.Stretch(place, ends[is_above])
            if stretch.stop.op == "infinity":
                yield from _away_from(prover, facts, fact, x, stretch, depth)
                continue
            # What is known of the parameter may be known only through the variable.
            apart = Relation(stretch.stop, ">" if is_above else "<", place)
            for step in _away_from(prover, facts.given(apart), fact, x, stretch, depth):
                yield c.Lemma(apart, prover.prove(facts, apart, 1), step)


def _away_from(
    prover: Proving, facts: Facts, fact: Relation, x: Term, stretch: c.Stretch, depth: int
) -> Iterator[c.Step]:
    term, (inside, way) = lacking(fact), between(facts, x.data, stretch.start, stretch.stop)
    if not is_smooth(term, x.data, inside):
        return
    slope = terms.multiply(terms.number(way), derivative(term, x.data).formula)
    for symbol in (">",) if "=" in fact.symbol else (">=", ">"):
        with contextlib.suppress(Unknown):
            proof = prover.prove(inside, Relation(slope, symbol), depth)
            step = c.Slope(term, x.data, stretch, symbol, proof, c.Clash(fact))
            if prover.holds(facts, step):
                yield step


def _is_inside(facts: Facts, x: Term, place: Term) -> bool:
    return facts.signs(terms.subtract(x, place)) >= signs.NEGATIVE | signs.POSITIVE


def _is_tight(term: Term, x: Term, place: Term) -> bool:
    ball = Facts.ball(substitute(term, {x.data: place}))
    return is_finite(ball) and bool(ball.contains_zero())
