"""Read definitions and their docstrings from Sage's source files. Importing them all takes minutes."""

from __future__ import annotations

import os
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import sage

PROGRAMS = ("tests", "doctest", "ext_data", "cli")  # These packages hold scripts, not library.

_DOCSTRING = r'[ru]?"""((?s:.*?))"""'
_MODULE_DOCSTRING = re.compile(r"(?:[ \t]*(?:#.*)?\n)*" + _DOCSTRING)
_DEFINITION = re.compile(
    r'(?m)^( *)(?:cdef +class|class|def|cpdef(?: +[\w.]+(?= +\w))*) +(\w+) *(\((?:[^"]|"(?!"")){0,1200}?\))?'
    rf"(?: *->[^:\n]*|[^:\n()]*): *(?:#.*)?\n(?:\s*{_DOCSTRING})?"
)
_NOT_FOR_USERS = re.compile(r"\._|[._](tests?|benchmarks?)$")
_ALIAS = re.compile(r"(?m)^(?:    )?([A-Za-z]\w*) = (\w+)$")


@dataclass
class Definition:
    path: tuple[str, ...]  # Its classes and its name; empty for the module itself.
    docstring: str
    aliases: list[str]
    is_class: bool = False
    parameters: str = ""  # For a class, its bases.


def modules() -> Iterator[tuple[str, str]]:
    """Yield the name and the text of each module of the library."""
    for root in dict.fromkeys(sage.__path__):
        for folder, subfolders, filenames in os.walk(root):
            subfolders[:] = sorted(set(subfolders) - {*PROGRAMS, "features", "__pycache__"})
            for filename in sorted(filenames):
                stem, extension = os.path.splitext(os.path.join(folder, filename))
                module = "sage." + os.path.relpath(stem, root).replace(os.sep, ".")
                module = module.removesuffix(".__init__")
                if extension in (".py", ".pyx") and not _NOT_FOR_USERS.search(module):
                    with open(stem + extension, encoding="utf-8", errors="replace") as file:
                        yield module, file.read()


def definitions(text: str) -> list[Definition]:
    """Return the module, and each public class, function and method in it."""
    aliases = defaultdict(list)
    for alias, name in _ALIAS.findall(text):
        aliases[name].append(alias)
    heading = _MODULE_DOCSTRING.match(text)
    public = [Definition(path=(), docstring=heading[1].strip() if heading else "", aliases=[])]
    scopes: list[tuple[int, Definition]] = []  # What encloses this line, with its indent.
    for found in _DEFINITION.finditer(text):
        indent, name = len(found[1]), found[2]
        while scopes and scopes[-1][0] >= indent:
            scopes.pop()
        owners = [owner for _, owner in scopes]
        first_line, _, rest = (found[4] or "").partition("\n")
        is_class = found[0].lstrip().startswith(("class", "cdef"))
        definition = Definition(
            path=(*(owner.path[-1] for owner in owners), name),
            is_class=is_class,
            parameters=" ".join((found[3] or "()").split()),
            docstring=f"{first_line}\n{textwrap.dedent(rest)}".strip(),
            aliases=aliases[name],
        )
        scopes.append((indent, definition))
        if name == "__init__" and owners and not owners[-1].docstring:
            owners[-1].docstring = definition.docstring  # As Sage's own help does.
        if all(owner.is_class for owner in owners) and not name.startswith("_"):
            public.append(definition)
    return public
