"""What a rule for a note is made of. caution_rules.py has the table."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any, NamedTuple, Optional

Watcher = Optional[Callable[..., Any]]


class Program(NamedTuple):
    code: str
    last_line: int
    prompt_names: dict[str, Any]
    star_modules: list[str]
    is_script: bool


class Site(NamedTuple):
    node: Any
    parent: Any
    program: Program
    # Takes the note's fields, and `confirm`: a check that may be slow, so it runs after the call.
    report: Callable[..., None]


class Rule(NamedTuple):
    node: type[ast.expr]
    applies: Callable[[Any, list[ast.AST], Program], bool]
    watch: Callable[[Site], Watcher]
    note: str
    operands: Callable[[Site], list[ast.expr]] = lambda site: []
    # If set, the watcher returns the operands, and this is applied to them. Being a C function, it
    # leaves the caller's line in any warning.
    operation: Callable[..., Any] | None = None


def called_name(node: ast.AST) -> str:
    function = getattr(node, "func", None)
    return getattr(function, "id", None) or getattr(function, "attr", "")


def sides(site: Site) -> list[ast.expr]:
    return [site.node.left, site.node.right]
