"""Build each number once, and not in every round of a loop.

The preparser writes 5 as `Integer(5)`. Where that may run twice, it becomes a global that holds the
value, as under `sage FILE`. At the prompt, though, rebinding `Integer` or `RealNumber` changes what
literals mean, even in functions that exist already. So a call's functions keep their plain code in
reserve, and get it back as soon as a name is, or might be, rebound.
"""

from __future__ import annotations

import ast
import builtins
import os
import warnings
from collections.abc import Callable
from gc import get_referrers  # Python's own: the caller's objects are never frozen.
from types import CodeType, FunctionType
from typing import Any

import sage.misc.session

from .recording import CONSTRUCTORS

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_REPEATING = (
    *_COMPREHENSIONS,
    *(ast.For, ast.AsyncFor, ast.While, ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda),
)
_NOT_CODE = ("annotation", "returns")  # These may be kept as text.


def is_own_name(name: str) -> bool:
    return name.startswith(tuple(f"__{constructor}" for constructor in CONSTRUCTORS))


class Literals:
    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._sages = {name: namespace[name] for name in CONSTRUCTORS}
        self._unstable: set[str] = set()  # Names that some function or loop may rebind.
        self._relied_on: set[str] = set()
        # Fast and plain code, by the fast's id.
        self._reserve: dict[int, tuple[CodeType, CodeType]] = {}

    def faster(
        self, statement: ast.stmt, plain: CodeType, build: Callable[[list[ast.stmt]], CodeType]
    ) -> CodeType:
        """Return the code to run now for one of a call's statements. This changes the tree."""
        nodes = list(ast.walk(statement))
        if not any(isinstance(node, _REPEATING) for node in nodes):
            return plain
        self._unstable |= _assigned(nodes) | _imported(nodes)
        self.review()
        constructors = self._dependable()
        self._relied_on |= set(constructors)
        self._replace(statement, constructors, self._namespace, pin_all=False)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Compiling the plain code gave them.
            fast = build([statement])
        self._keep_in_reserve(fast, plain)
        return fast

    def pin(self, tree: ast.Module, namespace: dict[str, Any]) -> None:
        """Give a file's literals the meaning that they have now, whatever it imports or loads."""
        assigned = _assigned(list(ast.walk(tree)))
        self._unstable |= assigned
        self.review()
        names = [name for name in CONSTRUCTORS if name in namespace and name not in assigned]
        self._replace(tree, {name: namespace[name] for name in names}, namespace, pin_all=True)

    def review(self) -> None:
        """Give functions their plain code back, if their literals may now mean something else."""
        if self._relied_on <= self._dependable().keys():
            return
        for holder in get_referrers(self._namespace):
            if type(holder) is FunctionType and id(holder.__code__) in self._reserve:
                holder.__code__ = self._reserve[id(holder.__code__)][1]
        self._reserve.clear()
        self._relied_on.clear()

    def _dependable(self) -> dict[str, Any]:
        return {
            name: constructor
            for name, constructor in self._sages.items()
            if self._namespace.get(name) is constructor and name not in self._unstable
        }

    def _keep_in_reserve(self, fast: CodeType, plain: CodeType) -> None:
        inner = ([x for x in code.co_consts if type(x) is CodeType] for code in (fast, plain))
        for pair in zip(*inner):
            self._reserve[id(pair[0])] = (pair[0], pair[1])
            self._keep_in_reserve(*pair)

    def _replace(
        self, root: ast.AST, constructors: dict[str, Any], names: dict[str, Any], *, pin_all: bool
    ) -> None:
        # A name stands for one value in every process, as a pickled function carries its globals.
        labels = {
            name: name if constructor is self._sages[name] else f"{name}_{os.urandom(8).hex()}"
            for name, constructor in constructors.items()
        }

        def as_global(name: str, value: object, place: ast.expr) -> ast.expr:
            names[name] = vars(builtins)[name] = value  # The second outlives reset().
            sage.misc.session.state_at_init[name] = value  # So save_session leaves it out.
            return ast.copy_location(ast.Name(name, ast.Load()), place)

        def replacement(node: Any, *, repeats: bool) -> Any:
            if not _is_literal(node) or node.func.id not in constructors:
                if isinstance(node, ast.AST):
                    pending.append((node, repeats))
                return node
            label, constructor = labels[node.func.id], constructors[node.func.id]
            arguments = [argument.value for argument in node.args]
            if repeats:
                try:
                    value = constructor(*arguments)
                except Exception:  # The error belongs to the moment when the line runs.
                    return node
                return as_global(f"__{label}{arguments}__", value, node)
            if pin_all:
                node.func = as_global(f"__{label}__", constructor, node)
            return node

        pending = [(root, False)]  # Not recursion: a sum may have thousands of terms.
        while pending:
            node, repeats = pending.pop()
            repeats = repeats or isinstance(node, _REPEATING)
            for field, child in ast.iter_fields(node):
                if isinstance(child, list):
                    child[:] = [replacement(item, repeats=repeats) for item in child]
                elif field not in _NOT_CODE:
                    setattr(node, field, replacement(child, repeats=repeats))


def _is_literal(node: object) -> bool:
    if type(node) is not ast.Call or type(node.func) is not ast.Name or node.keywords:
        return False
    kinds = [
        type(getattr(x, "value", None)) if type(x) is ast.Constant else None for x in node.args
    ]
    written = {"Integer": [int], "RealNumber": [str], "ComplexNumber": [int, str]}
    return kinds == written.get(node.func.id)


def _assigned(nodes: list[ast.AST]) -> set[str]:
    """Return the constructors that the code may bind, other than by an import."""
    found: set[object] = set()
    for node in nodes:
        if isinstance(node, (ast.Name, ast.Attribute)) and not isinstance(node.ctx, ast.Load):
            found.add(node.id if isinstance(node, ast.Name) else node.attr)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            found.add(node.value.partition("=")[0].strip())  # For globals()[...] and exec.
        elif isinstance(node, (ast.arg, ast.keyword)):
            found.add(node.arg)
        elif not isinstance(node, ast.alias):
            found.add(getattr(node, "name", None) if isinstance(node, ast.stmt) else None)
    return {name for name in CONSTRUCTORS if name in found}


def _imported(nodes: list[ast.AST]) -> set[str]:
    names = {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
    return {name for name in CONSTRUCTORS if name in names or "*" in names}


def with_globals_declared(body: list[ast.stmt]) -> list[ast.stmt]:
    """Outside functions, a loop finds its names faster if they are declared global."""
    blocks = [x for x in body if isinstance(x, (ast.For, ast.While, ast.If, ast.With, ast.Try))]
    names = {node.id for block in blocks for node in ast.walk(block) if type(node) is ast.Name}
    if not names:
        return body
    for node in (node for statement in body for node in ast.walk(statement)):
        if isinstance(node, ast.comprehension):  # Its variables are its own.
            names -= {getattr(part, "id", "") for part in ast.walk(node.target)}
    start = next(index for index, statement in enumerate(body) if not _must_lead(statement))
    declaration = ast.copy_location(ast.Global(sorted(names)), body[start])
    return [*body[:start], declaration, *body[start:]] if names else body


def _must_lead(statement: ast.stmt) -> bool:
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_docstring or getattr(statement, "module", "") == "__future__"
