"""A journal as a script that plain Sage runs to the same values."""

import itertools
import keyword
import re

from ...syntax import lexer, paste
from ...text import one_line
from ..journal import Journal, Step

_SHOW = """\
def _show(value):
    "Print a value and remember it, as the prompt does."
    global _, __, ___
    if value is not None:
        _, __, ___ = value, globals().get("_"), globals().get("__")
        print(f"{value!r}")
"""
_NUMBERED = """\
Out = _values = {}

def _show_as(number, value):
    _show(value)
    if value is not None:
        _values[number] = globals()[f"_{number}"] = value
"""
_FAILS_WITH = """\
import contextlib

@contextlib.contextmanager
def _fails_with(name):
    "A step that failed half-way still had effects."
    try:
        yield
    except BaseException as error:
        if error.__class__.__name__ != name:
            raise
        print(f"{name}: {error}")
    else:
        print(f"Warning: this step raised {name} in the session, so later values may differ.")
"""
_ENTER = """\
import os, sys
if os.path.isdir({0!a}):
    os.chdir({0!a})
sys.path.insert(0r, os.getcwd())
"""
_SYNTAX_ERRORS = ("SyntaxError", "IndentationError", "TabError")
_RUNNING_FRAME = re.compile(r'(?m)^  File ".*", line \d+, in ')
_STATEMENT_WORDS = {*keyword.kwlist} - {"not", "lambda", "True", "False", "None"}
_COMPOUND = re.compile(r"\s|(?:if|elif|else|for|while|with|try|except|finally|def|class|async)\b")
_BRACKETED = re.compile(r"[(\[{][^()\[\]{}]*[)\]}]")
_EARLIER_OUTPUT = re.compile(r"(?<![\w.])(?:Out\b|_\d+\b)")


def script(journal: Journal) -> str:
    is_numbered = uses_numbered_outputs(journal)
    steps = "\n\n".join(
        _step(step, f"_show_as({number}, " if is_numbered else "_show(")
        for number, step in enumerate(journal.steps, 1)
    )
    helpers = {"_show": _SHOW, "_show_as(": _NUMBERED, "_fails_with(": _FAILS_WITH}
    parts = [
        f"# The session {journal.session!a}. Run it with `sage FILE`, or with load().\n",
        "from sage.calculus.predefined import x  # Not every Sage gives a script this.\n",
        *(text for name, text in helpers.items() if name in steps),
        setting_up(journal) + "\n",
        f"# Its steps.\n\n{steps}\n",
    ]
    return "\n".join(part for part in parts if part.strip())


def uses_numbered_outputs(journal: Journal) -> bool:
    return any(_EARLIER_OUTPUT.search(paste.as_script(step.code)) for step in journal.steps)


def setting_up(journal: Journal) -> str:
    """Code that gives a new Sage the session's folder and its first random state."""
    return ((_ENTER.format(journal.cwd) if journal.cwd else "") + journal.seeding).strip()


def script_notes(journal: Journal) -> list[str]:
    is_numbered = uses_numbered_outputs(journal)
    return [
        f"Step {number} has `In[...]`, which a script lacks: values that rest on it may differ."
        for number, step in enumerate(journal.steps, 1)
        if re.search(r"(?<![\w.])In\[", lexer.mask(paste.as_script(step.code)))
        or (is_numbered and paste.entry_numbers(step.code))
    ]


def _step(step: Step, show: str) -> str:
    error = step.result.error
    if error and error.type in _SYNTAX_ERRORS and not _RUNNING_FRAME.search(error.traceback or ""):
        lines = [
            f"This never ran. {error.type}: {one_line(error.message)}",
            *step.code.splitlines(),
        ]
        return "\n".join(f"# {line}".rstrip() for line in lines)
    code = _split_f_strings(paste.as_script(step.code).strip("\n"))
    code = "\n".join(map(_for_sages_preparser, lexer.logical_lines(code)))
    is_trimmed = not step.result.elapsed_seconds  # Then it is unknown whether it had a value.
    if step.result.result is not None or is_trimmed or error:  # Printing can be what failed.
        code = _show_last_value(code, show)
    if not error:
        return code
    # A line within a string must not be indented.
    body = ["    " * bool(line.text) + line.text for line in lexer.logical_lines(code)]
    filler = [] if lexer.mask(code).strip() else ["    pass"]
    return "\n".join([f"with _fails_with({error.type!a}):", *body, *filler])


def _outline(masked: str) -> str:
    """Blank out all that is in brackets."""
    count = 1
    while count:
        masked, count = _BRACKETED.subn(lambda found: "~" * len(found[0]), masked)
    return masked


def _show_last_value(code: str, show: str) -> str:
    filled = [line for line in lexer.logical_lines(code) if line.masked.strip()]
    if not filled:
        return code
    line = filled[-1]
    outline = _outline(line.masked).rstrip()
    last = outline.rpartition(";")[2].lstrip()
    is_statement = _COMPOUND.match(outline) or re.split(r"\W", last)[0] in _STATEMENT_WORDS
    is_assignment = re.search(r"(?<![=!<>])=(?!=)|<<=|>>=|:", last.partition("lambda ")[0])
    if not last or is_statement or is_assignment:
        return code
    offset = len(code) - len(code.split("\n", line.number - 1)[-1])
    start, end = offset + len(outline) - len(last), offset + len(outline)
    value = f"({code[start:end]})" if "," in last else code[start:end]
    return f"{code[:start]}{show}{value}){code[end:]}"


def _for_sages_preparser(line: lexer.LogicalLine) -> str:
    """In a file it puts constants before any import, and makes `case 3:` match anything."""
    if re.match(r"from\s+__future__\b", line.masked):
        return "\n".join(f"# {text}" for text in line.text.split("\n"))
    if timer := re.match(r"\s*(time\s+)(?!(?:and|or|in|is|not|if)\b)\w", line.masked):
        return line.text[: timer.start(1)] + line.text[timer.end(1) :]
    case = re.match(r"\s+case\b[^=:]*?(?=:|\bif\b.*:)", _outline(line.masked))
    text = line.text
    numbers = re.finditer(
        r"(?<![\w.])\d[\d_.]*(?![\w.])", line.masked[: case.end()] if case else ""
    )
    for number in reversed(list(numbers)):
        text = f"{text[: number.end()]}r{text[number.end() :]}"
    return text


def _split_f_strings(code: str) -> str:
    """Sage skips the fields after one with a format: f"{k:2d} {2^k}" would be an exclusive or."""
    pieces, position = [], 0
    for literal in lexer.literals(code):
        opening = code[literal.start : code.find(literal.quote, literal.start)] + literal.quote
        depth, has_format = 0, False
        for (_, end), (following, _) in itertools.pairwise(literal.fields):
            depth += 1
            has_format |= code[end] != "}"
            for brace in re.finditer("}", code[end:following]):
                depth -= 1
                if not depth:
                    if has_format:
                        pieces += [code[position : end + brace.end()], f"{literal.quote} {opening}"]
                        position, has_format = end + brace.end(), False
                    break
    return "".join(pieces) + code[position:]
