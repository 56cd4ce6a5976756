"""The lines that only IPython understands: magics, shell escapes and questions such as `factor?`."""

from __future__ import annotations

import ast
import re
import shlex
from typing import NamedTuple

from . import lexer

INTERFACES = frozenset(
    "axiom fricas gap gap3 giac gp kash lie lisp macaulay2 magma maple mathematica matlab maxima "
    "mupad octave polymake r scilab singular".split()
)

# Before a statement. Without its sign it may also be a variable, as in `time or 1`.
TIMER = re.compile(r"%time[ \t]+(?=\S)|time[ \t]+(?!(?:and|or|in|is|not|if)\b)(?=\w)")
_ESCAPE = re.compile(r"(?:[\w.,()\[\]* \t]+=[ \t]*)?(!(?!=)|%(?=[^\W\d]))|%|\?|.*\?$", re.DOTALL)
# CoCalc's worksheets name a cell's language with one percent sign, on a line of its own.
_CELL = re.compile(
    rf"%%\w+(?![\w?])|%({'|'.join(sorted(INTERFACES))}|python3?|cython|sh|md|html|latex)$"
)
_BARE_LOAD = re.compile(r"""(load|attach)[ \t]+(?!(?:and|or|in|is|not|if)\b)(?=["\w~]|\.*/\S)""")
_MAGIC = re.compile(r"(?s)([^%]*)%(\w+)\s*(.*)")
_MAGIC_CALL = re.compile(r"(?s)get_ipython\(\)\.run_(?:line|cell)_magic(\(.*\))")
_TOP_LEVEL_AWAIT = re.compile(r"(?s)([\w., ]+= *)?await\b(.*)")
_EXIT = re.compile(r"(quit|exit|sys\.exit)\(0?\)")


class Magic(NamedTuple):
    name: str
    line: str
    cell: str | None = None


def is_special(statement: str) -> bool:
    """Takes a logical line, masked and stripped."""
    return bool(_ESCAPE.match(statement))


def is_shell_escape(statement: str) -> bool:
    escape = _ESCAPE.match(statement)
    return bool(escape and escape[1] == "!")


def is_bare_load(statement: str) -> bool:
    """Sage's files may say `load a.sage`."""
    return bool(_BARE_LOAD.match(statement))


def opens_cell(statement: str) -> bool:
    """Say whether all that follows this line is a magic's text, and not code."""
    return bool(_CELL.match(statement)) and statement != "%%time"


def read_cell(cell: str) -> Magic:
    first, _, body = cell.partition("\n")
    name, _, arguments = first.strip().lstrip("%").partition(" ")
    return Magic(name, arguments.strip(), body.rstrip("\n") + "\n")


def cell_magic_call(cell: str) -> str:
    """Return the call as IPython writes it, on one line."""
    return f"get_ipython().run_cell_magic{tuple(read_cell(cell))!r}"


def file_names(line: str) -> list[str]:
    """Return the words after `load` or `%run`. Raises ValueError if a quote is left open."""
    return [word.removesuffix(",") for word in shlex.split(line, comments=True)]


def without_ipython(code: str) -> str:
    """Return code that has the same effects under `sage FILE`. What only shows becomes a comment."""
    output: list[str] = []
    for line in lexer.logical_lines(code):
        statement = line.masked.strip()
        margin = line.text[: len(line.masked) - len(line.masked.lstrip())] if statement else ""
        text = line.text[len(margin) :]
        ends_code = not margin and bool(_EXIT.fullmatch(statement))
        if ends_code or opens_cell(statement):
            rest = code.split("\n", line.number - 1)[-1]
            plain = None if ends_code else _plain_magic(read_cell(rest))
            output.append(_comment(rest) if plain is None else plain)
            break
        plain = _plain_statement(text, statement)
        if not margin and (awaited := _TOP_LEVEL_AWAIT.fullmatch(statement)):
            coroutine = text[awaited.start(2) : len(statement)].strip()
            plain = f"import asyncio; {awaited[1] or ''}asyncio.run({coroutine})"
        if plain is None:  # A block can't be left empty.
            plain = ("pass  " if margin and statement[0] != "@" else "") + _comment(text)
        output.append(margin + plain)
    if re.search(r"(?<![\w.])(?<!def )display\(", lexer.mask(code)):
        output.insert(0, "display = globals().get('display', print)")
    return "\n".join(output)


def _comment(text: str) -> str:
    return "\n".join(f"# {line}".rstrip() for line in text.split("\n"))


def _plain_statement(text: str, statement: str) -> str | None:
    if re.match(r"@interact\b", statement):
        return None
    if is_bare_load(statement):
        text, statement = "%" + text, "%" + statement
    if call := _MAGIC_CALL.fullmatch(text.strip()):
        try:
            return _plain_magic(Magic(*ast.literal_eval(call[1])))
        except (ValueError, SyntaxError, TypeError):  # Its arguments are computed.
            return None
    if not is_special(statement):
        return text
    magic = _MAGIC.fullmatch(text)
    if not magic or statement.endswith("?") or is_shell_escape(statement):
        return None
    plain = _plain_magic(Magic(magic[2], magic[3]))
    return plain and magic[1] + plain


def _plain_magic(magic: Magic) -> str | None:
    name, line, cell = magic
    if name in INTERFACES:
        return f"{name}({line!r})" if cell is None else f"print({name}.eval({cell!r}))"
    if cell is not None:
        mode = "a" if line.startswith("-a ") else "w"
        path = line.removeprefix("-a ").strip(" '\"")
        program = "sys.executable" if name.startswith("python") else repr(name)
        if name in ("time", "capture", "prun", "sage"):
            return without_ipython(cell.rstrip("\n"))
        if name in ("bash", "sh", "python", "python3"):
            return f"import subprocess, sys; subprocess.run([{program}, '-c', {cell!r}])"
        if name == "writefile":
            return f"with open({path!r}, {mode!r}) as _file: _file.write({cell!r})"
        return f"{name}({cell!r})" if name in ("cython", "fortran") else None
    if name in ("load", "run", "runfile", "attach"):
        try:
            names = file_names(line)
        except ValueError:  # It failed as a call too.
            return None
        return f"load({', '.join(map(repr, names[:1] if name == 'run' else names))})"
    if name == "cd":
        folder = line.strip(" '\"")
        return f"import os; os.chdir(os.path.expanduser({folder!r}))"
    if name == "env" and (setting := re.fullmatch(r"(\w+)[= ]\s*(.*)", line)):
        return f"import os; os.environ[{setting[1]!r}] = {setting[2]!r}"
    return {"time": line, "prun": line, "reset": "reset()"}.get(name)
