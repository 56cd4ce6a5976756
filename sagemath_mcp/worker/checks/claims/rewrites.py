"""What a call of an elementary function means, and whether Sage's value for it is the same."""

from __future__ import annotations

from typing import Any

from sage.symbolic.assumptions import assumptions

from ..exact.algebra import Algebra
from ..numeric import terms
from ..numeric.balls import error, is_finite
from ..numeric.domain import Domain
from ..numeric.operations import Calculator
from ..numeric.terms import HALF, Term, Unknown

_ANGLES = [name + h for name in ("sin", "cos", "tan", "cot", "sec", "csc") for h in ("", "h")]
_OF_ONE = {
    **{
        name: name
        for name in (*_ANGLES, "sqrt", "exp", "log", "abs", "sgn", "floor", "ceil", "arg")
    },
    **{prefix + name: "arc" + name for name in _ANGLES for prefix in ("a", "arc")},
    **{name: name for name in ("heaviside", "unit_step", "real_part", "imag_part", "conjugate")},
    **{"ln": "log", "sign": "sgn", "real": "real_part", "imag": "imag_part"},
}
_OF_SEVERAL = {"max": "max", "min": "min", "max_symbolic": "max", "min_symbolic": "min"}
_BY_SIGN = ("abs", "sqrt", "pow", *_OF_SEVERAL)  # A wrong sign may change these by very little.


def is_elementary(name: str, count: int) -> bool:
    if count == 1:
        return name in _OF_ONE
    return count > 1 and (name in _OF_SEVERAL or (count == 2 and name in ("log", "pow")))


def as_typed(name: str, args: list[Term]) -> Term:
    if name in ("sqrt", "pow"):
        return terms.power(args[0], HALF if name == "sqrt" else args[1])
    if name == "log" and args[1:]:
        return terms.multiply(terms.call("log", args[0]), terms.invert(terms.call("log", args[1])))
    return terms.build(_OF_ONE.get(name) or _OF_SEVERAL[name], *args)


def is_faithful(name: str, arguments: Any, value: Any) -> bool:
    try:
        typed, built = as_typed(name, list(map(terms.read, arguments))), terms.read(value)
    except Unknown:
        return True  # It is no formula, and whatever uses it will be judged for itself.
    if typed == built or terms.contains(typed, "infinity"):
        return True
    gap = terms.subtract(typed, built)
    try:
        if Algebra(Domain(assumptions(), terms.variables(gap))).is_zero(gap):
            return True
        ball = Calculator(1024).value(gap, {})  # A constant from one of Sage's tables.
    except Unknown:
        return False
    return (
        is_finite(ball)
        and ball.contains_zero()
        and bool(error(ball) < 1e-250)
        and name not in _BY_SIGN
    )
