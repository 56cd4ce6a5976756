"""Turn Sage code into Python whose every statement stays on the line where it was typed.

Sage's preparser does the work, one logical line at a time. It is kept away from what it gets
wrong: strings (it skips f-string fields after a format spec) and `case` patterns.
"""

from __future__ import annotations

import keyword
import re
from typing import NamedTuple

from sage.repl.preparse import preparse

from ...syntax import ipython, lexer
from . import magics

_HIDDEN_STRING = re.compile(r"'@(\d+)@'")
_RAW_NUMBER = re.compile(r"(?<![\w.])\d[\d_.]*r\b")
_HELP = re.compile(r"(\?\??)?\s*([^\W\d][\w.]*)\s*(\?\??)?")


class RefusedInput(SyntaxError):
    """Input that can't run here, though it might in a notebook."""

    def __init__(self, message: str, line: int, hint: str) -> None:
        super().__init__(message)
        self.lineno = line
        self.hint = hint


class Translation(NamedTuple):
    python: str
    timed: list[range]  # The lines under each %time.
    starts: list[int]  # Where each logical line begins.
    quiet: bool  # A final semicolon hides the value, as at the prompt.


def untranslated(code: str) -> Translation:
    """For a .py file."""
    lines = [line for line in lexer.logical_lines(code) if line.masked.strip()]
    quiet = bool(lines) and lines[-1].masked.rstrip().endswith(";")
    return Translation(code, [], [line.number for line in lines], quiet=quiet)


def translate(code: str) -> Translation:
    output = []
    timed: list[range] = []
    starts: list[int] = []
    blocks: list[tuple[int, str]] = []  # The indent and first word of each enclosing line.
    quiet = False
    for line in lexer.logical_lines(code):
        statement = line.masked.strip()
        if not statement:
            output.append("\n" * line.text.count("\n"))
            continue
        indent = len(line.masked) - len(line.masked.lstrip())
        while blocks and blocks[-1][0] >= indent:
            blocks.pop()
        word = re.split(r"\W", statement, maxsplit=1)[0]
        text = line.text[indent:]
        if not blocks and ipython.opens_cell(statement):
            cell = code.split("\n", line.number - 1)[-1]
            _require_magic(ipython.read_cell(cell).name, line.number, is_cell=True)
            output.append(ipython.cell_magic_call(cell))
            return Translation("\n".join(output), timed, [*starts, line.number], quiet=False)
        if statement == "%%time" and not blocks:
            timed.append(range(line.number, code.count("\n") + 2))
            python = ""
        elif timer := ipython.TIMER.match(statement):
            timed.append(range(line.number, line.number + text.count("\n") + 1))
            python = _statement(text[timer.end() :], line.number)
        elif word == "case" and blocks and blocks[-1][1] == "match":
            end = lexer.end_of_pattern(statement)
            pattern = text[:end]
            for suffix in _RAW_NUMBER.finditer(statement[:end]):  # As plain Sage needs.
                pattern = f"{pattern[: suffix.end() - 1]} {pattern[suffix.end() :]}"
            python = pattern + _preparse(text[end:], line.number)
        else:
            _refuse_stray_prompt(statement, line.number, at_top=not blocks)
            python = _statement(text, line.number)
        output.append(line.text[:indent] + python + "\n" * (text.count("\n") - python.count("\n")))
        blocks.append((indent, word))
        starts.append(line.number)
        quiet = statement.endswith(";")
    return Translation("\n".join(output), timed, starts, quiet=quiet)


def _refuse_stray_prompt(statement: str, number: int, *, at_top: bool) -> None:
    # Python would take `sage: f(x)` for an annotation, and silently show nothing.
    if at_top and re.match(r"sage:|>>>|\.{3,}:|(In|Out) ?\[[\d *]*\]:(?!=)", statement):
        hint = "Put a prompt before every statement, or before none."
        raise RefusedInput("a prompt, in code that didn't start with one", number, hint)


def _statement(text: str, number: int) -> str:
    statement = lexer.mask(text).strip()
    asked = _HELP.fullmatch(statement)
    if asked and (asked[1] or asked[3]) and not keyword.iskeyword(asked[2]):
        return f"__describe__({asked[2]!r}, source={(asked[1] or asked[3]) == '??'})"
    if ipython.is_bare_load(statement):
        name, files = text.split(maxsplit=1)
        return f"__load_words__({files!r}, globals(), attach={name == 'attach'})"
    if ipython.is_shell_escape(statement):
        hint = "Run programs with subprocess.run([...]), or in a %%bash cell."
        raise RefusedInput("shell escapes (!command) are not supported", number, hint)
    if ipython.is_special(statement):
        return _through_ipython(text[: len(statement)] if "?" in statement else text, number)
    return _preparse(text, number)


def _through_ipython(text: str, number: int) -> str:
    from IPython.core.inputtransformer2 import TransformerManager

    if text.startswith("%%") and not text.endswith("?"):
        hint = "Put it at the start of the code, without an indent."
        raise RefusedInput("a cell magic can't be part of a statement", number, hint)
    python: str = TransformerManager().transform_cell(text).strip()
    target, call, arguments = python.partition("get_ipython().run_line_magic(")
    if not call:
        return _preparse(text, number)  # Python will say what is wrong with it.
    _require_magic(arguments.split("'")[1], number, is_cell=False)
    return _preparse(f"{target}0r", number)[:-1] + call + arguments


def _require_magic(name: str, number: int, *, is_cell: bool) -> None:
    if refusal := magics.refusal(name, is_cell=is_cell):
        raise RefusedInput(refusal.message, number, refusal.hint)


def _preparse(text: str, number: int, quotes_in_use: str = "") -> str:
    strings: list[str] = []
    pieces, position = [], 0
    for literal in lexer.literals(text):
        pieces.append(text[position : literal.start])
        position = literal.end
        if literal.quote:
            pieces.append(f"'@{len(strings)}@'")
            strings.append(_string(text, literal, number, quotes_in_use))
    hidden = "".join(pieces) + text[position:]
    try:
        python: str = preparse(hidden.replace("\\\n", ""))
        if "\\\n" in hidden:
            # Sage joins continued lines. A form feed, which it takes for a space, marks the joints.
            marked = preparse(hidden.replace("\f", " ").replace("\\\n", "\f"))
            if "".join(marked.split()) == "".join(python.split()):
                python = marked.replace("\f", "\\\n")
    except Exception as error:
        failure = SyntaxError(f"invalid syntax ({error})")
        failure.lineno = number
        raise failure from None
    if "'" in quotes_in_use:  # Before Python 3.12, a field can't reuse its f-string's quotes.
        python = re.sub(r"Number\((0, )?'([^'@]*)'\)", r'Number(\1"\2")', python)
    return _HIDDEN_STRING.sub(lambda found: strings[int(found[1])], python)


def _string(text: str, literal: lexer.Literal, number: int, quotes_in_use: str) -> str:
    pieces, position = [], literal.start
    for start, end in literal.fields:
        field = text[start:end]
        shown = re.fullmatch(r"(?s)(.*[^=!<>])=\s*", field)
        expression = shown[1] if shown else field
        python = _preparse(f"({expression})", number, quotes_in_use + literal.quote)
        if python == f"({expression})" or not expression.strip():
            pieces.append(text[position:end])
        elif shown:  # In f"{2^3=}" the label is the text as typed.
            label = field.replace("{", "{{").replace("}", "}}")
            conversion = "!r" if text[end] == "}" else ""
            pieces.append(text[position : start - 1] + label + "{" + python + conversion)
        else:
            pieces.append(text[position:start] + python)
        position = end
    return "".join(pieces) + text[position : literal.end]
