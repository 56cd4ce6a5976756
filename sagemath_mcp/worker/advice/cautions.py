"""Apply the rules of caution_rules.py to a call, and word their findings as notes."""

from __future__ import annotations

import ast
import builtins
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from ...syntax.paste import describe_lines
from .caution_rules import BINDERS, RULES
from .rule import Program, Rule, Site

_MAX_FINDINGS = 16  # For each rule: a watcher may sit in a long loop.
_MAX_LOOKS = 500  # For each place, in each call. After these, a loop runs at its full speed.
_MAX_COPIED_NODES = 400


class _Finding(NamedTuple):
    line: int
    details: dict[str, object]
    confirm: Callable[[], bool] | None


class Cautions:
    def __init__(self, prompt_names: dict[str, Any]) -> None:
        self._prompt_names = prompt_names
        self._star_modules: list[str] = []
        self._findings: dict[str, list[_Finding]] = {}  # By the note's wording.
        self._program: Program | None = None
        self._watchers: list[Callable[..., Any]] = []
        self._resting: list[str] = []  # The switches of the watchers that have looked enough.
        self._added: dict[str, None] = {}
        vars(builtins)["__watchers__"] = self._watchers

    def add(self, note: str) -> None:
        """Add a note to the running call."""
        self._added[note] = None

    def watch(self, tree: ast.Module, code: str, last_line: int, *, is_script: bool) -> None:
        """Put watchers into the tree."""
        self._findings = {}
        vars(builtins).update(dict.fromkeys(self._resting, True))
        self._resting.clear()
        for statement in tree.body:
            if isinstance(statement, ast.ImportFrom) and statement.names[0].name == "*":
                module = statement.module or "sage"
                if module.split(".")[0] != "sage" and module not in self._star_modules:
                    self._star_modules.append(module)
        self._program = Program(code, last_line, self._prompt_names, self._star_modules, is_script)
        self._visit(tree, [], self._program)

    def _visit(self, node: ast.AST, ancestors: list[ast.AST], program: Program) -> ast.AST:
        if _is_left_alone(node):
            return node
        # Rules choose first, so that they see the code as it was written.
        chosen = []
        if isinstance(node, ast.expr):
            for rule in RULES:
                if isinstance(node, rule.node) and rule.applies(node, ancestors, program):
                    chosen.append(rule)
        ancestors.append(node)
        replacements = [
            (name, [self._visit(x, ancestors, program) if isinstance(x, ast.AST) else x for x in v])
            if isinstance(v, list)
            else (name, self._visit(v, ancestors, program))
            for name, v in ast.iter_fields(node)
            if isinstance(v, (list, ast.AST)) and name not in ("ctx", "op", "annotation", "returns")
        ]
        ancestors.pop()
        for name, replacement in replacements:
            setattr(node, name, replacement)
        written = node
        for rule in chosen:
            assert isinstance(node, ast.expr) and isinstance(written, ast.expr)
            site = Site(
                written, ancestors[-1], program, self._reporter(rule, written.lineno, program)
            )
            if watcher := rule.watch(site):
                repeats = any(isinstance(outer, BINDERS) for outer in ancestors)
                operands = rule.operands(site)
                node = self._through(watcher, node, operands, rule.operation, repeats=repeats)
        return node

    def _through(
        self,
        watcher: Callable[..., Any],
        node: ast.expr,
        operands: list[ast.expr],
        operation: Callable[..., Any] | None,
        *,
        repeats: bool,
    ) -> ast.expr:
        """Return `watcher(...)`, or, where the node repeats, `watcher(...) if watching else node`."""
        switch, looks = f"__watching_{len(self._watchers)}__", itertools.count(1)

        def look(*values: object) -> object:
            if next(looks) % _MAX_LOOKS == 0 and vars(builtins).get(switch):
                vars(builtins)[switch] = None
                self._resting.append(switch)
            return watcher(*values)

        def placed(new: ast.expr) -> ast.expr:
            return ast.copy_location(new, node)

        def calling(function: Callable[..., Any], arguments: list[ast.expr]) -> ast.expr:
            index = placed(ast.Constant(len(self._watchers)))
            self._watchers.append(function)
            table = placed(ast.Name("__watchers__", ast.Load()))
            return placed(ast.Call(placed(ast.Subscript(table, index, ast.Load())), arguments, []))

        watched = calling(look if repeats else watcher, operands or [node])
        if operation:
            watched = calling(operation, [placed(ast.Starred(watched, ast.Load()))])
        # The node is compiled twice, so a nest of watched places would double with each.
        if not repeats or next(itertools.islice(ast.walk(node), _MAX_COPIED_NODES, None), None):
            return watched
        vars(builtins)[switch] = True
        # Of all tests, this one takes Python the fewest steps when it fails.
        test = ast.Compare(
            placed(ast.Name(switch, ast.Load())), [ast.IsNot()], [placed(ast.Constant(None))]
        )
        return placed(ast.IfExp(placed(test), watched, node))

    def _reporter(self, rule: Rule, line: int, program: Program) -> Callable[..., None]:
        def report(confirm: Callable[[], bool] | None = None, **details: object) -> None:
            findings = self._findings.setdefault(rule.note, [])
            is_new = confirm or all(found.line != line for found in findings)
            if is_new and len(findings) < _MAX_FINDINGS:
                if program is not self._program:
                    details["where"] = f"line {line} of an earlier call"
                findings.append(_Finding(line, details, confirm))

        return report

    @property
    def needs_confirming(self) -> bool:
        return any(findings[0].confirm for findings in self._findings.values())

    def take_notes(self, *, slow: bool) -> list[str]:
        """Return the notes that are certain, or, with `slow`, those that need a check."""
        notes, self._added = list(self._added), {}
        for wording, findings in list(self._findings.items()):
            if bool(findings[0].confirm) != slow:
                continue
            del self._findings[wording]
            confirmed = [found for found in findings if not found.confirm or _holds(found.confirm)]
            if confirmed:
                where = describe_lines(sorted({found.line for found in confirmed}))
                note = ("{where}: " + wording).format(**{"where": where, **confirmed[0].details})
                notes.append(note[0].upper() + note[1:])
        return notes


def _is_left_alone(node: ast.AST) -> bool:
    """Patterns allow no calls, and a compiler such as numba can't compile a watcher."""
    decorators = getattr(node, "decorator_list", ())
    is_pattern = type(node).__name__ in ("MatchValue", "MatchClass", "MatchMapping")
    return is_pattern or any("jit" in ast.dump(decorator) for decorator in decorators)


def _holds(confirm: Callable[[], bool]) -> bool:
    try:
        return confirm()
    except Exception:
        return False
