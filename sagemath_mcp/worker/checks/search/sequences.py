"""Propose sequences along which a limit can be taken, and other ways to add up a series."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from sage.all import QQ, lcm

from ..kernel import certificates as c
from ..kernel import terms
from ..kernel.algebra import Algebra
from ..kernel.facts import Facts
from ..kernel.functions import build, record_of, substitute, with_args
from ..kernel.operations import far_out, residue_classes
from ..kernel.polynomials import Fractions, atoms_of
from ..kernel.rearrangements import sums_and_factor
from ..kernel.statements import INTEGER
from ..kernel.steps import Checker
from ..kernel.terms import HALF, ONE, PI, Term, Unknown, add, multiply, number

_WAVES = ("sin", "cos", "tan")
_OF_POWERS = ("fibonacci", "sin", "cos", "sinh", "cosh")
_STEPS = ("floor", "ceil", "mod", "quotient")


def along_paths(term: Term, name: str, facts: Facts) -> Iterator[c.ClosedForm]:
    body, own, point, _ = term.args
    m, far = terms.variable(name), far_out(facts, name, INTEGER)

    def along(paths: list[Term]) -> Iterator[c.ClosedForm]:
        with contextlib.suppress(Unknown):
            forms = (_settled(substitute(body, {own.data: path}), far) for path in paths)
            yield c.Along(term, name, tuple(zip(paths, forms)))

    if point == terms.infinity(1):
        yield from along(residue_classes(m, _period(body, own.data)))
    for part in dict.fromkeys(x for x in terms.parts_of(body) if x.op in (*_WAVES, *_STEPS)):
        unit = multiply(HALF, PI) if part.op in _WAVES else HALF
        for way in (1, -1):
            for quarters in ((0, 1), (1, 3), (0, 2)):
                phases = (
                    multiply(number(way), unit, add(multiply(number(4), m), number(q)))
                    for q in quarters
                )
                with contextlib.suppress(Unknown):
                    yield from along([_undone(part.args[0], own.data, x) for x in phases])


def _undone(term: Term, name: str, value: Term) -> Term:
    """Return a value of the variable at which the term may have that one."""
    moving = [x for x in term.args if name in terms.variables(x)]
    if term.op == "variable":
        return value
    if len(moving) != 1:
        raise Unknown("it can't be solved for its variable")
    rest = [x for x in term.args if x is not moving[0]]
    if term.op in ("add", "mul"):
        inner = (
            terms.subtract(value, add(*rest))
            if term.op == "add"
            else terms.divide(value, multiply(*rest))
        )
    elif term.op == "pow" and term.args[1].op == "number" and term.args[1].data:
        inner = terms.power(value, terms.invert(term.args[1]))
    elif term.op in ("exp", "log"):
        inner = terms.call("log" if term.op == "exp" else "exp", value)
    else:
        raise Unknown("it can't be solved for its variable")
    return _undone(moving[0], name, inner)


def _period(body: Term, name: str) -> int:
    """Of its signs and waves, along the integers."""
    periods = [1]
    for part in terms.parts_of(body):
        if part.op == "pow" and part.args[0].op == "number" and part.args[0].data < 0:
            turns = multiply(HALF, part.args[1])
        elif part.op == "fibonacci":
            turns = multiply(HALF, *part.args)
        elif part.op in _WAVES:
            turns = terms.divide(part.args[0], multiply(number(2), PI))
        elif part.op in _STEPS:
            turns = terms.divide(*part.args) if part.args[1:] else part.args[0]
        else:
            continue
        top, bottom = Fractions([terms.variable(name), *atoms_of(turns)]).sides(turns)
        slope = top.derivative(top.parent().gen(0))
        if slope.is_constant() and bottom.is_constant():
            periods.append((QQ(slope) / QQ(bottom)).denominator())
    return int(lcm(periods)) if lcm(periods) <= 12 else 1


def _settled(term: Term, facts: Facts) -> Term:
    """Put its value in place of each wave or step that has come to a constant."""
    if not term.args or term.op in terms.BINDERS:
        return term
    term = facts.unfolded(with_args(term, tuple(_settled(arg, facts) for arg in term.args)))
    is_a_sign = term.op == "pow" and term.args[0] == terms.MINUS_ONE
    if is_a_sign or term.op in (*_WAVES, "fibonacci"):
        reduced = Algebra(facts).reduced(term)
        if term.op == "fibonacci" or not terms.variables(reduced):
            return reduced
    return term


def regrouped(term: Term, body: Term, name: str, facts: Facts) -> Iterator[c.ClosedForm]:
    start, k = term.args[2], terms.variable(name)
    if terms.contains(body, *_STEPS) and terms.is_integer(start):
        for count in (8, 64, 1000):
            yield c.Truncated(term, name, add(start, number(count)))
    if terms.contains(body, *_OF_POWERS):
        form = substitute(
            _by_powers(body, facts.counting(k, start, term.args[3])), {name: add(k, start)}
        )
        with contextlib.suppress(Unknown):
            Checker().closed_form(facts, c.Direct(Term("sum", (form, k, terms.ZERO, term.args[3]))))
            yield c.Grouped(term, name, 1, form)
    if (size := _period(body, name)) > 1:
        indices = (add(x, start) for x in residue_classes(k, size))
        group = add(*(substitute(body, {name: x}) for x in indices))
        form = _settled(group, facts.counting(k, terms.ZERO, terms.infinity(1)))
        if _period(form, name) == 1:
            yield c.Grouped(term, name, size, form)


def _by_powers(term: Term, facts: Facts) -> Term:
    if term.op in _OF_POWERS and (record := record_of(term)):
        return record.definition(facts, *term.args) or term
    return (
        build(term.op, *(_by_powers(x, facts) for x in term.args))
        if term.op in ("add", "mul")
        else term
    )


def as_an_integral(term: Term, facts: Facts) -> Iterator[c.ClosedForm]:
    whole, n = term.args[:2]
    sums, factor = sums_and_factor(whole)
    if term.op == "limit" and len(sums) == 1:
        t = terms.fresh("t", {n.data, *facts.kinds})
        scaled = substitute(sums[0].args[0], {sums[0].args[1].data: multiply(n, t)})
        body = multiply(n, factor, scaled)
        yield c.Riemann(term, t.data, substitute(body, {n.data: ONE}))
