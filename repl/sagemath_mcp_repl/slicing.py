"""Choose the statements of a session that a function needs, and no others.

From the last definition backwards: a name needs the statement that last set it, and those that
changed it since. A function's body needs its names as they are when it is called.
"""

import ast
import os
import re
import symtable
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sagemath_mcp.syntax import lexer
from sagemath_mcp.syntax.scripts import decode_script

from .entries import statements_of
from .journal import Entry, plain_code
from .shell import CommandError

_LOAD = re.compile(r"""(?:load|attach)\(\s*(['"])([^'"]+\.sage)\1\s*\)""")
_MAX_LOAD_DEPTH = 8
_DECLARING = ("var", "function")
_SETTING_UNSEEN = ("inject_variables", "inject_shorthands", "load", "attach", "cython", "exec")
_LOOKING = re.compile(r"(?:pretty_|p)?print|show|view|display|plot|pp|save\w*|dump|help|timeit")
_CHANGING = re.compile(r"pop\w*|next|setdefault|add_\w+")  # Though they give a value.
_OF_ALL_STATE = "<state>"  # Stands for assumptions and seeds, which any expression may depend on.
_DEFERRING = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)


class Piece(NamedTuple):
    text: str
    gave_value: bool


@dataclass
class Statement:
    text: str
    sets: set[str] = field(default_factory=set)  # For certain, so earlier values don't matter.
    changes: set[str] = field(default_factory=set)
    reads: set[str] = field(default_factory=set)
    reads_later: set[str] = field(default_factory=set)
    changes_later: set[str] = field(default_factory=set)
    declares: set[str] = field(default_factory=set)
    sets_unseen: bool = False  # As `import *` does.
    defines: str = ""  # The function, if this is a def.


def pieces(entries: Sequence[Entry]) -> list[Piece]:
    """Cut entries into statements, with a loaded file's own in place of its `load`."""

    return [
        piece
        for code, result, cwd in entries
        for piece in _cut(code, result.result is not None, cwd, _MAX_LOAD_DEPTH)
    ]


def _cut(code: str, gave_value: bool, cwd: str, depth: int) -> Iterator[Piece]:
    texts = statements_of(plain_code(code))
    for number, text in enumerate(texts, 1):
        loaded = _LOAD.fullmatch(text)
        path = Path(cwd or "/", os.path.expanduser(loaded[2])) if loaded and depth else None
        if path and os.path.isfile(path):
            try:
                yield from _cut(decode_script(path.read_bytes()), False, cwd, depth - 1)
            except (OSError, ValueError) as error:
                raise CommandError(f"{path} can't be read again: {error}.") from None
        else:
            yield Piece(text, gave_value and number == len(texts))


def statements(batch: Sequence[Piece], python: str) -> Iterator[Statement]:
    """`python` is Sage's translation of the pieces, which keeps each on its lines."""
    lines = iter(python.split("\n"))
    for piece in batch:
        source = "\n".join(next(lines, "") for _ in piece.text.split("\n"))
        statement = Statement(piece.text)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # Of escapes in strings, which Sage has reported.
                for node in ast.parse(source).body:
                    _study(node, statement, piece.gave_value)
        except SyntaxError:  # Sage's Python is newer than ours, so go by the words.
            statement.changes = statement.reads = set(re.findall(r"\w+", lexer.mask(source)))
        yield statement


def _study(node: ast.stmt, statement: Statement, gave_value: bool) -> None:
    table = symtable.symtable(ast.unparse(node), "", "exec")
    now = list(_walk_now(node))
    inner = list(_inner_globals(table))
    names_now = {each.id for each in now if isinstance(each, ast.Name)}
    read = {each.get_name() for each in (*table.get_symbols(), *inner) if each.is_referenced()}
    bound = {
        each.get_name() for each in table.get_symbols() if each.is_assigned() or each.is_imported()
    }
    statement.reads |= (
        read if isinstance(node, ast.ClassDef) else read & names_now
    ) - statement.sets
    statement.reads_later |= read - names_now
    statement.changes_later |= {each.get_name() for each in inner if each.is_assigned()}
    statement.changes_later |= read & _changed(list(set(ast.walk(node)) - set(now)), False)
    statement.changes |= _changed(now, gave_value)
    is_dotted = isinstance(node, ast.Import) and any(
        "." in a.name and not a.asname for a in node.names
    )
    is_certain = not hasattr(node, "body") or isinstance(node, _DEFERRING)
    if is_certain and not is_dotted and not isinstance(node, ast.AugAssign | ast.Delete):
        statement.sets |= bound
    else:
        statement.changes |= bound
    if isinstance(node, ast.FunctionDef):
        statement.defines = node.name
    for each in now:
        match each:
            case ast.Call(ast.Name(name), arguments) if name in _DECLARING:
                texts = [str(a.value) for a in arguments if isinstance(a, ast.Constant)]
                if not any(getattr(t, "id", "") == "__tmp__" for t in getattr(node, "targets", ())):
                    statement.sets.update(re.findall(r"\w+", " ".join(texts)))
                else:  # f(y) = ... declares y, but is not worth taking where another statement does.
                    statement.declares.update(re.findall(r"\w+", " ".join(texts)))
            case ast.Call(ast.Name(name) | ast.Attribute(_, name)) if name in _SETTING_UNSEEN:
                statement.sets_unseen = True
            case ast.alias("*"):
                statement.sets_unseen = True


def _walk_now(node: ast.AST) -> Iterator[ast.AST]:
    """Leave out the bodies of functions."""
    yield node
    for name, value in ast.iter_fields(node):
        if not (name == "body" and isinstance(node, _DEFERRING)):
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    yield from _walk_now(child)


def _inner_globals(table: symtable.SymbolTable) -> Iterator[symtable.Symbol]:
    for child in table.get_children():
        yield from (symbol for symbol in child.get_symbols() if symbol.is_global())
        yield from _inner_globals(child)


def _changed(nodes: Sequence[ast.AST], gave_value: bool) -> set[str]:
    """A call whose value is not used, and which showed none, was made for its effect."""
    names = set()
    for node in nodes:
        match node:
            case (
                ast.Attribute(ctx=ast.Store() | ast.Del())
                | ast.Subscript(ctx=ast.Store() | ast.Del())
            ):
                names.add(_root(node))
            case ast.Expr(ast.Call(ast.Name("assume" | "forget"), arguments)):
                names |= set(_symbols(arguments)) or {_OF_ALL_STATE}
            case ast.Expr(ast.Call(ast.Name("set_random_seed"))):
                names.add(_OF_ALL_STATE)
            case ast.Call(ast.Attribute(owner, name)) if _CHANGING.fullmatch(name):
                names.add(_root(owner))
            case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(_, name) as called, arguments)):
                if not gave_value and not _LOOKING.fullmatch(name):
                    is_method = isinstance(called, ast.Attribute)
                    names |= {_root(called)} if is_method else {f"{name}()", *map(_root, arguments)}
    return names - {""}


def _symbols(nodes: Sequence[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Name):
            yield node.id
        yield from _symbols(
            node.args if isinstance(node, ast.Call) else [*ast.iter_child_nodes(node)]
        )


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def tool_file(name: str, session: Sequence[Statement], defined: set[str]) -> tuple[str, set[str]]:
    """Return the file, and the names that the function uses, and doesn't change, when called."""
    last = next((each for each in reversed(session) if name in each.sets), None)
    if last is None:
        raise CommandError(f"No entry here has defined {name}. Enter its def first.")
    if last.defines != name:
        raise CommandError(
            f"{name} was not made by def. Write one that calls it, with annotations."
        )
    chooser = _Chooser(session, defined, name)
    chooser.need(name, len(session), len(session))
    chooser.need(_OF_ALL_STATE, len(session), len(session))
    text = ""
    for each in (session[index] for index in sorted(chooser.chosen)):
        code = re.sub(r"(?m)^@tool\b.*\n", "", each.text) if each.text[0] == "@" else each.text
        code = "@tool\n" * (each is last) + code
        text += f"\n{code}\n\n" if "\n" in code else f"{code}\n"
    varying: set[str] = set()
    used = {key for key, before, _ in chooser.seen if before == len(session)}
    for each in (session[index] for index in chooser.chosen if session[index].sets & used):
        varying |= each.changes_later  # A cache, which is as full as the trials have left it.
    return re.sub(r"\n\n\n(?=@|def |class )", "\n\n", text).strip() + "\n", used - varying


class _Chooser:
    def __init__(self, session: Sequence[Statement], defined: set[str], tool: str) -> None:
        self._session, self._defined, self._tool = session, defined, tool
        self.chosen: set[int] = set()
        self.seen: set[tuple[str, int, int]] = set()

    def need(self, name: str, before: int, called_at: int) -> None:
        """Take what gave `name` its value before one statement, for use at that or a later one."""
        pending = [(name, before, called_at)]
        while pending:
            if (wanted := pending.pop()) not in self.seen:
                self.seen.add(wanted)
                name, before, called_at = wanted
                for index in self._sources(name, before):
                    self.chosen.add(index)
                    each = self._session[index]
                    pending += [(key, index, at) for key in each.reads for at in (index, called_at)]
                    pending += [(key, called_at, called_at) for key in each.reads_later]

    def _sources(self, name: str, before: int) -> list[int]:
        earlier = list(enumerate(self._session[:before]))
        changers = {f"{each.defines}()" for _, each in earlier if name in each.changes_later}
        found: list[int] = []
        for index, each in reversed(earlier):
            is_trial = f"{self._tool}()" in each.changes
            if name in each.sets:
                return [*found, index]
            if each.changes & {name, *changers} and not is_trial:
                found.append(index)
        if name in self._defined:
            declaring = [index for index, each in earlier if name in each.declares]
            return found + (
                declaring[-1:] or [index for index, each in earlier if each.sets_unseen]
            )
        return found
