"""Find the names that are meant as variables, though no `var` says so."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any

from .notes import refuse

# A longer name that is unknown is more likely a slip, such as Pi or inf, and stays an error.
_LETTER = re.compile(
    r"(?!I$|O$)([^\W\d_]|alpha|beta|gamma|delta|eps|epsilon|zeta|eta|theta|iota|kappa|lam|lamda|mu|nu|xi"
    r"|rho|sigma|tau|phi|chi|psi|omega)(_?\d+|_[a-z])?"
)
_BINDERS = ("sum", "product", "prod", "integrate", "integral", "diff", "derivative")
_OF_FUNCTIONS = ("map", "filter", "apply_map", "apply")
_CONSTANTS = {"e": "exp(1)", "E": "exp(1)", "i": "I"}


def unknowns(
    tree: ast.AST,
    hypotheses: ast.AST,
    namespace: dict[str, Any],
    prompt_names: dict[str, Any],
) -> list[str]:
    nodes = [*ast.walk(tree), *ast.walk(hypotheses)]
    owners = [x.func for x in nodes if isinstance(x, ast.Call)]
    owners += [x.value for x in nodes if isinstance(x, (ast.Attribute, ast.Subscript))]
    objects = {x.id for x in owners if isinstance(x, ast.Name)}
    numbers = {x.id for node in nodes for x in _operands(node) if isinstance(x, ast.Name)}
    if isinstance(tree, ast.Module):  # What a set-up assigns, it may not use before.
        numbers -= {x.id for x in nodes if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Store)}
        numbers -= {x.arg for x in nodes if isinstance(x, ast.arg)}
    found = []
    for name in sorted(filter(_LETTER.fullmatch, numbers - objects)):
        if name not in namespace:
            found.append(name)
        elif namespace[name] is prompt_names.get(name) and name not in (*_CONSTANTS, "x"):
            found.append(name)  # Such as n and gamma, which Sage has as functions.
    for name in sorted(numbers & set(_CONSTANTS) - objects):
        if namespace.get(name) is prompt_names.get(name):
            found += [name] if _is_a_variable(name, nodes, hypotheses, found) else []
    return found


def _operands(node: ast.AST) -> Iterator[ast.AST]:
    if not isinstance(node, ast.Call):
        yield from (
            ()
            if isinstance(node, ast.keyword) and node.arg == "key"
            else ast.iter_child_nodes(node)
        )
    elif _name_of(node) not in _OF_FUNCTIONS:
        yield from node.args


def _name_of(call: ast.Call) -> str:
    return str(getattr(call.func, "id", getattr(call.func, "attr", "")))


def _is_a_variable(name: str, nodes: list[ast.AST], hypotheses: ast.AST, others: list[str]) -> bool:
    """Of a letter that is also a constant."""

    def is_it(node: ast.AST) -> bool:
        return isinstance(node, ast.Name) and node.id == name

    calls = (x for x in nodes if isinstance(x, ast.Call) and _name_of(x) in _BINDERS)
    if any(is_it(x.args[1]) for x in calls if len(x.args) == 4):
        return True
    for each in (x for x in ast.walk(hypotheses) if isinstance(x, ast.Compare)):
        named = {x.id for x in ast.walk(each) if isinstance(x, ast.Name)} & {*others, "x"}
        if not named and any(map(is_it, (each.left, *each.comparators))):
            return True  # Nobody assumes that of a constant.
    bases = sum(
        isinstance(x, ast.BinOp)
        and isinstance(x.op, ast.Pow)
        and is_it(x.left)
        and not isinstance(x.right, ast.Call)
        for x in nodes
    )
    if chr(ord(name) - 1) in others and sum(map(is_it, nodes)) > bases:
        refuse(
            f"{name} may be a variable or a constant: put var('{name}') in setup, or write {_CONSTANTS[name]}"
        )
    return False
