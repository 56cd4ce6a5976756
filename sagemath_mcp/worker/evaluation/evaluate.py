"""Run Sage code in a namespace, the way the prompt does."""

from __future__ import annotations
import __future__

import ast
import builtins
import linecache
import time
from types import CodeType
from typing import Any

from ..advice.cautions import Cautions
from . import source

Namespace = dict[str, Any]

# The files whose lines the caller wrote: calls and loaded .sage files.
user_files: set[str] = set()


class Evaluator:
    def __init__(self, namespace: Namespace, cautions: Cautions) -> None:
        self._namespace = namespace
        self._cautions = cautions
        self._future_flags = 0
        self._last_result: object = None
        vars(builtins).update(
            __start_timer__=_start_timer, __stop_timer__=_stop_timer, __discard__=lambda value: None
        )

    def run(self, code: str, filename: str) -> object:
        """Return the value of the last expression. Other values on the last line are printed."""
        translation, tree = self._parse(code, filename)
        if not tree.body:
            return None
        last_line = max(line for line in translation.starts if line <= tree.body[-1].lineno)
        try:
            self._cautions.watch(tree, code, last_line)
        except RecursionError:  # A sum of a thousand terms: do without the notes.
            translation, tree = self._parse(code, filename)
        _add_timers(tree, translation.timed)
        steps = []
        for statement in tree.body:
            if statement.lineno >= last_line and not translation.quiet:
                is_result = statement is tree.body[-1] and isinstance(statement, ast.Expr)
                mode = "eval" if is_result else "single"
                _hide_write_counts(statement)
            else:
                mode = "eval" if isinstance(statement, ast.Expr) else "exec"
            steps.append(self._compile(statement, filename, mode))
        value = None
        for step in steps:
            value = eval(step, self._namespace)
            # Within a call, `_` may be the code's own variable.
            if value is not None and self._namespace.get("_") is self._last_result:
                self.remember(value)
        return None if translation.quiet else value

    def remember(self, value: object) -> None:
        self._namespace["_"] = self._last_result = value

    def run_file(self, code: str, filename: str, namespace: Namespace) -> None:
        translation, tree = self._parse(code, filename)
        _add_timers(tree, translation.timed)
        exec(compile(tree, filename, "exec", dont_inherit=True), namespace)

    def _parse(self, code: str, filename: str) -> tuple[source.Translation, ast.Module]:
        user_files.add(filename)
        # With no modification time, linecache never drops the entry.
        linecache.cache[filename] = (
            len(code),
            None,
            [f"{x}\n" for x in code.split("\n")],
            filename,
        )
        try:
            translation = source.translate(code)
            return translation, ast.parse(translation.python, filename)
        except SyntaxError as error:
            error.filename = filename
            raise

    def _compile(self, statement: ast.stmt, filename: str, mode: str) -> CodeType:
        tree: ast.Expression | ast.Interactive | ast.Module
        if mode == "eval":
            assert isinstance(statement, ast.Expr)
            tree = ast.Expression(statement.value)
        else:
            tree = ast.Interactive([statement]) if mode == "single" else ast.Module([statement], [])
        code: CodeType = compile(tree, filename, mode, self._future_flags, dont_inherit=True)
        self._future_flags |= code.co_flags & __future__.annotations.compiler_flag
        return code


def _hide_write_counts(statement: ast.stmt) -> None:
    """A final loop that writes a file would echo a byte count for each of its lines."""
    loops = [node for node in ast.walk(statement) if isinstance(node, (ast.For, ast.While))]
    for node in (inner for loop in loops for inner in ast.walk(loop)):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            if getattr(node.value.func, "attr", "") in ("write", "writerow"):
                node.value = _call("__discard__", node, node.value)


def _add_timers(tree: ast.Module, spans: list[range]) -> None:
    for span in spans:
        blocks = (
            block
            for node in ast.walk(tree)
            for name in ("body", "orelse", "finalbody")
            if isinstance(block := getattr(node, name, None), list)
        )
        for block in blocks:
            timed = [index for index, statement in enumerate(block) if statement.lineno in span]
            if not timed:
                continue
            first, last = block[timed[0]], block[timed[-1]]
            if isinstance(last, ast.Expr):
                last.value = _call("__stop_timer__", last, last.value)
            else:
                stop = ast.Expr(_call("__stop_timer__", last))
                block.insert(timed[-1] + 1, ast.copy_location(stop, last))
            start = ast.Expr(_call("__start_timer__", first))
            block.insert(timed[0], ast.copy_location(start, first))
            break


def _call(name: str, place: ast.AST, *arguments: ast.expr) -> ast.Call:
    function = ast.copy_location(ast.Name(name, ast.Load()), place)
    return ast.copy_location(ast.Call(function, list(arguments), []), place)


_timers: list[tuple[float, float]] = []


def _start_timer() -> None:
    _timers.append((time.process_time(), time.perf_counter()))


def _stop_timer(value: object = None) -> object:
    cpu, wall = _timers.pop()
    print(f"CPU time: {_duration(time.process_time() - cpu)}")
    print(f"Wall time: {_duration(time.perf_counter() - wall)}")
    return value


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
