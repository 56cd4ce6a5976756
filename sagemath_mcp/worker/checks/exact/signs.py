"""Prove that a real term is positive over a domain: exactly, by intervals, or by its slope."""

from __future__ import annotations

import contextlib
import itertools
from typing import NamedTuple

from sage.all import QQ

from ..numeric import terms
from ..numeric.balls import is_finite, sharp
from ..numeric.domain import Domain, Relation
from ..numeric.operations import Calculator
from ..numeric.terms import Term, Unknown
from . import boxes, polynomials
from .algebra import Algebra
from .identities import derivative
from .polynomials import NONE, STRICT, WEAK

__all__ = ["STRICT", "WEAK", "is_analytic", "is_defined", "is_nonzero", "positivity", "strict_sign"]

_MAX_DERIVATIVES = 5
_ANALYTIC_ON_THE_LINE = "add mul exp sin cos sinh cosh tanh arctan arcsinh erf".split()


class Proof(NamedTuple):
    level: int
    method: str


def positivity(term: Term, domain: Domain, needed: int, budget: int = 4000) -> Proof:
    proof = _directly(term, domain, needed, budget=30)
    for method, words in (
        (_by_cases, "cases, with exact algebra"),
        (_by_squaring, "squaring, with exact algebra"),
        (_by_slope, "monotonicity, with interval arithmetic"),
    ):
        if proof.level < needed:
            with contextlib.suppress(Unknown):  # The next method may not need what stopped this.
                proof = max(proof, Proof(method(term, domain, needed), words))
    return proof if proof.level >= needed else _directly(term, domain, needed, budget)


def strict_sign(term: Term, domain: Domain) -> int:
    """Return 1 or -1, or raise Unknown."""
    for point in itertools.islice(domain.points(tries=40), 1):
        ball = sharp(terms.substitute(term, point), {}, Calculator(128), good_bits=4)
        if is_finite(ball) and not ball.real().contains_zero():
            sign = 1 if ball.real() > 0 else -1
            if not terms.variables(term):
                if ball.is_real() or Algebra(domain).is_zero(terms.call("imag_part", term)):
                    return sign
            elif (
                positivity(terms.multiply(terms.number(sign), term), domain, STRICT, 100).level
                == STRICT
            ):
                return sign
    raise Unknown("a sign is not known")


def is_nonzero(term: Term, domain: Domain) -> bool:
    if not terms.variables(term):
        ball = sharp(term, {}, Calculator(128), good_bits=4)
        return is_finite(ball) and ball.is_nonzero()
    if term.op in ("exp", "gamma"):
        return True
    if term.op in ("mul", "pow"):
        return all(is_nonzero(arg, domain) for arg in term.args[: 1 if term.op == "pow" else None])
    differences = (r.excess for r in domain.relations if r.symbol == "!=")
    if term in differences:
        return True
    try:
        return bool(strict_sign(term, domain))
    except Unknown:
        return False


def is_defined(term: Term, domain: Domain) -> bool:
    """Say whether it surely has a value throughout the domain."""
    if not terms.variables(term):
        return is_finite(sharp(term, {}, Calculator(128), good_bits=4, most_bits=600))
    if not all(is_defined(arg, domain) for arg in term.args):
        return False
    if term.op == "pow" and term.args[1].op == "number" and term.args[1].data > 0:
        return True
    if term.op in ("pow", "log"):
        return is_nonzero(term.args[0], domain)
    if term.op == "gamma":
        return is_nonzero(term.args[0], domain) and boxes.weak_sign(term.args[0], domain) > 0
    return term.op in ("variable", "add", "mul", "abs", "exp", "sin", "cos", "sinh", "cosh", "erf")


def _replaced(term: Term, old: Term, new: Term) -> Term:
    if term == old:
        return new
    return (
        terms.with_args(term, tuple(_replaced(arg, old, new) for arg in term.args))
        if term.args
        else term
    )


def _by_cases(term: Term, domain: Domain, needed: int) -> int:
    """Take apart a modulus, a maximum or a floor, the innermost first."""
    kinks = [
        part for part in terms.parts_of(term) if part.op in ("abs", "max", "min", "floor", "ceil")
    ]
    if (
        not kinks
        or len(set(kinks)) > 5
        or not all(boxes.is_real(x, domain) for x in kinks[-1].args)
    ):
        return NONE
    if not all(map(domain.is_real, terms.variables(term))):
        return NONE
    kink = kinks[-1]
    if kink.op in ("floor", "ceil"):
        rest, wider = terms.variable(f"rest {len(domain.names)}"), domain.copy()
        wider.kinds[rest.data] = set()
        wider.require(Relation(rest, ">=", terms.ZERO))
        wider.require(Relation(rest, "<", terms.ONE))
        value = (terms.subtract if kink.op == "floor" else terms.add)(kink.args[0], rest)
        return positivity(_replaced(term, kink, value), wider, needed, 100).level
    options = [kink.args[0], terms.negate(kink.args[0])] if kink.op == "abs" else kink.args
    level = STRICT
    for option in options:
        case = domain.copy()
        for other in options:
            if other is not option and terms.variables(option, other):
                gap = Algebra(domain).reduced(terms.subtract(option, other))
                gap = gap if boxes.is_real(gap, domain) else terms.subtract(option, other)
                case.require(Relation(gap, "<=" if kink.op == "min" else ">=", terms.ZERO))
        if any(
            name in case.upper
            and low.near > case.upper[name].near
            and low.term.op == case.upper[name].term.op == "number"
            for name, low in case.lower.items()
        ):
            continue  # No point is in this case.
        level = min(level, positivity(_replaced(term, kink, option), case, needed, 100).level)
        if level < needed:
            break
    return level


def _by_squaring(term: Term, domain: Domain, needed: int) -> int:
    """P + Q*sqrt(R) has the sign of its greater part."""
    roots = [
        part for part in terms.parts_of(term) if part.op == "pow" and part.args[1] == terms.HALF
    ]
    if not roots or len(set(roots)) > 3:
        return NONE
    root = roots[0]
    plain = _replaced(term, root, terms.ZERO)
    factor = terms.subtract(_replaced(term, root, terms.ONE), plain)
    algebra = Algebra(domain)
    if not algebra.is_zero(terms.subtract(term, terms.add(plain, terms.multiply(factor, root)))):
        return NONE
    plain, factor = algebra.reduced(plain), algebra.reduced(factor)
    squares = terms.subtract(
        terms.multiply(plain, plain), terms.multiply(factor, factor, root.args[0])
    )
    squares = algebra.reduced(squares)

    def level(part: Term, wanted: int = WEAK) -> int:
        return positivity(part, domain, wanted, 30).level

    if not level(root.args[0]) or not all(boxes.is_real(x, domain) for x in (plain, factor)):
        return NONE
    if level(plain):
        if level(factor) and (needed == WEAK or level(plain, STRICT) == STRICT):
            return needed
        return level(squares, needed)
    return level(terms.negate(squares), needed) if level(factor) else NONE


def _directly(term: Term, domain: Domain, needed: int, budget: int) -> Proof:
    if not terms.variables(term):
        return Proof(_at(term, "", terms.ZERO), "ball arithmetic")
    if not all(map(domain.is_real, terms.variables(term))):
        return Proof(NONE, "")
    try:
        level = polynomials.positivity(term, domain)
        is_complete = len(domain.names) == 1 and all(
            end.term.op == "number" for end in (*domain.lower.values(), *domain.upper.values())
        )
        if level >= needed or is_complete:
            return Proof(level, "exact algebra of polynomials")
    except Unknown:
        pass  # It is not a rational function.
    if term.op == "exp" and boxes.is_real(term.args[0], domain):
        return Proof(STRICT, "inspection")
    subdivision = boxes.Subdivision(term, domain, needed == STRICT)
    for _ in subdivision.open_boxes(budget):
        pass
    return Proof(needed if subdivision.is_complete else NONE, "interval arithmetic")


def _by_slope(term: Term, domain: Domain, needed: int) -> int:
    """Cut the line where inequalities tend to be sharp, or near its ends, and settle each piece."""
    if len(domain.names) != 1 or not domain.is_real(domain.names[0]):
        return NONE
    (name,) = domain.names
    low, high = domain.lower.get(name), domain.upper.get(name)
    cuts = [QQ(c) for c in (0, 1) if (not low or low.near < c) and (not high or c < high.near)]
    choices = [[], cuts[:1], cuts[1:], cuts] if cuts else [[]]
    if low and high and low.near < high.near:
        for share in (QQ((1, 5)), QQ((1, 50))):
            places = (low.near + (high.near - low.near) * x for x in (share, 1 - share))
            choices.append([QQ(((x * 1000).round(), 1000)) for x in places])
    best = NONE
    for choice in choices:
        marks = [low.near if low else None, *choice, high.near if high else None]
        if any(
            a is not None and b is not None and b - a < 1e-9 for a, b in itertools.pairwise(marks)
        ):
            continue
        inner = list(map(terms.number, choice))
        ends = [low.term if low else None, *inner, high.term if high else None]
        level = STRICT
        for a, b in itertools.pairwise(ends):
            level = level and min(level, _on_stretch(term, name, a, b, _MAX_DERIVATIVES))
        closed = [end.term for end in (low, high) if end and not end.is_open]
        best = max(best, level and min([level, *(_at(term, name, x) for x in inner + closed)]))
        if best >= needed:
            break
    return best


def _stretch(name: str, low: Term | None, high: Term | None) -> Domain:
    domain = Domain([], [name])
    domain.kinds[name].add("real")
    for symbol, end in ((">", low), ("<", high)):
        if end is not None:
            domain.require(Relation(terms.variable(name), symbol, end))
    return domain


def _at(term: Term, name: str, point: Term) -> int:
    value, evaluator = terms.substitute(term, {name: point}), Calculator(128)
    ball = sharp(value, {}, evaluator, good_bits=4, most_bits=600)
    if not is_finite(ball) or evaluator.doubts.is_by_convention or evaluator.doubts.left_the_reals:
        return NONE
    if not ball.contains_zero():
        return STRICT if ball.is_real() and ball.real() > 0 else NONE
    return WEAK if Algebra(Domain([], [])).is_zero(value) else NONE


def _on_stretch(term: Term, name: str, low: Term | None, high: Term | None, depth: int) -> int:
    """Between two points, and not at them."""
    domain = _stretch(name, low, high)
    if not is_analytic(term, domain):
        return NONE
    if _directly(term, domain, STRICT, 30).level == STRICT:
        return STRICT
    for end, direction in ((low, terms.ONE), (high, terms.MINUS_ONE)):
        if depth and end is not None and (start := _at(term, name, end)):
            slope = terms.multiply(direction, derivative(term, name))
            if _on_stretch(slope, name, low, high, depth - 1):
                # An analytic function that isn't constant is nowhere constant.
                moves = any(
                    Relation(slope, "!=", terms.ZERO).at(p).truth() for p in domain.points(tries=2)
                )
                return STRICT if moves else start
    return _directly(term, domain, WEAK, 30).level


def is_analytic(term: Term, domain: Domain) -> bool:
    """Say whether it is real and analytic throughout the domain."""
    if not terms.variables(term):
        ball = sharp(term, {}, Calculator(128), good_bits=4, most_bits=600)
        return is_finite(ball) and ball.is_real()
    if term.op == "variable":
        return domain.is_real(term.data)
    if not all(is_analytic(arg, domain) for arg in term.args):
        return False
    inner = term.args[0]
    is_whole_power = term.op == "pow" and terms.is_integer(term.args[1])
    if term.op in _ANALYTIC_ON_THE_LINE or (is_whole_power and term.args[1].data > 0):
        return True
    if is_whole_power or term.op == "tan":
        return is_nonzero(inner if is_whole_power else terms.call("cos", inner), domain)
    if term.op in ("arcsin", "arccos", "arctanh"):
        inner = terms.subtract(terms.ONE, terms.multiply(inner, inner))
    elif term.op not in ("pow", "log"):
        return False
    try:
        return strict_sign(inner, domain) > 0
    except Unknown:
        return False
