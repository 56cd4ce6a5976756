"""Prove that a real term is positive over a domain: exactly, by intervals, or by its slope."""

from __future__ import annotations

import contextlib
from typing import NamedTuple

from ..numeric import terms
from ..numeric.balls import is_finite, sharp
from ..numeric.domain import Domain, Relation
from ..numeric.operations import Calculator
from ..numeric.terms import Term, Unknown
from . import boxes, polynomials
from .algebra import Algebra
from .identities import derivative
from .polynomials import NONE, STRICT, WEAK

__all__ = ["STRICT", "WEAK", "positivity"]

_MAX_DERIVATIVES = 5


class Proof(NamedTuple):
    level: int
    method: str


def positivity(term: Term, domain: Domain, needed: int) -> Proof:
    proof = _directly(term, domain, needed, budget=100)
    if proof.level < needed and len(domain.names) == 1:
        with contextlib.suppress(Unknown):  # Subdivision needs no derivative.
            level = _by_slope(term, domain)
            proof = max(proof, Proof(level, "monotonicity, with interval arithmetic"))
    return proof if proof.level >= needed else _directly(term, domain, needed, budget=4000)


def _directly(term: Term, domain: Domain, needed: int, budget: int) -> Proof:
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


def _by_slope(term: Term, domain: Domain) -> int:
    """Cut the line at 0 and 1, where inequalities tend to be sharp, and settle each piece."""
    (name,) = domain.names
    low, high = domain.lower.get(name), domain.upper.get(name)
    cuts = [
        terms.number(c) for c in (0, 1) if (not low or low.near < c) and (not high or c < high.near)
    ]
    for inner in ([], cuts[:1], cuts[1:], cuts) if cuts else ([],):
        marks = [low.term if low else None, *inner, high.term if high else None]
        pieces = (_on_stretch(term, name, a, b, _MAX_DERIVATIVES) for a, b in zip(marks, marks[1:]))
        if level := min(pieces):
            ends = [end.term for end in (low, high) if end and not end.is_open]
            return min([level, *(_at(term, name, point) for point in inner + ends)])
    return NONE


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
    if not _is_analytic(term, domain):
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


def _is_analytic(term: Term, domain: Domain) -> bool:
    for part in terms.parts_of(term):
        inner = part.args[0] if part.args else None
        if inner is None or part.op in (
            "add",
            "mul",
            "exp",
            "sin",
            "cos",
            "sinh",
            "cosh",
            "tanh",
            "arctan",
            "arcsinh",
            "erf",
        ):
            continue
        if part.op == "pow" and terms.is_integer(part.args[1]):
            options = [terms.ONE] if part.args[1].data >= 0 else [inner, terms.negate(inner)]
        elif part.op in ("pow", "log"):
            options = [inner]
        elif part.op in ("arcsin", "arccos", "arctanh"):
            options = [terms.subtract(terms.ONE, terms.multiply(inner, inner))]
        elif part.op == "tan":
            right_angle, high = terms.multiply(terms.HALF, terms.PI), domain.upper.get(inner.data)
            if (
                inner.op == "variable"
                and high
                and high.term == right_angle
                and boxes.weak_sign(inner, domain) > 0
            ):
                continue
            options = [terms.call("cos", inner)]
        else:
            return False
        if not any(_directly(option, domain, STRICT, 30).level == STRICT for option in options):
            return False
    return not terms.contains(term, "I", "algebraic")
