"""Find the names that are meant as variables, though no `var` says so."""

from __future__ import annotations

import ast
import re
from collections.abc import Container, Iterable, Iterator
from typing import Any

from .notes import refuse, refuse_a_sequence

# A longer name that is unknown is more likely a slip, such as Pi or inf, and stays an error.
_LETTER = re.compile(
    r"(?!I$|O$)([^\W\d_]|alpha|beta|gamma|delta|eps|epsilon|zeta|eta|theta|iota|kappa|lam|lamda|mu|nu|xi"
    r"|rho|sigma|tau|phi|chi|psi|omega)(_?\d+|_[a-z])?"
)
_OF_A_SEQUENCE = re.compile("_[ijkmn]$")
_BINDERS = (
    "sum",
    "product",
    "prod",
    "integrate",
    "integral",
    "diff",
    "derivative",
    "limit",
    "lim",
    "taylor",
)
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
    for name in filter(_OF_A_SEQUENCE.search, found):
        refuse_a_sequence(name, name[-1], or_else=f", or put var('{name}') there")
    for name in sorted(numbers & set(_CONSTANTS) - objects):
        if namespace.get(name) is prompt_names.get(name):
            found += [name] if _is_a_variable(name, nodes, hypotheses, prompt_names) else []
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


def _is_a_variable(
    name: str, nodes: list[ast.AST], hypotheses: ast.AST, sages: Container[str]
) -> bool:
    """Of a letter that is also a constant."""

    def is_it(node: ast.AST) -> bool:
        return isinstance(node, ast.Name) and node.id == name

    binding = [node for node in nodes if any(map(is_it, _bound_by(node)))]
    inside = {id(x) for node in binding for x in ast.walk(node)}
    if binding and all(id(x) in inside for x in nodes if is_it(x)):
        return True
    is_unclear = bool(binding)
    premises = (
        x.args[0] for x in nodes if isinstance(x, ast.Call) and _name_of(x) == "implies" and x.args
    )
    supposed = [x for tree in (hypotheses, *premises) for x in ast.walk(tree)]
    for each in (
        x for x in supposed if isinstance(x, ast.Compare) and any(map(is_it, ast.walk(x)))
    ):
        names = [x for x in ast.walk(each) if isinstance(x, ast.Name)]
        if not _letters(names) and all(x.id in sages for x in names):
            return True  # Nobody assumes that of a constant.
        is_unclear |= is_it(each.left) and isinstance(each.ops[0], ast.Eq)
    if is_unclear and name == "E":
        return True
    # Beside d or f, e may be one more letter, unless it is only raised to powers that are no numbers.
    powers = (x for x in nodes if isinstance(x, ast.BinOp) and isinstance(x.op, ast.Pow))
    bases = sum(is_it(x.left) and not isinstance(x.right, ast.Call) for x in powers)
    called = {_name_of(x) for x in nodes if isinstance(x, ast.Call)}
    neighbours = {chr(ord(name) + step) for step in (-1, 1)} - {"h"} - called
    is_next = bool(neighbours & _letters(nodes)) and sum(map(is_it, nodes)) > bases
    if is_unclear or is_next:
        refuse(
            f"{name} may be a variable or a constant: put var('{name}') in setup, or write "
            + _CONSTANTS[name]
        )
    return False


def letters_in(tree: ast.AST) -> set[str]:
    return _letters(ast.walk(tree))


def bare_letters_in(node: ast.AST) -> set[str]:
    """Leave out those of a method's owner, as in matrix([[a]]).charpoly()."""
    inner = () if isinstance(node, ast.Attribute) else ast.iter_child_nodes(node)
    return _letters([node]).union(*map(bare_letters_in, inner))


def _letters(nodes: Iterable[ast.AST]) -> set[str]:
    names = {x.id for x in nodes if isinstance(x, ast.Name)}
    return set(filter(_LETTER.fullmatch, names)) - set(_CONSTANTS)


def _bound_by(node: ast.AST) -> Iterator[ast.AST]:
    """Yield what stands in the place of a sum's variable, a limit's, or one that gets a value."""
    if not isinstance(node, ast.Call):
        return
    yield from (ast.Name(each.arg) for each in node.keywords if each.arg and each.arg != "base")
    if _name_of(node) in _BINDERS:
        own = node.args[isinstance(node.func, ast.Name) :]
        is_a_range = len(own) == 2 and _name_of(node) in ("integrate", "integral")
        is_a_start = len(own) == 1 and _name_of(node) in ("sum", "prod", "product")
        if own and not (is_a_range or is_a_start):
            is_listed = isinstance(own[0], ast.Tuple) and len(own[0].elts) == 3
            yield own[0].elts[0] if isinstance(own[0], ast.Tuple) and is_listed else own[0]
