"""Definite integrals by antiderivatives that Sage suggests, and that are verified piece by piece.

Sage's own wrong answers come from an antiderivative that jumps, or has the wrong sign on part of
the range. So the range is cut until the integrand and the antiderivative are analytic inside each
piece, and the ends are reached by limits.
"""

from __future__ import annotations

import functools
import itertools

from sage.all import QQ

from ..numeric import terms
from ..numeric.balls import Evaluator, is_finite, sharp, size
from ..numeric.domain import Domain, Relation
from ..numeric.terms import Term, Unknown
from . import boxes, germs, signs
from .algebra import Algebra
from .identities import derivative
from .suggestions import antiderivative

_MAX_PIECES = 24


def integral(term: Term, domain: Domain) -> Term:
    """The result is infinite if the integral is."""
    body, bound, start, stop = term.args
    name = bound.data
    if name in terms.variables(start, stop) or name in domain.kinds:
        name = f"{name}_inside__"
        body = terms.substitute(body, {bound.data: terms.variable(name)})
    ends = [end for end in (start, stop) if end.op != "infinity"]
    if len(ends) == 2 and _is_entire(body, name):
        form = antiderivative(body, name)
        if _is_entire(form, name) and _is_slope(body, form, name, _with_real(domain, name)):
            _require_no_division_by_zero(form, name, domain)
            return terms.subtract(*(terms.substitute(form, {name: end}) for end in (stop, start)))
    if not all(boxes.is_real(end, domain) for end in ends):
        raise Unknown("an end may not be real")
    sign = _order(start, stop, domain)
    low, high = (start, stop) if sign > 0 else (stop, start)
    parts = _pieces(body, name, low, high, domain)
    infinite = {part.data for part in parts if part.op == "infinity"}
    if len(infinite) > 1:
        raise Unknown("it diverges")
    if infinite:
        return Term("infinity", (), sign * infinite.pop())
    return terms.multiply(terms.number(sign), terms.add(*parts))


def _order(start: Term, stop: Term, domain: Domain) -> int:
    signs_of = [end.data if end.op == "infinity" else 0 for end in (start, stop)]
    if "infinity" not in (start.op, stop.op):
        return signs.strict_sign(terms.subtract(stop, start), domain)
    if signs_of[0] == signs_of[1] or Term("infinity", (), 0) in (start, stop):
        raise Unknown("the range has no direction")
    return 1 if signs_of[1] > signs_of[0] else -1


def _pieces(body: Term, name: str, low: Term, high: Term, domain: Domain) -> list[Term]:
    """Return values that add up to the integral."""
    parts = []
    for start, stop in itertools.pairwise([low, *_cuts(body, name, low, high), high]):
        smooth = _without_kinks(body, name, _between(domain, name, start, stop))
        form = antiderivative(smooth, name)
        for first, last in itertools.pairwise([start, *_cuts(form, name, start, stop), stop]):
            inside = _between(domain, name, first, last)
            verified = _verified(smooth, _without_kinks(form, name, inside), name, inside)
            parts.append(germs.limit(verified, name, last, -1, domain))
            parts.append(germs.limit(terms.negate(verified), name, first, 1, domain))
    return parts


def _with_real(domain: Domain, name: str) -> Domain:
    wider = domain.copy()
    wider.kinds[name] = {"real"}
    return wider


def _between(domain: Domain, name: str, low: Term, high: Term) -> Domain:
    inside = _with_real(domain, name)
    for symbol, end in ((">", low), ("<", high)):
        if end.op != "infinity":
            inside.require(Relation(terms.variable(name), symbol, end))
    return inside


def _cuts(term: Term, name: str, low: Term, high: Term) -> list[Term]:
    """Guess where it isn't analytic. Cutting the range anywhere is harmless."""
    if terms.variables(term, low, high) - {name}:
        return []
    evaluator = Evaluator(128)
    critical = []
    for part in terms.parts_of(term):
        is_polynomial = (
            part.op == "pow" and terms.is_integer(part.args[1]) and part.args[1].data > 0
        )
        if part.op in ("abs", "sgn", "log", "pow") and not is_polynomial:
            critical.append(part.args[0])
        elif part.op == "tan":
            critical.append(terms.call("cos", *part.args))
    ends = [
        evaluator.field(20 * end.data) if end.op == "infinity" else evaluator.value(end, {})
        for end in (low, high)
    ]
    cuts = {}
    for unit in (terms.ONE, terms.PI) if critical else ():
        step = evaluator.value(unit, {}) / 12
        first, last = (int((end / step).real().mid().round()) for end in ends)
        for k in range(first, min(last, first + 500) + 1):
            x = k * step
            if ends[0].real() < x.real() < ends[1].real():
                if any(
                    evaluator.value(part, {name: x}).contains_zero()
                    for part in critical
                    if terms.variables(part)
                ):
                    cuts[x.real().mid()] = (
                        terms.multiply(terms.number(QQ((k, 12))), unit) if k else terms.ZERO
                    )
    if len(cuts) > _MAX_PIECES:
        raise Unknown("it has too many pieces")
    return [cuts[x] for x in sorted(cuts)]


def _without_kinks(term: Term, name: str, inside: Domain) -> Term:
    if name not in terms.variables(term) or not term.args:
        return term
    args = tuple(_without_kinks(arg, name, inside) for arg in term.args)
    if term.op not in ("abs", "sgn"):
        return terms.with_args(term, args)
    sign = terms.number(signs.strict_sign(args[0], inside))
    return terms.multiply(sign, args[0]) if term.op == "abs" else sign


def _verified(body: Term, form: Term, name: str, inside: Domain) -> Term:
    """Return the form, or its negative, if that is an antiderivative throughout."""
    # The logarithm of a negative number differs by a constant from that of its modulus.
    form = _with_positive_logarithms(form, name, inside)
    if not (signs.is_analytic(body, inside) and signs.is_analytic(form, inside)):
        raise Unknown("the antiderivative may jump")
    if _is_slope(body, form, name, inside):
        return form
    slope = derivative(form, name)
    squares = terms.subtract(terms.multiply(slope, slope), terms.multiply(body, body))
    if inside.names == [name] and Algebra(inside).is_zero(squares):
        # Analytic functions with equal squares are equal or opposite on a whole interval.
        for point in inside.points(tries=6):
            product = sharp(
                terms.substitute(terms.multiply(slope, body), point), {}, Evaluator(128)
            )
            if is_finite(product) and product.is_nonzero() and size(product):
                return form if product.real() > 0 else terms.negate(form)
    raise Unknown("the antiderivative was not verified")


def _with_positive_logarithms(term: Term, name: str, inside: Domain) -> Term:
    if name not in terms.variables(term) or not term.args:
        return term
    args = tuple(_with_positive_logarithms(arg, name, inside) for arg in term.args)
    if term.op == "log" and signs.strict_sign(args[0], inside) < 0:
        args = (terms.negate(args[0]),)
    return terms.with_args(term, args)


def _is_slope(body: Term, form: Term, name: str, domain: Domain) -> bool:
    return Algebra(domain).is_zero(terms.subtract(derivative(form, name), body))


def _is_entire(term: Term, name: str) -> bool:
    is_entire = functools.partial(_is_entire, name=name)
    if name not in terms.variables(term) or term.op == "variable":
        return True
    if term.op == "pow":
        return terms.is_integer(term.args[1]) and term.args[1].data > 0 and is_entire(term.args[0])
    is_plain = term.op in ("add", "mul", "exp", "sin", "cos", "sinh", "cosh", "erf")
    return is_plain and all(map(is_entire, term.args))


def _require_no_division_by_zero(form: Term, name: str, domain: Domain) -> None:
    """Sage's antiderivative of cos(n*x) doesn't serve for n = 0."""
    for part in terms.parts_of(form):
        is_plain = part.op in ("variable", "number", "pi", "I") or name in terms.variables(part)
        if not is_plain and terms.variables(part) and not signs.is_defined(part, domain):
            raise Unknown("the antiderivative may be undefined for some value of a parameter")
