"""Derivatives by a real variable, and where a term is analytic."""

from __future__ import annotations

from typing import NamedTuple

from . import signs, terms
from .facts import Facts, margins
from .functions import build, record_of, substitute, with_args
from .records import HOLOMORPHIC
from .terms import BINDERS, ONE, ZERO, Term, Unknown, add, multiply, require


class Derivative(NamedTuple):
    """The formula is right wherever the function is defined and no corner is 0."""

    formula: Term
    corners: tuple[Term, ...]


def derivative(term: Term, name: str) -> Derivative:
    corners: list[Term] = []
    formula = _slope(term, name, corners)
    return Derivative(formula, tuple(dict.fromkeys(corners)))


def derivative_term(term: Term, name: str) -> Term:
    """Return the derivative as a term, which has a value only where the formula is sure to be right."""
    formula, corners = derivative(term, name)
    is_plain = _is_entire(term, name) and not corners
    return formula if is_plain else build("derivative", formula, term, *corners)


def _slope(term: Term, name: str, corners: list[Term]) -> Term:
    op, args = term.op, term.args
    if name not in terms.variables(term):
        return ZERO
    if op == "variable":
        return ONE
    if op == "derivative":
        corners += args[2:]
        return _slope(args[0], name, corners)
    if op in BINDERS:
        return _of_binder(term, name, corners)
    inner = {k: _slope(x, name, corners) for k, x in enumerate(args) if name in terms.variables(x)}
    if op == "add":
        return add(*inner.values())
    if op == "mul":
        return add(*(multiply(*args[:k], x, *args[k + 1 :]) for k, x in inner.items()))
    if op == "pow":
        return _of_power(term, inner, corners)
    if op == "function":
        label, positions = term.data
        partials = {k: Term(op, args, (label, tuple(sorted((*positions, k))))) for k in inner}
        return add(*(multiply(partials[k], x) for k, x in inner.items()))
    if op in ("real_part", "imag_part", "conjugate"):
        return build(op, inner[0])
    record = record_of(term)
    corners += record.corners(*args) if record else []
    if op == "abs":
        return terms.divide(
            build("real_part", multiply(build("conjugate", args[0]), inner[0])), term
        )
    if op in ("max", "min"):
        lead = multiply(terms.number(1 if op == "max" else -1), build("sgn", terms.subtract(*args)))
        shares = (add(ONE, lead), terms.subtract(ONE, lead))
        return add(*(multiply(terms.HALF, shares[k], x) for k, x in inner.items()))
    if op == "arctan2":
        y, x = args
        turning = (multiply((x, terms.negate(y))[k], slope) for k, slope in inner.items())
        return terms.divide(add(*turning), add(terms.square(x), terms.square(y)))
    if record and not record.slope and (simpler := record.definition(Facts({}), *args)) is not None:
        return _slope(simpler, name, corners)
    if not (record and record.slope) or set(inner) != {len(args) - 1}:
        raise Unknown(f"the derivative of {op} is not known here")
    outer = record.slope(*args)
    return multiply(with_args(outer, outer.args) if outer.args else outer, inner[len(args) - 1])


def _of_power(term: Term, inner: dict[int, Term], corners: list[Term]) -> Term:
    base, exponent = term.args
    if 1 in inner or (exponent.op == "number" and 0 <= exponent.data < 1):
        corners.append(base)
    elif exponent.op != "number":  # It is smooth at 0 too if the exponent is above 1.
        excess = build("max", terms.subtract(build("real_part", exponent), ONE), ZERO)
        corners.append(add(build("abs", base), excess))
    parts = []
    if 0 in inner:
        parts.append(multiply(exponent, terms.power(base, terms.subtract(exponent, ONE)), inner[0]))
    if 1 in inner:
        parts.append(multiply(term, build("log", base), inner[1]))
    return add(*parts)


def _of_binder(term: Term, name: str, corners: list[Term]) -> Term:
    """Of a finite sum, by its terms; or of an integral, by its ends and under its sign."""
    body, bound, start, stop = term.args
    has_end = "infinity" not in (start.op, stop.op)
    if term.op == "sum" and has_end and name not in terms.variables(start, stop):
        inner = derivative_term(body, name)
        return Term("sum", (inner, bound, start, stop))
    require(term.op == "integrate", f"the derivative of this {term.op} is not known here")
    parts = []
    if name in terms.variables(body) - {bound.data}:
        reals = Facts(dict.fromkeys(terms.variables(body), "complex") | {bound.data: "real"})
        is_regular = has_end and all(is_smooth(body, x, reals) for x in (name, bound.data))
        require(is_regular, "the derivative of this integral is not known here")
        parts.append(Term("integrate", (_slope(body, name, []), bound, start, stop)))
    for sign, end in ((1, stop), (-1, start)):
        if name in terms.variables(end):
            # The integrand has to be continuous at the end, and is so where it has a slope.
            require(
                not terms.contains(body, "I", "algebraic", *BINDERS)
                or _is_entire(body, bound.data),
                "it may jump",
            )
            corners += (
                substitute(x, {bound.data: end}) for x in derivative(body, bound.data).corners
            )
            at_end = substitute(body, {bound.data: end})
            parts.append(multiply(terms.number(sign), at_end, _slope(end, name, corners)))
    return add(*parts)


def _is_entire(term: Term, name: str) -> bool:
    return is_smooth(term, name, Facts(dict.fromkeys(terms.variables(term), "complex")))


def conditions(term: Term) -> list[tuple[Term, signs.Signs]] | None:
    """Return the signs under which its outermost operation is analytic; None if it never is."""
    if term.op in ("variable", "add", "mul"):
        return []
    if term.op == "pow":
        base, exponent = term.args
        if terms.is_integer(exponent):
            return [] if exponent.data > 0 else [(base, signs.NONZERO)]
        return [(base, signs.POSITIVE if terms.variables(base) else signs.NONZERO)]
    record = record_of(term)
    if not (record and record.kind == HOLOMORPHIC and record.slope):
        return None
    if record.poles is None and not record.cut:
        return None
    poles = record.poles(*term.args) if record.poles else []
    found = [(pole, signs.NONZERO) for pole in poles]
    if record.cut:
        found += [(arg, signs.REAL) for arg in term.args]
        found += [(margin, signs.POSITIVE) for margin in margins(record, term.args[-1])]
    return found


def is_smooth(term: Term, name: str, facts: Facts) -> bool:
    """Say whether it is defined, and analytic in the variable, at every point."""
    if name not in terms.variables(term):
        return facts.is_defined(term)
    needed = conditions(term)
    return (
        needed is not None
        and all(is_smooth(arg, name, facts) for arg in term.args)
        and all(facts.shows(part, allowed) for part, allowed in needed)
    )


def value_at_end(term: Term, name: str, end: Term, facts: Facts) -> Term:
    """Return the limit, at one end of a stretch, of a term that is smooth inside it.

    Such a term is continuous up to an end at which it is defined, unless it has 0^0 there.
    """
    value = substitute(term, {name: end})
    powers = (x for x in terms.parts_of(term) if x.op == "pow" and x.args[1].op != "number")
    bases = (substitute(x.args[0], {name: end}) for x in powers if name in terms.variables(x))
    if end.op == "infinity" or not (facts.is_defined(value) and all(map(facts.is_nonzero, bases))):
        raise Unknown("it may not be continuous at an end")
    return value
