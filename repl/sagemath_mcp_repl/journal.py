"""The entries that succeeded, and the single snippet that they add up to.

A session's are in its Executor's journal. Only fresh calls, which have none, are kept here.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sagemath_mcp.api.events import CallFinished
from sagemath_mcp.syntax import lexer, paste
from sagemath_mcp.values.results import Journal, Result

_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
_MISSING_NAME = re.compile(r"name '(\w+)' is not defined")
_BINDINGS = re.compile(
    r"""(?mx) \b(?:def|class|as)\ +(\w+) | ^\s*for\b(.*?)\bin\b | \bimport\b(.*)
    | (?:^|[;:]) ([^;:\n]*?) (?<![=!<>])=(?!=) | \.<([\w, ]*)>"""
)
_BRACKETS = re.compile(r"(?<=[\w\])])(?:\([^()]*\)|\[[^\[\]]*\])")
_SYMBOLS = re.compile(r"""\b(?:var|function)\(((?:\s*['"][\w, ]*['"],?)+)""")
_LAST_VALUE = re.compile(r"(?<![\w.])_(?!\w)")


class Entry(NamedTuple):
    code: str
    result: Result
    cwd: str = ""


class Memory:
    def __init__(self) -> None:
        self.fresh: list[Entry] = []
        self._origins: dict[str, str] = {}  # The session that last set each name.

    def forget(self, session: str) -> None:
        self._origins = {name: home for name, home in self._origins.items() if home != session}

    def origin(self, name_error: str) -> tuple[str, str] | None:
        """Return the name that is missing and the session that set it, if an entry did."""
        missing = _MISSING_NAME.search(name_error)
        if missing and missing[1] in self._origins:
            return missing[1], self._origins[missing[1]]
        return None

    def add(self, event: CallFinished) -> None:
        session, result = event.call.session, event.result
        if result.session and result.session.state in ("new", "lost"):
            self.forget(session)
        if result.ok and (code := plain_code(event.call.code)):
            if not session:
                self.fresh.append(Entry(code, result, event.call.cwd))
            self._origins.update(dict.fromkeys(names_set_by(code), session))
            if result.result is not None:
                self._origins["_"] = session


def successes(journal: Journal) -> list[Entry]:
    steps = (step for step in journal.steps if step.result.ok)
    return [Entry(code, step.result, step.cwd) for step in steps if (code := plain_code(step.code))]


def plain_code(entry: str) -> str:
    """Return what plain Sage would run for an entry: nothing for one that only looks, as `E?` does."""
    code = paste.as_script(entry.lstrip("\n")).strip()
    return code if lexer.mask(code).strip() else ""


def names_set_by(code: str) -> set[str]:
    """A guess from the text, since Sage's syntax is not Python's. It only decides on a hint."""
    masked = lexer.mask(code)
    for _ in range(4):  # Arguments and indexes set nothing.
        masked = _BRACKETS.sub("", masked)
    targets = [*map("".join, _BINDINGS.findall(masked)), *_SYMBOLS.findall(code)]
    return set(_NAME.findall(" ".join(targets)))


def snippet(entries: Sequence[Entry]) -> str:
    """Join entries into code that does in one call, or as a file, what they did one by one."""
    pieces: list[str] = []
    needs_value = False
    for code, result, _ in reversed(entries):
        piece = plain_code(code)
        mentions_value = _mentions_last_value(piece)
        if result.result is not None:
            piece = _keep_value(piece) if needs_value and piece else piece
            needs_value = False
        needs_value |= mentions_value
        pieces.append(piece)
    return "\n".join(filter(None, reversed(pieces)))


def _mentions_last_value(code: str) -> bool:
    fields = [code[start:end] for found in lexer.literals(code) for start, end in found.fields]
    return any(map(_LAST_VALUE.search, [lexer.mask(code), *fields]))


def _keep_value(code: str) -> str:
    """Assign the last expression to `_`, which a file never does, nor a call after `for _ in`."""
    lines = list(lexer.logical_lines(code))
    texts = [line.text for line in lines]
    index = max(index for index, line in enumerate(lines) if line.masked.strip())
    text, masked = texts[index], lines[index].masked
    start = len(masked) - len(masked.rpartition(";")[2].lstrip())
    texts[index] = f"{text[:start]}_ = {text[start:]}"
    return "\n".join(texts)
