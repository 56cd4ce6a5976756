"""Where an entry ends, at the prompt and in piped text."""

import re

from sagemath_mcp.syntax import lexer, paste

INDENT = "    "

_COMPOUND = re.compile(r"@|(?:if|for|while|try|with|def|class|async)\b")
_CLAUSE = re.compile(r"(?:else|elif|except|finally)\b")
_NEEDS_SEQUEL = re.compile(r"@|try\b|%%time$")
_ENDS_BLOCK = re.compile(r"(?:return|pass|break|continue|raise)\b")
_WITH_CODE = re.compile(r"\s*:(?:bg|claim|check|expose|map)\s")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")


def is_command(text: str) -> bool:
    return text.lstrip().startswith(":")


def code_of(text: str) -> str:
    """Return the part of an entry that is Sage code: all of it, none, or what follows `:bg` or its kin."""
    if command := _WITH_CODE.match(text):
        return text[command.end() :]
    return "" if is_command(text) else text


def _margin(line: str) -> str:
    return line.removesuffix(line.lstrip(" \t"))


def is_complete(text: str) -> bool:
    """Say whether Enter runs the entry. As at Sage's prompt, an empty line ends a block."""
    code = paste.clean(code_of(text))[0]
    if lexer.is_unfinished(code):
        return False
    statements = [line.masked.rstrip() for line in lexer.logical_lines(code) if line.masked.strip()]
    if not statements or not code.rpartition("\n")[2].strip():
        return True
    last = statements[-1]
    return not (_margin(last) or last.endswith(":") or _NEEDS_SEQUEL.match(last))


def next_indent(before_cursor: str) -> str:
    code = code_of(before_cursor)
    *_, last = lexer.logical_lines(code)
    if any(not found.closed for found in lexer.literals(last.text)):
        return ""  # It would become part of the string.
    if lexer.is_unfinished(last.text):
        return _margin(last.text.rpartition("\n")[2]) + ("" if "\n" in last.text else INDENT)
    margin = _margin(last.text)
    if last.masked.rstrip().endswith(":"):
        return margin + INDENT
    return margin.removesuffix(INDENT) if _ENDS_BLOCK.match(last.masked.lstrip()) else margin


class Splitter:
    """Cuts lines into entries. As in a script, a block may hold empty lines."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._statement = ""  # The logical line so far, while it is unfinished.
        self._is_block = self._awaits_definition = False

    def feed(self, line: str) -> list[str]:
        """Take a line without its end, and return the entries that are now complete."""
        done = self.finish() if self._lines and self._ends_before(line) else []
        if not self._lines and line.strip()[:1] in ("", "#"):
            return done
        self._lines.append(line)
        return done + (self.finish() if self._ends_with(line) else [])

    def finish(self) -> list[str]:
        entry, self._lines = "\n".join(self._lines).rstrip(), []
        self._statement, self._is_block, self._awaits_definition = "", False, False
        return [entry] if entry else []

    def _ends_before(self, line: str) -> bool:
        first, text = self._lines[0], line.strip()
        if paste.PROMPT.match(first):
            return not text or is_command(line)
        if _FENCE.match(first) or self._statement or text[:1] in ("", "#"):
            return False
        is_inside = len(_margin(line)) > len(_margin(first)) or _CLAUSE.match(text)
        return not (is_inside or self._awaits_definition)

    def _ends_with(self, line: str) -> bool:
        first = self._lines[0]
        if fence := _FENCE.match(first):
            return len(self._lines) > 1 and line.strip() == fence[1]
        if paste.PROMPT.match(first):
            return False
        statement = self._statement + (line if len(self._lines) > 1 else code_of(line))
        self._statement = statement + "\n" if lexer.is_unfinished(statement) else ""
        if self._statement:
            return False
        if masked := lexer.mask(statement).strip():
            self._awaits_definition = masked.startswith(("@", "%%time"))
            opens_block = masked.endswith(":") or bool(_COMPOUND.match(masked))
            self._is_block |= opens_block or self._awaits_definition
        return not self._is_block
