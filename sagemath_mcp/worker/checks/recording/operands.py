"""Keep an operation's operands and its value as they are now. The caller may change them later."""

from __future__ import annotations

import contextlib
import copy
from types import FunctionType
from typing import Any

from sage.structure.element import Matrix, Vector
from sage.symbolic.expression import Expression
from sage.symbolic.function import SymbolicFunction
from sage.symbolic.operators import FDerivativeOperator, add_vararg

from ..frozen import FrozenFunction
from ..records import PROGRAM, LinearProgram
from .catalogue import Watch

_MAX_ENTRIES = 2500  # Of a matrix, or of a linear program's constraints.
_MAX_PARTS = 400  # Of an expression that is differentiated.
_TRAJECTORIES = ("desolve_rk4", "desolve_system_rk4", "desolve_odeint")
_OF_CONSTANTS = ("is_real", "is_integer", "is_positive", "is_negative")


class TooLarge(Exception):
    """Checking it would cost far more than the operation did."""


def is_trivial(operation: str, arguments: Any, keywords: dict[str, Any], value: Any) -> bool:
    """Say whether Sage had nothing to decide."""
    if operation == "bool":
        relation = arguments[0]
        return not relation.is_relational() or all(x.is_numeric() for x in relation.operands())
    if isinstance(arguments[0] if arguments else None, Matrix):
        return 0 in arguments[0].dimensions()
    if operation in ("n", "is_zero"):
        return bool(arguments[0].is_numeric() or arguments[0].is_relational())
    if operation == "arccosh":  # Sage reflects an exact negative number, and the rest it leaves.
        return not isinstance(value, Expression) or value.operator() is not add_vararg
    if operation in _OF_CONSTANTS or operation.startswith("in "):
        number = arguments[-1]
        return not isinstance(number, Expression) or number.is_numeric() or bool(number.variables())
    return keywords.get("hold") is True


def is_formal_derivative(arguments: Any) -> bool:
    """That of an unspecified function, as in a differential equation, has no values to compare."""
    parts = [arguments[0]]
    for part in parts:
        if isinstance(part.operator(), (SymbolicFunction, FDerivativeOperator)):
            return True
        if len(parts) + part.number_of_operands() > _MAX_PARTS:
            raise TooLarge
        parts += part.operands()
    return False


def kept(watch: Watch, arguments: Any, keywords: Any, value: Any) -> list[Any]:
    if watch.family == PROGRAM:
        arguments = [_read_program(arguments[0].get_backend())]
    if watch.operation in _TRAJECTORIES:
        value = _some_steps(value)
    return [_copy(list(arguments)), _copy_each(keywords), _copy(value)]


def _copy_each(keywords: dict[str, Any]) -> dict[str, Any]:
    return {name: _copy(value) for name, value in keywords.items()}


def _some_steps(rows: Any) -> list[tuple[int, Any, Any]]:
    """Return a few indices, each with its row and the next. The whole may be large."""
    count = len(rows) - 1 if isinstance(rows, list) or hasattr(rows, "tolist") else 0
    indices = sorted({count * k // 6 for k in range(6)} if count > 0 else ())
    return [(k, copy.copy(rows[k]), copy.copy(rows[k + 1])) for k in indices]


def _copy(value: Any, depth: int = 3) -> Any:
    """Expressions, polynomials and spaces never change."""
    if isinstance(value, Matrix) and value.nrows() * value.ncols() > _MAX_ENTRIES:
        raise TooLarge
    if isinstance(value, (Matrix, Vector)):
        return value if value.is_immutable() else copy.copy(value)
    if depth and type(value) is dict:
        return value.copy()  # Inserting an expression would compare it with others.
    if type(value) is FunctionType and not (value.__module__ or "").startswith("sage."):
        with contextlib.suppress(ValueError):  # A variable that it uses has no value yet.
            return FrozenFunction(value)
    if depth and (type(value) in (list, tuple) or type(value).__name__ == "Sequence_generic"):
        return [_copy(item, depth - 1) for item in value]
    return value


def _read_program(backend: Any) -> LinearProgram:
    columns, rows, size = range(backend.ncols()), [], backend.ncols()
    for index in range(backend.nrows() if size <= _MAX_ENTRIES else 0):
        rows.append((*backend.row(index), *backend.row_bounds(index)))
        size += len(rows[-1][0]) + 1
        if size > _MAX_ENTRIES:
            break
    if size > _MAX_ENTRIES:
        raise TooLarge
    may_stop_early = type(backend).__name__ == "GLPKBackend" and (
        backend.solver_parameter("mip_gap_tolerance") > 0
        or backend.solver_parameter("timelimit") < 1e6
    )
    return LinearProgram(
        rows=rows,
        bounds=[backend.col_bounds(k) for k in columns],
        whole=[k for k in columns if not backend.is_variable_continuous(k)],
        objective=[backend.objective_coefficient(k) for k in columns],
        constant=backend.objective_constant_term(),
        is_maximum=backend.is_maximization(),
        point=[backend.get_variable_value(k) for k in columns],
        may_stop_early=may_stop_early,
    )
