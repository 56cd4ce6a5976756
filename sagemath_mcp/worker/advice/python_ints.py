"""The rules on Python's ints, which turn into floats where Sage's would give fractions."""

from __future__ import annotations

import ast
import contextlib
import functools
import operator
from collections.abc import Container
from typing import Any

from sage.rings.integer import Integer

from .rule import Program, Rule, Site, Watcher, called_name, sides

_OTHER_NUMBERS = frozenset(
    "Integer RealNumber ComplexNumber float complex ZZ QQ RR RDF sqrt exp log sin cos random".split()
)


def _may_be_python_int(node: ast.expr, others: Container[str] = ()) -> bool:
    """`others` are the names that hold some other kind of number."""
    if isinstance(node, ast.BinOp):
        # An int to the power of an Integer stays an int.
        parts = [node.left] if isinstance(node.op, ast.Pow) else [node.left, node.right]
        return all(_may_be_python_int(part, others) for part in parts)
    if isinstance(node, ast.UnaryOp):
        return _may_be_python_int(node.operand, others)
    if isinstance(node, ast.Call):
        return called_name(node) in ("len", "sum", "abs", "max", "min", "count", "index")
    return isinstance(node, ast.Subscript) or (isinstance(node, ast.Name) and node.id not in others)


def _is_other_number(node: ast.expr | None, others: Container[str]) -> bool:
    if isinstance(node, ast.BinOp):
        parts = [node.left] if isinstance(node.op, ast.Pow) else [node.left, node.right]
        return isinstance(node.op, ast.Div) or any(_is_other_number(x, others) for x in parts)
    if isinstance(node, ast.UnaryOp):
        return _is_other_number(node.operand, others)
    if isinstance(node, ast.Call):
        return called_name(node) in _OTHER_NUMBERS
    if isinstance(node, ast.Constant):
        return isinstance(node.value, float)
    return isinstance(node, ast.Name) and node.id in others


def _other_numbers(ancestors: list[ast.AST]) -> frozenset[str]:
    function = next((x for x in reversed(ancestors) if isinstance(x, ast.FunctionDef)), None)
    return _other_numbers_in(function) if function else frozenset()


@functools.lru_cache(maxsize=8)
def _other_numbers_in(function: ast.FunctionDef) -> frozenset[str]:
    """Return the locals that never get an int. Even a resting watcher slows a loop on floats."""
    values: dict[ast.AST, ast.expr] = {}
    bindings: list[tuple[str, ast.expr | None]] = []
    for node in ast.walk(function):  # A statement comes before its targets.
        if isinstance(node, ast.Assign):
            values.update(dict.fromkeys(node.targets, node.value))
        elif isinstance(node, ast.AugAssign):
            values[node.target] = ast.BinOp(node.target, node.op, node.value)
        elif isinstance(node, ast.Tuple) and isinstance(whole := values.get(node), ast.Tuple):
            values.update(zip(node.elts, whole.elts))
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            bindings.append((node.id, values.get(node)))
        elif isinstance(node, ast.arg):
            bindings.append((node.arg, None))
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            bindings += [(name, None) for name in node.names]
    others = {name for name, _ in bindings}
    while doubtful := others & {n for n, value in bindings if not _is_other_number(value, others)}:
        others -= doubtful
    return frozenset(others)


def _wants_float(user: ast.AST) -> bool:
    return called_name(user) in ("float", "round", "RR", "RDF", "n", "N") or (
        isinstance(user, ast.FormattedValue) and user.format_spec is not None
    )


def _is_int_division(node: ast.BinOp, ancestors: list[ast.AST], program: Program) -> bool:
    if not isinstance(node.op, ast.Div) or _wants_float(ancestors[-1]):
        return False
    return _may_be_python_int(node, _other_numbers(ancestors))


def _watch_division(site: Site) -> Watcher:
    def watcher(left: object, right: object) -> object:
        if type(left) is int and type(right) is int:
            site.report()
        return left, right

    return watcher


def _is_divisor_in_place(node: ast.expr, ancestors: list[ast.AST], program: Program) -> bool:
    statement = ancestors[-1]
    if not isinstance(statement, ast.AugAssign) or not isinstance(statement.op, ast.Div):
        return False
    if node is not statement.value or not _target_parts(statement):
        return False
    others = _other_numbers(ancestors)
    return _may_be_python_int(node, others) and _may_be_python_int(statement.target, others)


def _target_parts(statement: ast.AugAssign) -> list[ast.expr]:
    """Return `q` for `q /= n`, and `v` and `k` for `v[k] /= n`: what is harmless to read again."""
    target = statement.target
    parts = [target.value, target.slice] if isinstance(target, ast.Subscript) else [target]
    copies: list[ast.expr] = []
    for part in parts:
        if isinstance(part, ast.Name):
            copies.append(ast.copy_location(ast.Name(part.id, ast.Load()), part))
        elif _is_integer_literal(part):
            copies.append(part)
        else:
            return []
    return copies


def _watch_divisor(site: Site) -> Watcher:
    def watcher(divisor: object, target: Any, *key: object) -> object:
        if key and type(target) in (list, dict) and type(key[0]) in (int, Integer, str):
            with contextlib.suppress(LookupError):  # The divisor's own code has removed it.
                target = target[key[0]]
        if type(target) is int and type(divisor) is int:
            site.report()
        return divisor

    return watcher


def _is_integer_literal(node: Any) -> bool:
    return called_name(node) == "Integer" and [*map(type, node.args)] == [ast.Constant]


def _is_int_power(node: ast.BinOp, ancestors: list[ast.AST], program: Program) -> bool:
    if not isinstance(node.op, ast.Pow) or _is_integer_literal(node.right):
        return False
    is_e = getattr(node.left, "id", "") == "e"  # That has a rule of its own.
    return (
        not is_e
        and not _wants_float(ancestors[-1])
        and _may_be_python_int(node.left, _other_numbers(ancestors))
    )


def _watch_power(site: Site) -> Watcher:
    def watcher(base: object, exponent: Any) -> object:
        if type(base) is int and type(exponent) in (int, Integer) and exponent < 0:
            site.report()
        return base, exponent

    return watcher


_DIVIDED = (
    "two Python ints (from range or len) were divided, which gives a float. For an exact "
    "fraction, use srange(...) or ZZ(a)/b."
)

RULES = (
    Rule(ast.BinOp, _is_int_division, _watch_division, _DIVIDED, sides, operator.truediv),
    Rule(
        ast.expr,
        _is_divisor_in_place,
        _watch_divisor,
        _DIVIDED,
        operands=lambda site: [site.node, *_target_parts(site.parent)],
    ),
    Rule(
        ast.BinOp,
        _is_int_power,
        _watch_power,
        "a Python int (from range or len) was raised to a negative power, which gives a float. For "
        "an exact fraction, use srange(...) or ZZ(a)^b.",
        sides,
        operator.pow,
    ),
)
