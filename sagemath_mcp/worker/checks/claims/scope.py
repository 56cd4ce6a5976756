"""Evaluate the parts of a claim as mathematics, and notice whatever can't be relied on.

An integral, sum, product or limit is held, since Sage's answer is what may be in question. A
decimal is the fraction that it spells. Floats, Maxima's answers and unconfirmed uses of `bool`
leave a `doubt`, and a claim with one is never proved or refuted.
"""

from __future__ import annotations

import ast
import builtins
import copy
import inspect
import itertools
import operator
import sys
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeVar

import sage.all
from sage.all import QQ, SR, ZZ, latex, parent, proof
from sage.structure.element import Element, Matrix
from sage.symbolic.expression import Expression
from sage.symbolic.function_factory import function

from ...patching import wrap_method
from .. import hooks
from ..arguments import limits_of_integration, parts_of_limit
from ..numeric import terms
from ..numeric.balls import sharp
from ..numeric.functions import exact_integer
from ..numeric.operations import Calculator
from ..records import CLAIM_FILE
from . import conventions, forms, rewrites
from .conventions import as_meant, exact
from .forms import is_symbolic

T = TypeVar("T")
MAY_BE_UNKNOWN = "where False may mean unknown"
BY_FORM = "which goes by how a symbolic value is written, not by what it may equal"
_IN_A_FIELD = "which has another meaning in a field: use ZZ, a polynomial ring, ideals or floor"
# A claim with such a doubt is not even supported.
NO_EVIDENCE = (MAY_BE_UNKNOWN, BY_FORM, _IN_A_FIELD)
OVER_INTEGERS = "over the integers (give QQ as the ring if the rationals are meant)"
SEARCH = "__search__"  # The claim binds this to what stands in for `in`.
_HEURISTIC = ("random", "pseudoprime", "probab", "analytic_rank", "conjectur", "algdep")
_WATCHED_OPERATORS = {
    ast.Sub: "sub",
    ast.BitAnd: "and_",
    ast.BitXor: "xor",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
}
_RUN_AGAIN = (ast.Lambda, ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp)
_UNVERIFIED_METHODS = ("_maxima_", "_sympy_", "_giac_", "_fricas_", "series", "numerical_approx")


def decimal_in(node: ast.AST) -> str | None:
    """Return the digits, if the node is a decimal as the preparser writes it."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return decimal_in(node.operand)
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "RealNumber":
        if isinstance(digits := getattr(node.args[0], "value", None), str):
            return digits.replace("_", "")
    return None


def _spelt_by(digits: str) -> Any:
    fraction = Fraction(digits)
    return QQ((fraction.numerator, fraction.denominator))


class _Rewriter(ast.NodeTransformer):
    def __init__(self, tree: ast.expr) -> None:
        loops = (node for node in ast.walk(tree) if isinstance(node, _RUN_AGAIN))
        self._repeated = {inner for loop in loops for inner in ast.walk(loop)}

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if getattr(node.func, "id", "") == "Integer" and isinstance(node.args[0], ast.Constant):
            return node
        if digits := decimal_in(node):
            return _call("__decimal__", ast.Constant(digits))
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        self.generic_visit(node)
        call = ast.Call(
            ast.Name("__call__", ast.Load()),
            [ast.Constant(name), node.func, *node.args],
            node.keywords,
        )
        if node in self._repeated:
            return call
        place = f"{node.lineno}:{node.col_offset}-{node.end_lineno}:{node.end_col_offset}"
        later = ast.Lambda(ast.arguments([], [], None, [], [], None, []), call)
        return ast.Call(ast.Name("__once__", ast.Load()), [ast.Constant(place), later], [])

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.Pow):
            return ast.Call(ast.Name("__power__", ast.Load()), [node.left, node.right], [])
        if isinstance(node.op, ast.Div):
            node.left = _call("__exact__", node.left)
        if name := _WATCHED_OPERATORS.get(type(node.op)):
            operands = [ast.Constant(name), node.left, node.right]
            return ast.Call(ast.Name("__operate__", ast.Load()), operands, [])
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if len(node.ops) > 1 or not isinstance(node.ops[0], (ast.In, ast.NotIn)):
            return node
        search = ast.Call(ast.Name(SEARCH, ast.Load()), [node.comparators[0], node.left], [])
        return search if isinstance(node.ops[0], ast.In) else ast.UnaryOp(ast.Not(), search)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        return _call("__seen__", node) if isinstance(node.ctx, ast.Load) else node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return _call("__seen__", node) if isinstance(node.ctx, ast.Load) else node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return _call("__seen__", node) if isinstance(node.value, (float, complex)) else node


def _call(name: str, argument: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), [argument], [])


class Scope:
    def __init__(self, namespace: dict[str, Any], confirm: Callable[[Any, bool], bool]) -> None:
        """`confirm` says whether Sage's `bool` of a relation is shown to be right."""
        self.names = {
            **namespace,
            "__call__": self._call,
            "__decimal__": self._decimal,
            "__exact__": exact,
            "__operate__": self._operate,
            "__once__": self._once,
            "__power__": self._power,
            "__seen__": self._seen,
        }
        self.doubt = ""
        self.notes: list[str] = []  # How it was read.
        self.has_decimals = False
        self.has_met_symbols = False
        self._confirm = confirm
        self._is_watching = self._is_holding = self._has_held = False
        self._compiled: dict[ast.AST, Any] = {}
        self._results: dict[tuple[str, bool], tuple[Any, str, bool]] = {}
        proof.all(True)
        conventions.read_whole_fractions_as_integers()
        for module, name, hold in (
            ("sage.symbolic.integration.integral", "integral", _hold_integral),
            ("sage.calculus.calculus", "symbolic_sum", _holder("sum")),
            ("sage.calculus.calculus", "symbolic_product", _holder("product")),
            ("sage.calculus.calculus", "limit", _hold_limit),
        ):
            hooks.wrap_function(module, name, self._held_by(hold), self.names)
        for name in _UNVERIFIED_METHODS:
            if hasattr(Expression, name):
                wrap_method(Expression, name, self._doubted)
        hooks.wrap_truth(Expression, self._confirmed)

    def value(self, node: ast.expr, *, again: bool = False) -> Any:
        """With `again`, the calls that were just made for a part around this one aren't repeated."""
        if not again:
            self._results = {}
        if node not in self._compiled:
            own = copy.deepcopy(node)
            tree = ast.Expression(_Rewriter(own).visit(own))
            self._compiled[node] = compile(ast.fix_missing_locations(tree), CLAIM_FILE, "eval")
        return self.watch(lambda: eval(self._compiled[node], self.names))

    def is_sages(self, name: str) -> bool:
        """Say whether the name still means what it does at a new prompt."""
        known: Any = getattr(sage.all, name, None) or getattr(builtins, name, None)
        return inspect.unwrap(self.names.get(name, known)) is inspect.unwrap(known)

    def watch(self, action: Callable[[], Any]) -> Any:
        self._is_watching = self._is_holding = True
        self._has_held = False
        try:
            return action()
        except (TypeError, ValueError):
            if not self._has_held:
                raise
            self._is_holding = False  # Something needs the number itself, as QQ(...) does.
            return action()
        finally:
            self._is_watching = self._is_holding = False

    def _once(self, place: str, call: Callable[[], Any]) -> Any:
        """A call may be slow, or give another value the next time, as `next(g)` does."""
        key = place, self._is_holding
        if key not in self._results:
            before, self.doubt = self.doubt, ""
            try:
                self._results[key] = call(), self.doubt, self._has_held
            finally:
                self.doubt = before or self.doubt
        value, doubt, has_held = self._results[key]
        self.note(doubt)
        self._has_held |= has_held
        return value

    def note(self, doubt: str) -> None:
        if self._is_watching and (not self.doubt or doubt.endswith(NO_EVIDENCE)):
            self.doubt = doubt

    def _held_by(self, hold: Callable[..., Any]) -> hooks.Wrap:
        def wrap(operation: Callable[..., Any]) -> Callable[..., Any]:
            def held(*arguments: Any, **keywords: Any) -> Any:
                if self._is_holding:
                    self._has_held = True
                    return hold(*arguments, **keywords)
                self.note("Sage's own integral, sum or limit")
                return operation(*arguments, **keywords)

            return held

        return wrap

    def _doubted(self, method: Callable[..., Any]) -> Callable[..., Any]:
        def doubted(*arguments: Any, **keywords: Any) -> Any:
            self.note("an answer of Sage's that is not verified")
            return method(*arguments, **keywords)

        return doubted

    def _confirmed(self, method: Callable[[Any], bool]) -> Callable[[Any], bool]:
        def truth(expression: Any) -> bool:
            if not self._is_watching:
                return method(expression)
            value = self._unwatched(method, expression)
            relation = expression if expression.is_relational() else expression != 0
            if not self.doubt and not self._unwatched(self._confirm, relation, value):
                self.note(f"bool() of a symbolic relation, {MAY_BE_UNKNOWN}")
            # Sage's algorithms ask whether a formula is always 0, but the caller's `if` asks
            # about each value.
            is_callers = sys._getframe(1).f_globals.get("__name__") == "__main__"
            if (
                is_callers
                and relation.variables()
                and value != (relation.operator() is operator.eq)
            ):
                self.note(f"a test of a formula, {BY_FORM}")
            return value

        return truth

    def _decimal(self, digits: str) -> Any:
        self.has_decimals = True
        return _spelt_by(digits)

    def _seen(self, value: Any) -> Any:
        if type(value).__name__ == "RealLiteral" and value.base == 10:
            return self._decimal(value.literal.replace("_", ""))
        if isinstance(value, Expression):
            self.has_met_symbols = True
        elif _is_inexact(value):
            self.note("floating-point or truncated arithmetic")
        return value

    def _operate(self, name: str, left: Any, right: Any) -> Any:
        if forms.may_hold_twins((left, right)):
            self.note(f"an operation on sets, {BY_FORM}")
        left, right = as_meant(name, left), as_meant(name, right)
        if conventions.divides_in_a_field(name, [left, right]):
            self.note(f"// or %, {_IN_A_FIELD}")
        return getattr(operator, name)(left, right)

    def _power(self, base: Any, exponent: Any) -> Any:
        value = exact(base) ** exact(exponent)
        if isinstance(value, Expression):
            self.has_met_symbols = True
            if parent(exact(exponent)) is not ZZ:
                self._require_faithful("pow", (base, exponent), value)
        return value

    def _require_faithful(self, name: str, arguments: Any, value: Any) -> None:
        if not self.doubt and not self._unwatched(rewrites.is_faithful, name, arguments, value):
            self.note(f"Sage's own rewriting of {'a power' if name == 'pow' else name + '()'}")

    def _unwatched(self, action: Callable[..., T], *arguments: Any) -> T:
        state = self._is_watching, self._is_holding
        self._is_watching = self._is_holding = False
        try:
            return action(*arguments)
        finally:
            self._is_watching, self._is_holding = state

    def _call(self, name: str, callee: Any, /, *arguments: Any, **keywords: Any) -> Any:
        owner = getattr(callee, "__self__", None)
        subject: Any = owner if isinstance(owner, Element) else arguments[0] if arguments else None
        if isinstance(subject, Expression):
            is_sages = getattr(callee, "__module__", None) != "__main__"
            if is_sages and forms.keeps_the_value(name):
                return subject
            if is_sages and name in ("floor", "ceil", "round") and not subject.variables():
                if (whole := _rounded(name, subject)) is not None and len(arguments) < 2:
                    return whole
                self.note("Sage's rounding of a symbolic number")
        if any(word in name for word in _HEURISTIC) or keywords.get("proof") is False:
            self.note(f"{name}(), which is not a proof")
        arguments = tuple(as_meant(name, x) for x in arguments)
        if (whole := as_meant(name, owner)) is not owner and hasattr(whole, name):
            owner, callee = whole, getattr(whole, name)
        if conventions.divides_in_a_field(name, [owner, *arguments]):
            self.note(f"{name}(), {_IN_A_FIELD}")
        if name == "is_invertible" and isinstance(owner, Matrix) and owner.base_ring() is ZZ:
            self.notes.append(OVER_INTEGERS)
        if (
            name == "is_diagonalizable"
            and isinstance(owner, Matrix)
            and not (arguments or keywords)
        ):
            self.notes.append(f"over {owner.base_ring()}")
        value = callee(*arguments, **keywords)
        operands = (owner, *arguments) if isinstance(owner, Expression) else arguments
        if rewrites.is_elementary(name, len(operands)) and isinstance(subject, Expression):
            if not keywords and (owner is subject or self.is_sages(name)):
                self._require_faithful(name, operands, value)
        if name == "round" and parent(subject) is QQ and subject.denominator() == 2:
            self.note("a convention for rounding halves")
        if type(value) is bool and is_symbolic([owner, *arguments]):
            if name not in ("bool", "is_zero", "is_symmetric", "all", "any"):
                self.note(f"{name}() of a symbolic value, {MAY_BE_UNKNOWN}")
        elif forms.goes_by_form(name, callee, [owner, *arguments, *keywords.values()], value):
            self.note(f"{name or 'a function'}(), {BY_FORM}")
        return self._seen(value)


def _rounded(name: str, value: Any) -> Any:
    """Sage rounds with intervals that are not rigorous."""
    try:
        term = terms.read(value)
        if name == "round":
            name, term = "floor", terms.add(term, terms.HALF)
            if terms.is_integer(term):
                return None  # Conventions differ on halves.
        evaluator = Calculator(128)
        ball = sharp(terms.build(name, term), {}, evaluator, 10_000, 10_000)
    except terms.Unknown:
        return None
    return None if evaluator.doubts.is_estimate else exact_integer(ball)


def _is_inexact(value: Any) -> bool:
    if isinstance(value, (list, tuple, set, frozenset, dict)):
        members = value.values() if isinstance(value, dict) else value
        return any(map(_is_inexact, itertools.islice(members, 100)))
    if isinstance(value, (float, complex)) or type(value).__module__.startswith(
        ("numpy", "mpmath")
    ):
        return True
    if not isinstance(value, Element) or is_symbolic(value):
        return False
    rings = (value.parent(), value.base_ring())
    return any(hasattr(ring, "is_exact") and not ring.is_exact() for ring in rings)


def _held(name: str, *operands: Any) -> Any:
    def typeset(_: Any, body: Any, v: Any, a: Any = None, b: Any = None) -> str:
        if name == "limit":
            side = {"1": "^+", "-1": "^-", "0": ""}[str(b)]
            return rf"\lim_{{{latex(v)} \to {latex(a)}{side}}} {latex(body)}"
        if name == "integrate":
            ends = "" if a is None else f"_{{{latex(a)}}}^{{{latex(b)}}}"
            return rf"\int{ends} {latex(body)} \, d{latex(v)}"
        return rf"\{name[:4]}_{{{latex(v)} = {latex(a)}}}^{{{latex(b)}}} \left({latex(body)}\right)"

    if name not in _HELD:
        _HELD[name] = function(name, print_latex_func=typeset)
        type(_HELD[name]).is_held_operation = True
    return _HELD[name](*map(SR, operands))


_HELD: dict[str, Any] = {}


def _hold_integral(
    expression: Any, v: Any = None, a: Any = None, b: Any = None, *_: Any, **__: Any
) -> Any:
    v, a, b = limits_of_integration(SR(expression), v, a, b)
    return _held("integrate", expression, v, *(() if a is None else (a, b)))


def _holder(name: str) -> Callable[..., Any]:
    return lambda expression, v, a, b, *_, **__: _held(name, expression, v, a, b)


def _hold_limit(*arguments: Any, **keywords: Any) -> Any:
    name, point, side = parts_of_limit(list(arguments), keywords)
    return _held("limit", arguments[0], SR.symbol(name), point, side)
