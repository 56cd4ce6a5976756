"""Keep a caller's small function as it was when Sage used it, to read its formula later."""

from __future__ import annotations

import dis
import types
from typing import Any

import sage.all
from sage.all import SR
from sage.rings.integer import Integer
from sage.rings.rational import Rational
from sage.rings.real_mpfr import RealNumber
from sage.symbolic.expression import Expression
from sage.symbolic.function import BuiltinFunction

from .kernel.terms import Unknown

# Arithmetic and calls. With no branch, loop, attribute or store, running it again changes nothing.
_PLAIN = (
    "RESUME",
    "COPY_FREE",
    "PUSH_NULL",
    "PRECALL",
    "CALL",
    "RETURN",
    "BINARY_OP",
    "BINARY_SUBSCR",
    "UNARY_NEG",
    "NOP",
)
_LOADS = ("LOAD_FAST", "LOAD_CONST", "LOAD_SMALL", "LOAD_GLOBAL", "LOAD_DEREF")
_CONSTANTS = (int, float, Integer, Rational, RealNumber, Expression, BuiltinFunction)
_FUNCTIONS = ("sqrt", "log", "gamma", "create_RealNumber")
_ALSO_PYTHONS = (
    "abs_symbolic sqrt exp log sin cos tan asin acos atan sinh cosh tanh erf gamma floor ceil"
).split()
_DOES_MORE = "it is a Python function that does more than arithmetic"


class FrozenFunction:
    def __init__(self, function: types.FunctionType) -> None:
        self._code, self._defaults = function.__code__, function.__defaults__
        known = function.__globals__
        self._names = {name: known[name] for name in self._code.co_names if name in known}
        self._cells = [types.CellType(cell.cell_contents) for cell in function.__closure__ or ()]

    def formula(self, dimension: int = 0) -> Any:
        """Return a callable expression. With a dimension, the function takes a vector of that."""
        known = {name: as_sages(value) for name, value in self._names.items()}
        values = [
            *known.values(),
            *(self._defaults or ()),
            *(x.cell_contents for x in self._cells),
        ]
        is_plain = (
            all(
                step.opname.startswith(_PLAIN + _LOADS) for step in dis.get_instructions(self._code)
            )
            # These mean one thing for floats, and another for expressions.
            and not any(step.argrepr in ("//", "%") for step in dis.get_instructions(self._code))
            and set(self._code.co_names) <= {"abs", *self._names}
            and all(map(_is_mathematical, values))
        )
        if not is_plain:
            raise Unknown(_DOES_MORE)
        names = {**known, "__builtins__": {"abs": abs}}
        function = types.FunctionType(self._code, names, None, self._defaults, tuple(self._cells))
        stem = self._code.co_varnames[0]
        labels = [f"{stem}_{k}" for k in range(dimension)] or [f"{stem}_"]
        variables = [SR.symbol(label, domain="real") for label in labels]
        return SR(function(variables if dimension else variables[0])).function(*variables)


def as_sages(value: Any) -> Any:
    """Return Sage's function for one of Python's, such as math.sin; anything else as it is."""
    if type(value) is types.BuiltinFunctionType and value.__module__ in ("math", "builtins"):
        name = {"abs": "abs_symbolic", "fabs": "abs_symbolic"}.get(value.__name__, value.__name__)
        if name in _ALSO_PYTHONS:
            return getattr(sage.all, name)
    return value


def expression_of(function: Any, dimension: int = 0) -> Any:
    """Of anything that Sage's numerical routines take for a function."""
    if isinstance(function, FrozenFunction):
        return function.formula(dimension)
    function = as_sages(function)
    if isinstance(function, BuiltinFunction) or _is_sages_function(function):
        return function(SR.symbol("x"))
    if callable(function) and not hasattr(function, "variables"):
        raise Unknown(_DOES_MORE)
    return function


def _is_sages_function(value: Any) -> bool:
    is_sages = (getattr(value, "__module__", None) or "").startswith("sage.")
    return is_sages and getattr(value, "__name__", "") in _FUNCTIONS


def _is_mathematical(value: Any) -> bool:
    return isinstance(value, _CONSTANTS) or value is Integer or _is_sages_function(value)
