"""Read a formula as it was typed, since Sage rewrites one as it builds it, and not always rightly.

Sage makes exp(x/2) of sqrt(exp(x)), which is false at x = 2*pi*I, and drops the signs of a variable
of integration about which something is assumed. So arithmetic and the elementary functions are
taken from the claim's own syntax, and Sage evaluates only what lies below them.
"""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Callable

from sage.all import QQ, ZZ, parent
from sage.symbolic.expression import Expression

from ..numeric import terms
from ..numeric.terms import BINDERS, Term, Unknown
from .conventions import exact
from .rewrites import as_typed, is_elementary
from .scope import Scope

_ARITHMETIC: dict[type, Callable[[Term, Term], Term]] = {
    ast.Add: terms.add,
    ast.Sub: terms.subtract,
    ast.Mult: terms.multiply,
    ast.Div: lambda a, b: terms.multiply(a, terms.invert(b)),
    ast.Pow: terms.power,
}


class _NotANumber(Unknown):
    """It is a matrix, say, or an infinity: Sage must compute what stands above it."""


def read(node: ast.expr, scope: Scope) -> Term:
    with contextlib.suppress(_NotANumber):  # Then Sage computes this part as a whole.
        if (term := _by_syntax(node, scope)) is not None:
            return term
    return _by_value(node, scope)


def _by_syntax(node: ast.expr, scope: Scope) -> Term | None:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return terms.negate(_number(node.operand, scope))
    if isinstance(node, ast.BinOp) and type(node.op) in _ARITHMETIC:
        return _ARITHMETIC[type(node.op)](_number(node.left, scope), _number(node.right, scope))
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)) or not node.args:
        return None
    name = node.func.id
    if any(isinstance(arg, ast.Starred) for arg in node.args) or not scope.is_sages(name):
        return None
    if is_elementary(name, len(node.args)) and not node.keywords:
        return as_typed(name, [_number(arg, scope) for arg in node.args])
    if name not in (*BINDERS, "integral", "lim") or len(node.args) + len(node.keywords) < 2:
        return None
    doubt = scope.doubt
    held = _by_value(node, scope)
    if held.op not in BINDERS or (name in ("sum", "product") and len(node.args) != 4):
        return held
    scope.doubt = doubt
    body = _number(node.args[0], scope)
    for other in (*node.args[1:], *(keyword.value for keyword in node.keywords)):
        scope.value(
            other, again=True
        )  # For its doubts, which were dropped with those about the body.
    return held._replace(args=(body, *held.args[1:]))


def _number(node: ast.expr, scope: Scope) -> Term:
    term = read(node, scope)
    if term.op == "infinity":
        raise _NotANumber
    return term


def _by_value(node: ast.expr, scope: Scope) -> Term:
    value = exact(scope.value(node, again=True))
    ring = parent(value)
    is_plain = ring in (ZZ, QQ) or isinstance(value, Expression)
    if not is_plain and type(value).__name__ not in _NUMBERS:
        raise _NotANumber("it is not a number")
    return terms.read(value)


_NUMBERS = ("NumberFieldElement_gaussian", "PlusInfinity", "MinusInfinity", "UnsignedInfinity")
