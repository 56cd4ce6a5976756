"""Where strings, comments and logical lines are. Python's tokenizer rejects Sage's syntax."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_OPENING = re.compile(r"""#[^\n]*|(?:(?<!\w)([rRbBuUfFtT]{1,2}))?('''|\"\"\"|'|")""")
_BRACKET = re.compile(r"[()\[\]{}]")
_BRACKETED = re.compile(r"[(\[{][^()\[\]{}]*[)\]}]")
_STRUCTURE = re.compile(r"[()\[\]{}]|\\\n|\n")


class Literal(NamedTuple):
    """A string or a comment. `fields` are the spans of an f-string's expressions."""

    start: int
    end: int
    quote: str  # Empty for a comment.
    fields: tuple[tuple[int, int], ...] = ()
    closed: bool = True


class LogicalLine(NamedTuple):
    number: int
    text: str
    masked: str


class _EndlessField(Exception):
    """An f-string's field runs to the end of the text."""


def literals(text: str) -> Iterator[Literal]:
    position, with_fields = 0, True
    while opening := _OPENING.search(text, position):
        try:
            literal = _read_literal(text, opening, with_fields=with_fields)
        except (_EndlessField, RecursionError):
            # Python will refuse this code. Each later field might run to the end again.
            with_fields = False
            continue
        yield literal
        position = literal.end


def _read_literal(text: str, opening: re.Match[str], *, with_fields: bool = True) -> Literal:
    prefix, quote = (opening[1] or "").lower(), opening[2]
    if not quote:
        return Literal(opening.start(), opening.end(), "")
    stops = r"\\[^{]|" + quote + (r"|\n" if len(quote) == 1 else "")
    if with_fields and ("f" in prefix or "t" in prefix):
        stops = (r"" if "r" in prefix else r"\\N\{|") + stops + r"|\{\{|\{"
    pattern = re.compile(stops)
    fields: list[tuple[int, int]] = []
    position = opening.end()
    while stop := pattern.search(text, position):
        position = stop.end()
        if stop[0] == quote:
            return Literal(opening.start(), position, quote, tuple(fields))
        if stop[0] == "\n":
            return Literal(opening.start(), stop.start(), quote, closed=False)
        if stop[0] == "{":
            position = _read_field(text, position, fields)
    return Literal(opening.start(), len(text), quote, closed=False)


def _read_field(text: str, start: int, fields: list[tuple[int, int]]) -> int:
    """Record the expressions of the f-string field at `start`; return where the field ends."""
    position, depth = start, 0
    while position < len(text):
        character = text[position]
        opening = _OPENING.match(text, position)
        if opening and opening[2]:
            position = _read_literal(text, opening).end
            continue
        if depth == 0 and character in "}:!" and text[position : position + 2] != "!=":
            break
        depth += (character in "([{") - (character in ")]}")
        position += 1
    else:
        raise _EndlessField
    fields.append((start, position))
    while position < len(text) and text[position] not in "}\n":
        position = (
            _read_field(text, position + 1, fields) if text[position] == "{" else position + 1
        )
    return position + (text[position : position + 1] == "}")


def mask(text: str) -> str:
    """Return text of the same length, with quotes for all of a string and spaces for a comment."""
    pieces, position = [], 0
    for literal in literals(text):
        filler = '"' if literal.quote else " "
        pieces += [text[position : literal.start], filler * (literal.end - literal.start)]
        position = literal.end
    return "".join(pieces) + text[position:]


def flatten(masked: str) -> str:
    """Put tildes for all that is in brackets, and for the brackets."""
    count = 1
    while count:
        masked, count = _BRACKETED.subn(lambda found: "~" * len(found[0]), masked)
    return masked


def end_of_pattern(masked: str) -> int:
    """Return where the pattern of a `case` line ends."""
    end = re.search(r":|\bif\b", flatten(masked))
    return end.start() if end else len(masked)


def split(text: str, separator: str) -> list[str]:
    """Cut at a character, outside strings and comments. Parts that hold no code are dropped."""
    parts, start = [], 0
    for masked in mask(text).split(separator):
        if masked.strip():
            parts.append(text[start : start + len(masked)].strip())
        start += len(masked) + 1
    return parts


def logical_lines(text: str) -> Iterator[LogicalLine]:
    """Split at the line ends outside strings, brackets and continuations, dropping nothing else."""
    masked = mask(text)
    start, depth, number = 0, 0, 1
    for token in _STRUCTURE.finditer(masked):
        if token[0] in "([{":
            depth += 1
        elif token[0] in ")]}":
            depth = max(depth - 1, 0)
        elif token[0] == "\n" and depth == 0:
            yield LogicalLine(number, text[start : token.start()], masked[start : token.start()])
            number += text.count("\n", start, token.end())
            start = token.end()
    yield LogicalLine(number, text[start:], masked[start:])


def is_unfinished(text: str) -> bool:
    """Say whether the next line would continue a string, a bracket or a backslash."""
    *_, last = logical_lines(text + "\n")
    return last.text != ""


class Entry:
    """Follows code that arrives line by line, without reading any line twice."""

    def __init__(self) -> None:
        self.is_empty = True
        self.is_unfinished = False
        self.opens_block = False
        self._depth = 0
        self._open_quote = ""

    def add(self, line: str) -> None:
        text = self._open_quote + line + "\n"
        self._open_quote = ""
        for literal in literals(text):
            if not literal.closed and literal.end == len(text):
                self._open_quote = literal.quote
        masked = mask(text)
        for bracket in _BRACKET.findall(masked):
            self._depth = self._depth + 1 if bracket in "([{" else max(self._depth - 1, 0)
        self.is_empty = self.is_empty and not line
        self.is_unfinished = bool(self._open_quote or self._depth or masked.endswith("\\\n"))
        if masked.strip():
            self.opens_block = masked.rstrip().endswith(":")
