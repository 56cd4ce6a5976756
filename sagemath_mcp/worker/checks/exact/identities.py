"""Definitions of functions by simpler ones, and derivatives."""

from __future__ import annotations

from collections.abc import Callable

from sage.all import ZZ

from ..numeric import terms
from ..numeric.balls import sharp
from ..numeric.domain import Domain
from ..numeric.functions import exact_integer
from ..numeric.operations import Calculator
from ..numeric.terms import (
    HALF,
    MINUS_ONE,
    ONE,
    PI,
    I,
    Term,
    Unknown,
    add,
    call,
    invert,
    multiply,
    negate,
    number,
    power,
    subtract,
)
from . import boxes
from .zeta_values import special_value

_TWO = number(2)


def _even_part(z: Term) -> Term:
    return multiply(HALF, add(call("exp", z), call("exp", negate(z))))


def _odd_part(z: Term) -> Term:
    return multiply(HALF, subtract(call("exp", z), call("exp", negate(z))))


def _root(z: Term) -> Term:
    return power(z, HALF)


_DEFINITIONS: dict[str, Callable[..., Term]] = {
    "cosh": _even_part,
    "sinh": _odd_part,
    "tanh": lambda z: multiply(_odd_part(z), invert(_even_part(z))),
    "cos": lambda z: _even_part(multiply(I, z)),
    "sin": lambda z: multiply(MINUS_ONE, I, _odd_part(multiply(I, z))),
    "tan": lambda z: multiply(call("sin", z), invert(call("cos", z))),
    "arccos": lambda z: subtract(multiply(HALF, PI), call("arcsin", z)),
    "arcsinh": lambda z: call("log", add(z, _root(add(power(z, _TWO), ONE)))),
    "arccosh": lambda z: call("log", add(z, multiply(_root(add(z, ONE)), _root(subtract(z, ONE))))),
    "arctanh": lambda z: multiply(
        HALF, subtract(call("log", add(ONE, z)), call("log", subtract(ONE, z)))
    ),
    "erf": lambda z: subtract(ONE, call("erfc", z)),
}
_SLOPES: dict[str, Callable[..., Term]] = {
    "exp": lambda z: call("exp", z),
    "log": invert,
    "sin": lambda z: call("cos", z),
    "cos": lambda z: negate(call("sin", z)),
    "tan": lambda z: add(ONE, power(call("tan", z), _TWO)),
    "sinh": lambda z: call("cosh", z),
    "cosh": lambda z: call("sinh", z),
    "tanh": lambda z: subtract(ONE, power(call("tanh", z), _TWO)),
    "arctan": lambda z: invert(add(ONE, power(z, _TWO))),
    "arcsin": lambda z: invert(_root(subtract(ONE, power(z, _TWO)))),
    "arccos": lambda z: negate(invert(_root(subtract(ONE, power(z, _TWO))))),
    "arcsinh": lambda z: invert(_root(add(ONE, power(z, _TWO)))),
    "arctanh": lambda z: invert(subtract(ONE, power(z, _TWO))),
    "erf": lambda z: multiply(_TWO, invert(_root(PI)), call("exp", negate(power(z, _TWO)))),
}


def in_simpler_functions(term: Term, domain: Domain) -> Term | None:
    op, args = term.op, term.args
    if op in _DEFINITIONS:
        return _DEFINITIONS[op](*args)
    if op in ("real_part", "imag_part", "conjugate"):
        z, mirrored = args[0], conjugate(args[0], domain)
        if op == "real_part":
            return multiply(HALF, add(z, mirrored))
        if op == "imag_part":
            return multiply(HALF, I, subtract(mirrored, z))
        return None if mirrored == term else mirrored
    if op in ("max", "min") and len(args) == 2:
        gap = call("abs", subtract(*args))
        return multiply(HALF, add(*args, gap if op == "max" else negate(gap)))
    if op in ("zeta", "hurwitz_zeta", "psi") and all(arg.op == "number" for arg in args):
        return special_value(op, *(arg.data for arg in args))
    if op == "binomial":
        return _binomial(args[0], args[1], domain)
    if op in ("floor", "ceil", "sgn") and not terms.variables(term):
        evaluator = Calculator(128)
        whole = exact_integer(sharp(term, {}, evaluator, good_bits=2000))
        return None if whole is None or evaluator.doubts.is_estimate else number(whole)
    return None


def _binomial(top: Term, bottom: Term, domain: Domain) -> Term | None:
    if terms.is_integer(bottom) and 0 <= bottom.data < 500:
        factors = (subtract(top, number(k)) for k in range(int(bottom.data)))
        return multiply(*factors, number(1 / ZZ(bottom.data).factorial()))
    values = boxes.range_of(top, domain)
    if values is None or not values > -1:  # At the poles of gamma, conventions differ.
        return None
    lower = multiply(
        call("gamma", add(bottom, ONE)), call("gamma", add(subtract(top, bottom), ONE))
    )
    return multiply(call("gamma", add(top, ONE)), invert(lower))


def conjugate(term: Term, domain: Domain) -> Term:
    if boxes.is_real(term, domain):
        return term
    if term.op == "I":
        return negate(I)
    if term.op == "conjugate":
        return term.args[0]
    is_whole_power = term.op == "pow" and terms.is_integer(term.args[1])
    if is_whole_power or term.op in ("add", "mul", "exp", "sin", "cos", "tan", "sinh", "cosh"):
        return terms.build(term.op, *(conjugate(arg, domain) for arg in term.args))
    return term if term.op in ("abs", "real_part", "imag_part") else call("conjugate", term)


def derivative(term: Term, name: str) -> Term:
    """It is valid wherever each function in the term is holomorphic."""
    op, args = term.op, term.args
    if name not in terms.variables(term):
        return terms.ZERO
    if op == "variable":
        return ONE
    moving = [index for index, arg in enumerate(args) if name in terms.variables(arg)]
    if op == "add":
        return add(*(derivative(args[k], name) for k in moving))
    if op == "mul":
        return add(
            *(multiply(*args[:k], derivative(args[k], name), *args[k + 1 :]) for k in moving)
        )
    if op == "pow" and moving == [0]:
        lowered = ONE if args[1] == ONE else power(args[0], subtract(args[1], ONE))
        return multiply(args[1], lowered, derivative(args[0], name))
    if op == "pow":
        return multiply(term, derivative(multiply(args[1], call("log", args[0])), name))
    if op not in _SLOPES:
        raise Unknown(f"the derivative of {op} is not known here")
    return multiply(_SLOPES[op](args[0]), derivative(args[0], name))
