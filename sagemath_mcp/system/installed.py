"""Where Sage, its Python and the programs on PATH are. They must work from a hidden folder too."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator

from .hidden import Hidden, lies_in

# What a program in `bin` needs. The folder above may hold more, as ~/.cargo holds a token.
_BESIDE_BIN = ("bin", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg", "texmf-dist")
# The user's own start-up files, packages and fonts for the programs that Sage is made of.
_OF_SAGES_PARTS = (
    ".config/matplotlib .config/fontconfig .fonts .local/share/fonts .gap .gaprc .gprc .maxima "
    ".singularrc .Macaulay2 .polymake .inputrc .terminfo"
)


def of_python() -> list[str]:
    package = os.path.dirname(os.path.dirname(__file__))
    return [sys.prefix, sys.base_prefix, package, *filter(os.path.isabs, sys.path)]


def of_sages_parts(home: str) -> list[str]:
    return [os.path.join(home, name) for name in _OF_SAGES_PARTS.split()]


def of_programs(hidden: Hidden) -> set[str]:
    """Code can put a link in an ordinary folder on PATH, so from there only a `bin` is believed."""
    homes = {os.path.expanduser("~"), hidden.home}
    closed = tuple(os.path.join(home, ".") for home in homes)
    found: set[str] = set()
    visited: set[str] = set()
    unvisited = [os.path.normpath(folder) for folder in os.get_exec_path() if os.path.isabs(folder)]
    while unvisited:
        given = unvisited.pop()
        folder = os.path.realpath(given)
        is_firm = given.startswith(closed) or (given == folder and hidden.has(folder))
        if folder in visited or not (lies_in(given, homes) or hidden.has(folder)):
            continue
        visited.add(folder)
        programs = list(_linked_programs(folder))
        found.update(_installation(folder), [folder, *programs] if is_firm else [])
        for program in programs:
            if _installation(os.path.dirname(program)):
                unvisited.append(os.path.dirname(program))
    return found


def _installation(folder: str) -> list[str]:
    parent, name = os.path.split(folder)
    if name == "shims":  # Of pyenv and its kin, whose folder holds nothing but installations.
        return [parent]
    if name != "bin":
        parent, name = os.path.split(parent)  # TeX Live has a folder for each platform.
    return [os.path.join(parent, part) for part in _BESIDE_BIN] if name == "bin" else []


def _linked_programs(folder: str) -> Iterator[str]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:  # PATH may name anything.
        for entry in entries:
            if entry.is_symlink() and entry.is_file() and os.access(entry.path, os.X_OK):
                yield os.path.realpath(entry.path)
