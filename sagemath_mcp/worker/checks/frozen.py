"""Keep a caller's small function as it was when Sage integrated it, to read its formula later."""

from __future__ import annotations

import dis
import types
from typing import Any

from sage.all import SR
from sage.rings.integer import Integer
from sage.rings.rational import Rational
from sage.rings.real_mpfr import RealNumber
from sage.symbolic.expression import Expression
from sage.symbolic.function import BuiltinFunction

# Arithmetic and calls. With no branch, loop, attribute or store, running it again changes nothing.
_PLAIN = (
    "RESUME",
    "COPY_FREE",
    "PUSH_NULL",
    "PRECALL",
    "CALL",
    "RETURN",
    "BINARY_OP",
    "UNARY_NEG",
    "NOP",
)
_LOADS = ("LOAD_FAST", "LOAD_CONST", "LOAD_SMALL", "LOAD_GLOBAL", "LOAD_DEREF")
_CONSTANTS = (int, float, Integer, Rational, RealNumber, Expression, BuiltinFunction)
_FUNCTIONS = ("sqrt", "log", "gamma", "create_RealNumber")


class FrozenFunction:
    def __init__(self, function: types.FunctionType) -> None:
        self._code, self._defaults = function.__code__, function.__defaults__
        known = function.__globals__
        self._names = {name: known[name] for name in self._code.co_names if name in known}
        self._cells = [types.CellType(cell.cell_contents) for cell in function.__closure__ or ()]

    def formula(self) -> Any:
        """Return an expression in one variable; or this object, if the function may do more."""
        values = [
            *self._names.values(),
            *(self._defaults or ()),
            *(x.cell_contents for x in self._cells),
        ]
        is_plain = (
            all(
                step.opname.startswith(_PLAIN + _LOADS) for step in dis.get_instructions(self._code)
            )
            and set(self._code.co_names) <= {"abs", *self._names}
            and all(map(_is_mathematical, values))
        )
        if not is_plain:
            return self
        names = {**self._names, "__builtins__": {"abs": abs}}
        function = types.FunctionType(self._code, names, None, self._defaults, tuple(self._cells))
        variable = SR.symbol(f"{self._code.co_varnames[0]}_", domain="real")
        return SR(function(variable)).function(variable)


def _is_mathematical(value: Any) -> bool:
    is_sages = (getattr(value, "__module__", None) or "").startswith("sage.")
    is_function = is_sages and getattr(value, "__name__", "") in _FUNCTIONS
    return isinstance(value, _CONSTANTS) or value is Integer or is_function
