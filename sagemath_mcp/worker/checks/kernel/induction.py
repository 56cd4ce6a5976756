"""The cases of an induction, and the recurrence that a telescoping sum has."""

from __future__ import annotations

from . import certificates as c
from . import signs, terms
from .algebra import Algebra
from .facts import Facts
from .functions import substitute
from .statements import INTEGER, Relation, opposite, with_sides
from .terms import ONE, Term, add, multiply, number, require, subtract

_MAX_OUTSIDE = 20  # Terms of a sum that lie beyond what telescopes.


def moved(fact: Relation, name: str, value: Term) -> Relation:
    return with_sides(fact, lambda side: substitute(side, {name: value}))


def cases(
    facts: Facts, fact: Relation, name: str, start: Term, way: int, count: int
) -> list[Facts]:
    """Return the facts at each of the first values, and then at any later one."""
    n = terms.variable(name)
    gone = multiply(number(way), subtract(n, start))
    require(fact in facts.relations and not fact.has_infinite_side, "it descends on no fact")
    require(facts.kinds.get(name) == INTEGER and way in (1, -1), "it descends on no integer")
    others = facts.anew(name, INTEGER)
    is_a_start = name not in terms.variables(start) and others.is_whole(start)
    require(is_a_start and others.is_defined(start), "the start may be no integer")
    require(facts.shows(gone, signs.NONNEGATIVE), "the variable may lie before the start")
    first = [others.given(moved(fact, name, add(start, number(way * k)))) for k in range(count)]
    past_them = Relation(n, ">=" if way > 0 else "<=", add(start, number(way * count)))
    later = others.given(past_them, fact)
    earlier = [moved(fact, name, subtract(n, number(way * (k + 1)))) for k in range(count)]
    for each in earlier:  # Otherwise it might be neither true nor false there.
        for side in (each.left, each.right):
            require(later.is_defined(side), "it may be undefined before")
            require(not fact.is_order or later.is_real(side), "it may not be real before")
    require(fact.symbol != "is not real", "it has no opposite")
    return [*first, later.given(*map(opposite, earlier))]


def telescoped(facts: Facts, recurrence: c.Recurrence) -> Relation:
    """The form must have no pole on the whole range, and its values at both ends are counted."""
    name, stop, form = recurrence.name, recurrence.stop, recurrence.form
    require(recurrence.sums and name not in facts.kinds, "a new variable is not new")
    k, start = terms.variable(name), recurrence.sums[0][1].args[2]
    require(stop.op != "infinity", "the range has no end")
    require(facts.counting(k, start, add(stop, ONE)).is_defined(form), "the form may have a pole")
    inside, outside = [], []
    for coefficient, term in recurrence.sums:
        require(term.op == "sum" and term.args[2] == start, "the sums start apart")
        require(facts.is_defined(term) and facts.is_defined(coefficient), "a sum may be undefined")
        body, own, _, last = term.args
        beyond = Algebra(facts).convert(subtract(last, stop)).rational
        require(beyond in range(_MAX_OUTSIDE), "the sums end apart")
        indices = [k, *(add(stop, number(j + 1)) for j in range(int(beyond)))]
        parts = [multiply(coefficient, substitute(body, {own.data: index})) for index in indices]
        inside.append(parts[0])
        outside += parts[1:]

    def at(index: Term) -> Term:
        return substitute(form, {name: index})

    gap = subtract(add(*inside), subtract(at(add(k, ONE)), form))
    require(Algebra(facts.counting(k, start, stop)).is_zero(gap), "the terms don't telescope")
    ends = add(subtract(at(add(stop, ONE)), at(start)), *outside)
    if recurrence.total is not None:
        require(facts.is_defined(recurrence.total), "the total may be undefined")
        require(
            Algebra(facts).is_zero(subtract(ends, recurrence.total)), "the ends give another total"
        )
    total = add(*(multiply(*pair) for pair in recurrence.sums))
    return Relation(total, "==", ends if recurrence.total is None else recurrence.total)
