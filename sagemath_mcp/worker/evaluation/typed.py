"""Find the text that was typed for each of the statements that the preparser has made."""

from __future__ import annotations

import ast
import bisect
import itertools

from ...syntax import lexer


def texts_of(code: str, body: list[ast.stmt]) -> list[str]:
    """A text is empty where the statement and the one before it were typed as one."""
    filled = [line for line in lexer.logical_lines(code) if line.masked.strip()]
    numbers, lines = [line.number for line in filled], code.split("\n")

    def place(node: ast.stmt) -> int:
        first = [*getattr(node, "decorator_list", ()), node][0]
        return bisect.bisect(numbers, first.lineno) - 1

    groups = [(start, list(nodes)) for start, nodes in itertools.groupby(body, place)]
    texts: list[str] = []
    for (start, nodes), (end, _) in zip(groups, [*groups[1:], (len(filled), [])]):
        last = filled[end - 1]
        whole = "\n".join([*lines[numbers[start] - 1 : last.number - 1], last.text])
        begins = [True, *(not _is_one_typed(*pair) for pair in zip(nodes, nodes[1:]))]
        parts = lexer.split(whole, ";") if len(nodes) > 1 else [whole]
        if len(parts) != sum(begins):  # A timer's statements are among them.
            parts, begins = [whole], [node is nodes[0] for node in nodes]
        texts += [parts.pop(0) if is_new else "" for is_new in begins]
    return texts


def _is_one_typed(first: ast.stmt, second: ast.stmt) -> bool:
    """The preparser makes two statements of `f(x) = x^2`, and of `R.<t> = QQ[]`."""
    declares = isinstance(first, ast.Assign) and getattr(first.targets[0], "id", "") == "__tmp__"
    called = getattr(getattr(second, "value", None), "func", None)
    return declares or getattr(called, "attr", "") == "_first_ngens"
