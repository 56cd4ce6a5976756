"""A term as a quick function of floats, for searches that take thousands of steps."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from ..kernel import terms
from ..kernel.balls import is_finite
from ..kernel.terms import Term
from .rough import Rough

Floats = Sequence[float]
_SAME_NAME = "exp log sin cos tan sinh cosh tanh erf gamma floor ceil".split()
_FUNCTIONS: dict[str, Callable[..., float]] = {
    **{name: getattr(math, name) for name in _SAME_NAME},
    **{f"arc{name}": getattr(math, f"a{name}") for name in ("sin", "cos", "tan", "sinh", "tanh")},
    "add": lambda *parts: sum(parts),
    "mul": lambda *parts: math.prod(parts),
    "pow": math.pow,
    "abs": abs,
    "max": max,
    "min": min,
}


def in_floats(term: Term, names: Sequence[str]) -> Callable[[Floats], float]:
    """The function gives NaN where the term has no real value."""
    inner = _compiled(term, list(names))

    def function(point: Floats) -> float:
        try:
            return inner([float(x) for x in point])
        except (ArithmeticError, ValueError):
            return math.nan

    return function


def _compiled(term: Term, names: list[str]) -> Callable[[Floats], float]:
    if term.op == "variable":
        index = names.index(term.data)
        return lambda point: point[index]
    if not terms.variables(term):
        value = _by_balls(term, {})
        return lambda point: value
    if term.op not in _FUNCTIONS:
        return lambda point: _by_balls(term, dict(zip(names, point)))
    function, args = _FUNCTIONS[term.op], [_compiled(arg, names) for arg in term.args]
    return lambda point: function(*[arg(point) for arg in args])


def _by_balls(term: Term, at: dict[str, float]) -> float:
    ball = Rough(64).value(term, at)
    is_real = is_finite(ball) and ball.imag().contains_zero()
    return float(ball.real().mid()) if is_real else math.nan
