"""The table of answers that are right by Sage's rules, but mislead. No rule changes a value.

To add a kind, add a row to RULES. `applies` picks places in the syntax tree. For each, `watch`
returns a function that the running code then calls with the place's value (or its `operands`), and
that returns the value and may report. A note that cries wolf is worse than none.
"""

from __future__ import annotations

import ast
import contextlib
import operator
import re
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

from sage.rings.integer import Integer
from sage.structure.element import Expression

from ..help.inspection import unwrapped
from . import conventions, python_ints
from .rule import Program, Rule, Site, Watcher, called_name, sides


def _reporting_if(test: Callable[[Any], bool], site: Site, **details: object) -> Watcher:
    def watcher(value: object) -> object:
        with contextlib.suppress(Exception):  # A note must never break the code that it watches.
            if test(value):
                site.report(**details)
        return value

    return watcher


# An identity that Sage fails to prove.


def _is_bool_call(node: ast.Call, ancestors: list[ast.AST], program: Program) -> bool:
    plain = len(node.args) == 1 and not node.keywords and not isinstance(node.args[0], ast.Starred)
    return plain and called_name(node) == "bool"


def _watch_bool(site: Site) -> Watcher:
    def watcher(function: Callable[[Any], object], claim: Any) -> object:
        verdict = function(claim)
        if verdict is False and isinstance(claim, Expression) and claim.operator() is operator.eq:
            site.report(confirm=lambda: _sides_agree(claim))
        return verdict

    return watcher


def _sides_agree(equation: Any) -> bool:
    """Compare at points of both signs and off the real line, and see the gap shrink with precision."""
    from sage.all import QQ, I

    variables = equation.variables()
    points = [QQ((7, 19)), QQ((-53, 11)), QQ((61, 13)), QQ((-3, 7)) + I * QQ((37, 9))]
    for turn in range(len(points) if variables else 1):
        at = {v: points[(turn + k) % len(points)] + QQ((k, 17)) for k, v in enumerate(variables)}
        left, right = equation.lhs().subs(at), equation.rhs().subs(at)
        coarse, fine = (abs(left.n(prec=bits) - right.n(prec=bits)) for bits in (1500, 3000))
        if not fine <= max(coarse / 2**1000, abs(left.n(prec=3000)) / 2**2900):
            return False
    return True


# A constant that was rebound, and then used as the constant.

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
BINDERS = (ast.FunctionDef, ast.Lambda, ast.For, ast.While, *_COMPREHENSIONS)


def _is_bound_nearby(name: str, ancestors: list[ast.AST]) -> bool:
    return any(
        getattr(inner, "arg", None) == name
        or (isinstance(inner, ast.Name) and inner.id == name and isinstance(inner.ctx, ast.Store))
        for outer in ancestors
        if isinstance(outer, BINDERS)
        for inner in ast.walk(outer)
    )


def _is_power_of_e(node: ast.AST) -> bool:
    is_power = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow)
    return is_power and getattr(getattr(node, "left", None), "id", None) == "e"


def _is_used_as_constant(node: ast.Name, ancestors: list[ast.AST], program: Program) -> bool:
    if node.id not in ("i", "I", "pi") or not isinstance(node.ctx, ast.Load):
        return False
    arithmetic = []
    for outer in reversed(ancestors):
        if not isinstance(outer, (ast.BinOp, ast.UnaryOp)):
            break
        arithmetic.append(outer)
    functions = ("exp", "sin", "cos", "tan") if node.id == "pi" else ("exp",)
    in_function = called_name(outer) in functions or any(map(_is_power_of_e, arithmetic))
    operators = [type(part.op) for part in arithmetic[:2]]
    is_complex_number = (
        node.id != "pi"
        and operators in ([ast.Mult, ast.Add], [ast.Mult, ast.Sub])
        and all(called_name(getattr(part, "left", node)) == "Integer" for part in arithmetic[:2])
        and not re.search(rf"\bbreak\b|\b{node.id}\s*=[^=]", program.code)
    )
    return (in_function or is_complex_number) and not _is_bound_nearby(node.id, ancestors)


def _watch_constant(site: Site) -> Watcher:
    return _reporting_if(lambda value: isinstance(value, (int, Integer)), site, name=site.node.id)


def _is_exponential(node: ast.BinOp, ancestors: list[ast.AST], program: Program) -> bool:
    return _is_power_of_e(node) and not _is_bound_nearby("e", ancestors)


def _watch_exponential(site: Site) -> Watcher:
    def watcher(base: Any, exponent: Any) -> object:
        if isinstance(base, (int, Integer)) and isinstance(exponent, Expression):
            site.report(name="e")
        return base**exponent

    return watcher


# An equation that solve() hands back unsolved.


def _is_unsolved(solutions: object) -> bool:
    def is_implicit(item: Any) -> bool:
        if type(item) is dict:
            return any(is_implicit(key == value) for key, value in item.items())
        if not isinstance(item, Expression) or item.operator() is not operator.eq:
            return False
        unknown, value = item.lhs(), item.rhs()
        if unknown.is_symbol():
            return not value.is_symbol() and bool(value.has(unknown))
        # f(x) == ... is solved, when f is an unknown function.
        return type(unknown.operator()).__name__ not in (
            "NewSymbolicFunction",
            "FDerivativeOperator",
        )

    return isinstance(solutions, list) and any(map(is_implicit, solutions))


# Sage's names, replaced by `from module import *`.


def _may_be_replaced(node: ast.Name, ancestors: list[ast.AST], program: Program) -> bool:
    is_called = getattr(ancestors[-1], "func", None) is node
    if node.id in ("Integer", "RealNumber", "ComplexNumber"):
        # A watcher would hide a literal from the step that builds it once.
        is_called &= not program.is_script and not any(isinstance(x, BINDERS) for x in ancestors)
    return is_called and bool(program.star_modules) and node.id in program.prompt_names


def _watch_replacement(site: Site) -> Watcher:
    name, program = site.node.id, site.program

    def watcher(value: object) -> object:
        for module in program.star_modules:
            if getattr(sys.modules.get(module), name, None) is value:
                # A helper module often passes on Sage's own names, some of them lazy imports.
                with contextlib.suppress(ImportError):
                    if unwrapped(value) is not unwrapped(program.prompt_names[name]):
                        site.report(name=name, module=module)
        return value

    return watcher


# Functions and classes, which save_session drops without a word.


def _watch_saving(site: Site) -> Watcher:
    def watcher(value: object) -> object:
        names = [
            name
            for name, defined in vars(sys.modules["__main__"]).items()
            if issubclass(type(defined), (FunctionType, type)) and defined.__module__ == "__main__"
        ]
        if names:
            site.report(names=", ".join(f"`{name}`" for name in names[:20]))
        return value

    return watcher


# LaTeX in a string that isn't raw.

_CONTROL = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_LATEX_COMMAND = re.compile(
    r"\\(frac|forall|alpha|approx|beta|begin|binom|boxed|bmod|theta|times|text(?:bf|it|rm|tt)?"
    r"|tfrac|tilde|nabla|right(?:arrow)?|rangle|rfloor|rceil|vec|varphi|varepsilon|vdots"
    r"|(nu|neq?|not|notin|to|tau|tan|top|rho|rm|bar|bf|vee|angle))(?![a-zA-Z])"
)


def _has_control_character(node: ast.Constant, ancestors: list[ast.AST], program: Program) -> bool:
    return isinstance(node.value, str) and not node.value.isprintable()


def _check_latex(site: Site) -> Watcher:
    text = site.node.value
    for command in _LATEX_COMMAND.finditer(site.program.code):
        damaged = re.escape(_CONTROL[command[1][0]] + command[1][1:]) + "(?![a-zA-Z])"
        # A short command might be a newline or a tab and then a word, unless this is a formula.
        if re.search(damaged, text) and (not command[2] or "$" in text):
            site.report(command=command[0])
            break
    return None


# A value on a line that isn't the last.

_CALLED_FOR_EFFECT = re.compile(
    r"var|function|declare_var|next|pop\w*|setdefault|write\w*|readline|seek|save\w*|system|run"
    r"|check_call|(set|add|new|inject)_\w+|execute\w*|reload|eval|allocatemem|copy(file|tree|2)?|move"
    r"|[xy](lim|ticks)|axis"
)


def _is_unshown(node: ast.expr, ancestors: list[ast.AST], program: Program) -> bool:
    if len(ancestors) != 2 or not isinstance(statement := ancestors[1], ast.Expr):
        return False
    if statement.lineno >= program.last_line or isinstance(node, ast.Constant):
        return False
    line = program.code.split("\n")[(statement.end_lineno or 1) - 1]
    return not line.rstrip().endswith(";") and not _CALLED_FOR_EFFECT.fullmatch(called_name(node))


def _is_worth_showing(value: object) -> bool:
    while type(value) in (list, tuple) and value:
        value = value[-1]  # type: ignore[index]
    return value is not None and not str(type(value).__module__).startswith(("matplotlib", "mpl_"))


_REBOUND = (
    "`{name}` was rebound to an integer, but is used like the constant. "
    "restore('{name}') brings the constant back."
)

RULES = (
    Rule(
        ast.Call,
        _is_bool_call,
        _watch_bool,
        "False may only mean that Sage found no proof: the sides agree to hundreds of digits. Try "
        "(lhs - rhs).simplify_full(), QQbar for algebraic numbers, or RealBallField for evidence.",
        operands=lambda site: [site.node.func, *site.node.args],
    ),
    Rule(ast.Name, _is_used_as_constant, _watch_constant, _REBOUND),
    Rule(
        ast.BinOp,
        _is_exponential,
        _watch_exponential,
        _REBOUND,
        operands=sides,
    ),
    *python_ints.RULES,
    *conventions.RULES,
    Rule(
        ast.Call,
        lambda node, ancestors, program: called_name(node) == "solve",
        lambda site: _reporting_if(_is_unsolved, site),
        "solve() returned an equation that isn't solved for the unknown. Try to_poly_solve='force', "
        "algorithm='sympy', or find_root for a numerical root.",
    ),
    Rule(
        ast.Name,
        _may_be_replaced,
        _watch_replacement,
        "`{name}` is not Sage's: `from {module} import *` replaced it. Write `import {module}` "
        "instead, or restore('{name}').",
    ),
    Rule(
        ast.Call,
        lambda node, ancestors, program: called_name(node) == "save_session",
        _watch_saving,
        "{names} was not saved, as save_session leaves out functions and classes. Keep their code "
        "in a .sage file.",
    ),
    Rule(
        ast.Constant,
        _has_control_character,
        _check_latex,
        'in a plain string, {command} starts with a control character. Write LaTeX as r"...".',
    ),
    Rule(
        ast.expr,
        _is_unshown,
        lambda site: _reporting_if(_is_worth_showing, site),
        "the value was not shown, as only the last line's is. Use print(...) or show(...).",
    ),
)
