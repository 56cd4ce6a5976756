"""The values that a failing line uses."""

from __future__ import annotations

import ast
import linecache
import re
import sys
from collections.abc import Iterator, Sequence
from types import CodeType, FrameType
from typing import Any

import sage.all_cmdline

from ...syntax import lexer
from .brief import brief

_MAX_SHOWN = 12
_MAX_TRIED = 60
_MAX_FRAMES = 6
_MAX_LINE_CHARS = 5000
_USED_NAME = re.compile(r"(?<!\w)(?<![^.]\.)[^\W\d]\w*\b(?!\s*=(?!=))")
_INNER_TARGETS = re.compile(r"(?<=\S)\s*\bfor\b([\w\s,()*]*?)\bin\b|\blambda\b([^:]*)")
_INNER_SCOPES = ("<lambda>", "<genexpr>", "<listcomp>", "<setcomp>", "<dictcomp>")
_MONITOR = 4  # Python has set no purpose for this id.

# From Python 3.12 a comprehension has no frame, and its variables are gone once it has failed.
# They are read as the exception passes. These are their names, by file and line.
_targets: dict[str, dict[int, set[str]]] = {}
_at_last_raise: dict[str, object] = {}
_last_raised = 0  # The exception's id.


def follow_comprehensions(tree: ast.Module, filename: str, code: str) -> None:
    monitoring: Any = getattr(sys, "monitoring", None)
    if monitoring is None or "for" not in code:
        return
    by_line: dict[int, set[str]] = {}
    for node in ast.walk(tree):
        if isinstance(node, (ast.ListComp, ast.SetComp, ast.DictComp)):
            parts = (part for loop in node.generators for part in ast.walk(loop.target))
            names = {part.id for part in parts if isinstance(part, ast.Name)}
            for line in range(node.lineno, (node.end_lineno or node.lineno) + 1):
                by_line.setdefault(line, set()).update(names)
    _targets[filename] = by_line
    if by_line and monitoring.get_tool(_MONITOR) is None:
        monitoring.use_tool_id(_MONITOR, "sagemath-mcp")
        monitoring.register_callback(_MONITOR, monitoring.events.RAISE, _on_raise)
        monitoring.set_events(_MONITOR, monitoring.events.RAISE)


def _on_raise(code: CodeType, offset: int, error: BaseException) -> None:
    global _last_raised
    if code.co_filename not in _targets:
        return
    try:
        frame = sys._getframe(1)
        if names := _targets[code.co_filename].get(frame.f_lineno):
            if id(error) != _last_raised or error.__traceback__.tb_next is None:  # type: ignore[union-attr]
                _at_last_raise.clear()
                _last_raised = id(error)
            present = frame.f_locals
            for name in names:
                if name in present and present is not frame.f_globals:
                    _at_last_raise.setdefault(name, present[name])
    except Exception:  # It would take the place of the code's own exception.
        return


def of_failure(error: BaseException, frames: Sequence[tuple[FrameType, int]]) -> dict[str, str]:
    """Takes the caller's own frames, outermost first. Of two values for a name, the inner counts."""
    inlined = dict(_at_last_raise) if id(error) == _last_raised else {}
    _at_last_raise.clear()
    values: dict[str, object] = {}
    for frame, line in reversed(frames[-_MAX_FRAMES:]):
        for name, value in _used(frame, line, inlined):
            if value is not vars(sage.all_cmdline).get(name, values):  # Not `oo` or `QQ`.
                values.setdefault(name, value)
    texts = ((name, brief(value)) for name, value in list(values.items())[:_MAX_TRIED])
    # A symbol, or a ring's generator, would only repeat its name.
    return dict([(name, text) for name, text in texts if text and text != name][:_MAX_SHOWN])


def _used(frame: FrameType, line: int, inlined: dict[str, object]) -> Iterator[tuple[str, object]]:
    text = _statement_at(frame.f_code.co_filename, line)[:_MAX_LINE_CHARS]
    fields = [text[start:end] for found in lexer.literals(text) for start, end in found.fields]
    code = " ; ".join(map(lexer.mask, [text.strip(), *fields]))
    private = set(re.findall(r"\w+", " ".join(map(" ".join, _INNER_TARGETS.findall(code)))))
    own = frame.f_locals
    is_inner = frame.f_code.co_name in _INNER_SCOPES
    for name in dict.fromkeys(_USED_NAME.findall(code)):
        if name in private:  # A global of the same name is another variable.
            scopes = [own, inlined] if is_inner else [inlined]
        elif (
            name in (*frame.f_code.co_varnames, *frame.f_code.co_cellvars)
            and own is not frame.f_globals
        ):
            scopes = [own]
        else:
            scopes = [own, frame.f_globals]
        for scope in scopes:
            if name in scope:
                yield name, scope[name]
                break


def _statement_at(filename: str, number: int) -> str:
    text = ""
    for line in lexer.logical_lines("".join(linecache.getlines(filename))):
        if line.number > number:
            break
        text = line.text
    return text
