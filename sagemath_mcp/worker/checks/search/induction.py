"""Induction on an integer: by a linear recurrence for an equation, and otherwise by one more step."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from sage.all import ZZ

from ..kernel import certificates as c
from ..kernel import signs, terms
from ..kernel.algebra import Algebra
from ..kernel.facts import Facts
from ..kernel.functions import record_of, substitute, with_args
from ..kernel.induction import cases, moved, telescoped
from ..kernel.polynomials import Fractions, atoms_of
from ..kernel.ratios import Ratio
from ..kernel.statements import INTEGER, Relation, opposite, relations_in, with_sides
from ..kernel.steps import Checker, restated
from ..kernel.terms import BINDERS, ONE, Term, Unknown, number, require, subtract
from . import telescoping
from .prover import Proving
from .slopes import lacking

_MAX_ORDER = 6
_MAX_SPARE_CASES = 4  # A step may hold only from some later value on.


class _Chain(NamedTuple):
    facts: Facts
    fact: Relation
    name: str
    start: Term
    way: int

    def cases(self, count: int) -> list[Facts]:
        return cases(self.facts, self.fact, self.name, self.start, self.way, count)

    def back(self, steps: int) -> dict[str, Term]:
        return {self.name: subtract(terms.variable(self.name), number(self.way * steps))}

    def earlier(self, steps: int) -> Relation:
        return moved(self.fact, self.name, self.back(steps)[self.name])

    def descent(self, prover: Proving, count: int, then: c.Step, depth: int) -> c.Step:
        values = (terms.add(self.start, number(self.way * k)) for k in range(count))
        bases = tuple(
            prover.against(facts, moved(self.fact, self.name, value), depth)
            for facts, value in zip(self.cases(count), values)
        )
        return c.Descent(self.fact, self.name, self.start, self.way, bases, then)


def by_induction(prover: Proving, facts: Facts, fact: Relation, depth: int) -> Iterator[c.Step]:
    for name in _indices(fact.difference, facts):
        if name in prover.descending or fact.symbol == "is not real":
            continue
        starts = list(_starts(facts, name))
        if not starts:
            with contextlib.suppress(Unknown):
                _require_a_step(facts, fact, name)
                yield prover.either_way(facts, Relation(terms.variable(name), ">="), fact, depth)
        for start, way in starts[:2]:
            chain = _Chain(facts, fact, name, start, way)
            for method in (_by_recurrence, _by_one_step)[fact.symbol != "!=" :]:
                with contextlib.suppress(Unknown):
                    yield method(prover, chain, depth)


def _require_a_step(facts: Facts, fact: Relation, name: str) -> None:
    """Don't split the integers in two for nothing."""
    onward = facts.given(Relation(terms.variable(name), ">="))
    cases(onward, fact, name, terms.ZERO, 1, 1)


def _indices(term: Term, facts: Facts) -> list[str]:
    """Return the integers that count the members of some sequence; those that end a sum come first."""
    ends, others = [], []
    for part in terms.parts_of(term):
        record = record_of(part) if part.args else None
        if part.op in ("sum", "product"):
            ends += sorted(terms.variables(part.args[3]))
        elif record and record.shift:
            others += sorted(terms.variables(part.args[record.shift.place]))
        elif part.op in ("pow", "gamma", "binomial", "harmonic_number"):
            others += sorted(terms.variables(*part.args[part.op == "pow" :]))
    free = terms.variables(term)
    return [x for x in dict.fromkeys(ends + others) if x in free and facts.kinds[x] == INTEGER]


def _starts(facts: Facts, name: str) -> Iterator[tuple[Term, int]]:
    """Yield ends of the variable's range, with the way that leads inward."""
    n, ends = terms.variable(name), facts.box[name].endpoints()
    for term, allowed in facts.constraints.items():
        if allowed == signs.NONNEGATIVE or allowed == signs.NONPOSITIVE:
            if len(terms.variables(term)) > 1 and not any(x.args for x in atoms_of(term)):
                fractions = Fractions([n, *atoms_of(term)])
                line = fractions.of(term) * (1 if allowed == signs.NONNEGATIVE else -1)
                if line.parent() is fractions.ring and line.derivative(fractions.ring.gen(0)) == 1:
                    yield fractions.term_of(fractions.ring.gen(0) - line), 1
    for end, way in zip(ends, (1, -1)):
        if abs(end) < 10**4:
            yield number(end.ceil() if way > 0 else end.floor()), way
            return


def _by_recurrence(prover: Proving, chain: _Chain, depth: int) -> c.Step:
    gap = chain.fact.difference
    require(not terms.contains(gap, "gcd", "lcm", "mod", "infinity"), "it has no recurrence")
    far = chain.cases(_MAX_ORDER + _MAX_SPARE_CASES)[-1]
    of_sums = [_recurrence_of(weight, x, chain, far) for weight, x in _sums_in(gap, chain.name)]
    for order in range(_MAX_ORDER + 1):
        shifted = [
            _moved(each, chain.back(steps))
            for each in of_sums
            for steps in range(order + 2 - len(each.sums))
        ]
        zeros = [telescoped(far, each).difference for each in shifted]
        zeros += [chain.earlier(k).difference for k in range(order, 0, -1)]
        if weights := _dependence([*zeros, gap], chain.name, far):
            break
    require(weights, "no recurrence was found")
    # Each zero stays one factor, which the kernel knows to be 0.
    parts = [Term("mul", pair) for pair in zip(weights, zeros) if pair[0] != terms.ZERO]
    then: c.Step = c.Clash(chain.fact, Term("add", (*parts, terms.ZERO)))
    for each in reversed(shifted):
        then = c.Telescope(each, then)
    for count in range(order, order + _MAX_SPARE_CASES + 1):
        try:
            Checker().contradiction(chain.cases(count)[-1], then)
        except Unknown:
            continue
        return chain.descent(prover, count, then, depth)
    raise Unknown("the recurrence may fail")


def _sums_in(term: Term, name: str) -> Iterator[tuple[Term, Term]]:
    """Yield those whose terms change with the variable, each after what it is multiplied by."""
    if term.op == "sum" and name in terms.variables(term.args[0]) - {term.args[1].data}:
        yield ONE, term
    for place, arg in enumerate(term.args if term.op in ("add", "mul") else ()):
        others = (*term.args[:place], *term.args[place + 1 :]) if term.op == "mul" else ()
        moving = [x for x in others if name in terms.variables(x)]
        yield from ((terms.multiply(weight, *moving), x) for weight, x in _sums_in(arg, name))


def _recurrence_of(weight: Term, total: Term, chain: _Chain, far: Facts) -> c.Recurrence:
    require(chain.way > 0, "a sum's recurrence runs upward")
    new = terms.fresh(total.args[1].data, set(far.kinds)).data
    for each in telescoping.recurrences(weight, total, chain.name, new):
        with contextlib.suppress(Unknown):
            total = Algebra(far).reduced(telescoped(far, each).right)
            return dataclasses.replace(each, total=total) if far.is_defined(total) else each
    raise Unknown("the sum's recurrence has a pole, or fails at an end")


def _moved(recurrence: c.Recurrence, values: dict[str, Term]) -> c.Recurrence:
    at = functools.partial(substitute, values=values)
    sums = tuple((at(weight), at(total)) for weight, total in recurrence.sums)
    return c.Recurrence(
        sums,
        recurrence.name,
        at(recurrence.stop),
        at(recurrence.form),
        recurrence.total and at(recurrence.total),
    )


def _dependence(given: list[Term], name: str, facts: Facts) -> list[Term]:
    """Write the last in the others, with weights that are rational in the variable. Or return none."""
    algebra = Algebra(facts)
    algebra.anchor(terms.call("all", *given))
    ratios = [algebra.reduce(algebra.convert(term)) for term in given]
    bottoms = [
        x.bottom for k, x in enumerate(ratios) if x.bottom not in [y.bottom for y in ratios[:k]]
    ]
    indices = sorted(
        {index for x in ratios for side in x for monomial in side for index, _ in monomial}
    )
    atoms = {index: algebra.term_of(Ratio.atom(index)) for index in indices}
    scalars = [k for k, x in atoms.items() if x.op == "variable" or name not in terms.variables(x)]
    fractions = Fractions(atoms[k] for k in scalars)
    generators = {k: fractions.ring.gen(fractions.atoms.index(atoms[k])) for k in scalars}
    field = fractions.ring.fraction_field()
    rows: dict[object, list[Any]] = {}
    for column, ratio in enumerate(ratios):
        others = (Ratio(bottom) for bottom in bottoms if bottom != ratio.bottom)
        whole = algebra.reduce(functools.reduce(Ratio.times, others, Ratio(ratio.top)))
        require(whole.is_polynomial, "no recurrence was found")
        for monomial, value in whole.top.items():
            scalar = [pair for pair in monomial if pair[0] in generators and pair[1] in ZZ]
            row = rows.setdefault(
                tuple(x for x in monomial if x not in scalar), [field.zero()] * len(given)
            )
            row[column] += value * math.prod(field(generators[k]) ** int(e) for k, e in scalar)
    found = telescoping.last_relation(
        [_cleared(row) for row in rows.values()] or [[fractions.ring.zero()] * len(given)],
        fractions.ring,
    )
    if found is None:
        return []
    return [telescoping.factored(field(-x) / found[-1], fractions) for x in found[:-1]] or [
        terms.ZERO
    ]


def _cleared(row: list[Any]) -> list[Any]:
    scale = functools.reduce(lambda a, b: a.lcm(b), (x.denominator() for x in row))
    return [scale.parent()(scale * x) for x in row]


def _by_one_step(prover: Proving, chain: _Chain, depth: int) -> c.Step:
    """Write each member of a sequence by the earliest ones of which the claim is known."""
    fact, far = chain.fact, chain.cases(2 + _MAX_SPARE_CASES)[-1]
    require(fact.is_order or terms.contains(fact.difference, "gcd", "mod"), "it has no step")
    least = max(map(_order_of, terms.parts_of(fact.difference))) if fact.is_order else 1
    earlier = [opposite(chain.earlier(k + 1)) for k in range(least)]
    unroller = _Unroller(chain, far, chain.earlier(least).difference)
    pairs = [(x, with_sides(x, unroller.unrolled)) for x in (fact, *relations_in(*earlier))]
    require(pairs[0][1] != fact, "it has no step")
    pairs = [pair for pair in pairs if pair[0] != pair[1]]
    for count in (least, least + 2, least + _MAX_SPARE_CASES):
        facts = functools.reduce(
            lambda known, pair: restated(known, *pair), pairs, chain.cases(count)[-1]
        )
        prover.descending.add(chain.name)
        try:
            then = _step(prover, facts, pairs[0][1], chain.earlier(1), depth)
        except Unknown:
            continue
        finally:
            prover.descending.discard(chain.name)
        for old, new in reversed(pairs):
            then = c.Restate(old, new, then)
        return chain.descent(prover, count, then, depth)
    raise Unknown("the step fails")


def _step(prover: Proving, facts: Facts, fact: Relation, before: Relation, depth: int) -> c.Step:
    """Where the sequences cancel, it may be enough that the gap between the sides doesn't shrink."""
    gain = terms.subtract(lacking(fact), lacking(before))
    fractions = Fractions(atoms_of(gain))
    gain = terms.divide(*map(fractions.term_of, fractions.sides(gain)))
    if (
        fact.is_order
        and terms.contains(gain, "log", "exp")
        and not terms.contains(gain, "harmonic_number", *BINDERS)
    ):
        lemma = Relation(gain, ">=")
        then = prover.against(facts.given(lemma), fact, 0)
        return c.Lemma(lemma, prover.prove(facts, lemma, depth), then)
    return prover.against(facts, fact, min(depth, 2))


def _order_of(term: Term) -> int:
    record = record_of(term) if term.args else None
    return len(record.shift.weights(*term.args)) if record and record.shift else 1


class _Unroller:
    def __init__(self, chain: _Chain, facts: Facts, earliest: Term) -> None:
        self._chain, self._algebra = chain, Algebra(facts)
        parts = set(terms.parts_of(earliest))
        self._known = {x for x in parts if _order_of(x) == 1}
        for x in parts - self._known:
            if not any(self._back(x, k) in parts for k in range(1, _MAX_ORDER)):
                self._known |= {x, self._back(x, -1)}

    def _back(self, term: Term, steps: int) -> Term:
        return substitute(term, self._chain.back(steps))

    def unrolled(self, term: Term, steps: int = 8) -> Term:
        if self._chain.name not in terms.variables(term) or not term.args:
            return term
        if (earlier := self._one_back(term)) is None:
            require(term.op not in BINDERS, "it has no step")
            return with_args(term, tuple(self.unrolled(arg, steps) for arg in term.args))
        if term in self._known:
            return term
        require(steps, "it has no step")
        return self.unrolled(earlier, steps - 1)

    def _one_back(self, term: Term) -> Term | None:
        """Return None unless it is a member of a sequence."""
        op, args, before, record = term.op, term.args, self._back(term, 1), record_of(term)
        if op in ("sum", "product"):
            count = self._algebra.convert(subtract(args[3], before.args[3])).rational
            require(before.args[0] == args[0] and count in range(1, 9), "a sum's terms change")
            more = (
                substitute(args[0], {args[1].data: subtract(args[3], number(k))})
                for k in range(int(count))
            )
            return (terms.add if op == "sum" else terms.multiply)(before, *more)
        if record and record.shift and _order_of(term) == 2:
            shift, far = record.shift, self._back(term, 2)
            first = (far if self._chain.way > 0 else term).args
            (a, b), divisor = shift.weights(*first), shift.divisor(*first)
            if self._chain.way > 0:
                return terms.divide(
                    terms.add(terms.multiply(a, far), terms.multiply(b, before)), divisor
                )
            return terms.divide(
                subtract(terms.multiply(divisor, far), terms.multiply(b, before)), a
            )
        if op == "harmonic_number":
            return terms.add(before, self._algebra.reduced(subtract(term, before)))
        if op == "pow" and self._chain.name not in terms.variables(args[0]):
            gain = self._algebra.reduced(subtract(args[1], before.args[1]))
            return terms.multiply(before, terms.power(args[0], gain))
        if op in ("gamma", "binomial"):
            return terms.multiply(before, self._algebra.reduced(terms.divide(term, before)))
        return None
