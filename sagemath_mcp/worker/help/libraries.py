"""The functions of the libraries and programs that come with Sage, and how Sage code calls them."""

from __future__ import annotations

import contextlib
import gzip
import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .inspection import MODULES

_GAP_SECTION = re.compile(
    r"(?s)<ManSection[ >](.*?)<Description>(.*?)(?:<Example|<Log|</Description>)"
)
_GAP_HEADING = re.compile(r"""<(?:Func|Oper|Attr|Prop)\s+Name="(\w+)"\s+Arg=(["'])(.*?)\2""")
# From Maxima 5.50, several forms of a call stand below the heading.
_MAXIMA_SECTION = re.compile(
    r"(?m)^ -- Function: (\w+)(?:\n +\1)? ?(\(.*\))\n(?: -- .*\n| {8,}\1 .*\n)*((?:\n|     .*\n)+)"
)


class Function(NamedTuple):
    library: str
    name: str
    signature: str
    text: str
    call: str


def functions() -> Iterator[Function]:
    """Each once. A library that this Sage lacks, or whose manual it lacks, is left out."""
    seen = set()
    for source in (*map(_of_module, MODULES), _of_pari(), _of_gap(), _of_maxima()):
        with contextlib.suppress(Exception):
            for function in source:
                if function[:2] not in seen:
                    seen.add(function[:2])
                    yield function


def _of_module(library: str) -> Iterator[Function]:
    module = importlib.import_module(library)
    for name in getattr(module, "__all__", None) or dir(module):
        value = vars(module).get(name)
        if callable(value) and not name.startswith("_") and (text := inspect.getdoc(value)):
            call = f"from {library} import {name}"
            if library in ("mpmath", "sympy", "numpy", "math"):  # Their names would hide Sage's.
                call = f"import {library}; {library}.{name}(...)"
            yield Function(library, name, _signature(value), text, call)


def _signature(value: object) -> str:
    try:
        return str(inspect.signature(value))  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return "(...)"


def _of_pari() -> Iterator[Function]:
    from sage.all import pari

    for name in dir(pari):
        text = inspect.getdoc(getattr(type(pari), name, None)) or ""
        if not name.startswith("_") and hasattr(type(pari), name):
            text = re.sub(r"\A(?:Pari\w*\..*\n+)?(?:File: .*\n+)?|:\w+:(?=`)", "", text)
            signature = re.sub(r"^\(self(, /)?(, )?", "(", _signature(getattr(pari, name)))
            yield Function("pari", name, signature, text, f"pari.{name}(...)")


def _of_gap() -> Iterator[Function]:
    """GAP's manual is written in the comments of its declarations."""
    from sage.all import libgap

    folders = [Path(root, "lib") for root in libgap.eval("GAPInfo.RootPaths").sage()]
    folders += [folder.with_name("grp") for folder in folders]
    loaded = "List(RecNames(GAPInfo.PackagesLoaded), name -> GAPInfo.PackagesLoaded.(name)[1])"
    folders += map(Path, libgap.eval(loaded).sage())
    is_bound = libgap.function_factory("IsBoundGlobal")
    for path in (path for folder in folders for path in sorted(folder.rglob("*.gd"))):
        comments = path.read_text(errors="replace").replace("\n##", "\n")
        for headings, description in _GAP_SECTION.findall(comments):
            text = re.sub(r'<Ref \w+="(\w+)"[^>]*>|<[^>]*>', lambda tag: tag[1] or "", description)
            text = re.sub(r"&(\w+);", r"\1", text)
            for name, _, arguments in _GAP_HEADING.findall(headings):
                if is_bound(name):
                    yield Function("libgap", name, f"({arguments})", text, f"libgap.{name}(...)")


def _of_maxima() -> Iterator[Function]:
    from sage.interfaces.maxima_lib import ecl_eval

    folder = Path(str(ecl_eval("*maxima-infodir*")).strip('"'))
    for path in sorted(folder.glob("maxima.info-*")):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for name, arguments, text in _MAXIMA_SECTION.findall(data.decode(errors="replace")):
            package = re.search(r"""load ?\(["']?(\w+)""", text)
            first = f"maxima.load('{package[1]}'); " if package else ""
            signature, text = (re.sub(r"<(\w+)>", r"\1", each) for each in (arguments, text))
            yield Function("maxima", name, signature, text, f"{first}maxima.{name}(...)")
