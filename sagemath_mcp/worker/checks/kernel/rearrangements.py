"""Check that an operation is equal to another, or to a value, by the form of its body alone."""

from __future__ import annotations

from . import certificates as c
from . import signs, terms
from .algebra import Algebra
from .calculus import is_smooth
from .facts import Facts
from .functions import substitute
from .relations import between
from .statements import INTEGER, REAL, Relation
from .terms import ONE, Term, require, subtract


def require_form(term: Term, form: Term, facts: Facts) -> None:
    require(facts.is_defined(term) and facts.is_defined(form), "a term may be undefined")
    require(Algebra(facts).is_zero(subtract(term, form)), "an identity fails")


def truncated(facts: Facts, step: c.Truncated) -> Term:
    op, (body, own, start, stop), _ = step.term
    require(op == "sum" and stop == terms.ENDLESS, "it is no series")
    k = terms.variable(step.name)
    facts.counting(k, start, step.last)
    tail = facts.counting(k, terms.add(step.last, ONE), stop)
    require_form(substitute(body, {own.data: k}), terms.ZERO, tail)
    return Term(op, (body, own, start, step.last))


def as_hypergeometric(facts: Facts, step: c.Ratios) -> Term:
    op, (body, own, start, stop), _ = step.term
    require(op == "sum" and stop == terms.ENDLESS and terms.is_integer(start), "it is no series")
    k, (upper, lower, z) = terms.variable(step.name), (step.upper, step.lower, step.argument)
    require(all(map(facts.is_defined, (*upper, *lower, z))), "a parameter may be undefined")
    require(
        all(facts.shows(b, signs.POSITIVE) for b in lower), "a lower parameter may not be positive"
    )
    if len(upper) > len(lower):
        margin = subtract(ONE, facts.unfolded(terms.call("abs", z)))
        require(
            len(upper) == len(lower) + 1 and facts.shows(margin, signs.POSITIVE), "it may diverge"
        )
    first, this, following = (
        substitute(body, {own.data: terms.add(start, *x)}) for x in ((), (k,), (k, ONE))
    )
    require_form(
        terms.multiply(following, *(terms.add(k, b) for b in (*lower, ONE))),
        terms.multiply(this, z, *(terms.add(k, a) for a in upper)),
        facts.counting(k, terms.ZERO, stop),
    )
    return terms.multiply(
        first, facts.unfolded(Term("hypergeometric", (*upper, *lower, z), len(upper)))
    )


def mirrored(facts: Facts, step: c.Mirrored) -> Term:
    op, (body, own, start, stop), _ = step.term
    require(op == "integrate" and "infinity" not in (start.op, stop.op), "its range has no middle")
    x, way = terms.variable(step.name), between(facts, step.name, start, stop)[1]
    low, high = (start, stop)[::way]
    inside = facts.anew(step.name, REAL, Relation(x, ">=", low), Relation(x, "<=", high))
    body = substitute(body, {own.data: x})
    require(_is_continuous(body, step.name, inside), "the integrand may not be continuous")
    require(step.name not in terms.variables(step.total), "the total is not constant")
    image = substitute(body, {step.name: subtract(terms.add(start, stop), x)})
    require(
        Algebra(inside).is_zero(subtract(terms.add(body, image), step.total)), "an identity fails"
    )
    return terms.multiply(terms.HALF, step.total, subtract(stop, start))


def sums_and_factor(product: Term) -> tuple[list[Term], Term]:
    factors = product.args if product.op == "mul" else (product,)
    return [x for x in factors if x.op == "sum"], terms.multiply(
        *(x for x in factors if x.op != "sum")
    )


def as_an_integral(facts: Facts, step: c.Riemann) -> Term:
    op, (whole, n, point, side), _ = step.term
    require(
        (op, point, side) == ("limit", terms.ENDLESS, terms.WHOLE), "it is no limit of a sequence"
    )
    sums, factor = sums_and_factor(whole)
    require(len(sums) == 1 and n.data != step.name, "it is no limit of a sum")
    (body, own, start, stop), t = sums[0].args, terms.variable(step.name)
    require(start in (terms.ZERO, ONE) and stop in (n, subtract(n, ONE)), "it has another range")
    require(n.data not in {*terms.variables(step.form), own.data}, "its terms are not scaled")
    unit = facts.anew(step.name, REAL, Relation(t, ">="), Relation(t, "<=", ONE))
    require(_is_continuous(step.form, step.name, unit), "the integrand may not be continuous")
    scaled = substitute(body, {own.data: terms.multiply(n, t)})
    far = unit.anew(n.data, INTEGER, Relation(n, ">=", ONE))
    require_form(terms.multiply(n, factor, scaled), step.form, far)
    return Term("integrate", (step.form, t, terms.ZERO, ONE))


def _is_continuous(term: Term, name: str, facts: Facts) -> bool:
    if term.op == "pow" and term.args[1].op == "number" and term.args[1].data > 0:
        base = term.args[0]
        if facts.shows(base, signs.NONNEGATIVE):
            return _is_continuous(base, name, facts)
    if term.op in ("add", "mul"):
        return all(_is_continuous(arg, name, facts) for arg in term.args)
    return is_smooth(term, name, facts)
