"""What the guard hides. A worker makes its rules from this, and the Executor asks it about paths."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence

_QUOTED_PATH = re.compile(r"""'([^'\n]+)'|"([^"\n]+)"|((?<![\w.])[~/.][^\s:'",)]+)""")
_OF_A_PROCESS = re.compile(r"/proc/\d+/")
_MAX_NAMED_PATHS = 20


def lies_in(path: str, folders: Iterable[str]) -> bool:
    return any((path + os.sep).startswith(folder.rstrip(os.sep) + os.sep) for folder in folders)


def folders_above(path: str) -> Iterator[str]:
    while path != (parent := os.path.dirname(path)):
        yield (path := parent)


class Hidden:
    """The dotted entries of the user's home, what those that are links lead to, and our own home.

    Every path here is real. `readable` and `writable` are open nevertheless.
    """

    def __init__(self, ours: str, readable: Sequence[str], writable: Sequence[str]) -> None:
        self.home, self.ours = os.path.realpath(os.path.expanduser("~")), os.path.realpath(ours)
        self.readable, self.writable = readable, writable
        self._dotted = os.path.join(self.home, ".")

    @functools.cached_property
    def entries(self) -> list[os.DirEntry[str]]:
        with contextlib.suppress(OSError), os.scandir(self.home) as found:  # There is no home.
            return [entry for entry in found if entry.name.startswith(".")]
        return []

    @functools.cached_property
    def elsewhere(self) -> list[str]:
        """People keep ~/.ssh in ~/dotfiles, and ~/.cache on another disk."""
        targets = (os.path.realpath(entry.path) for entry in self.entries if entry.is_symlink())
        private = (path for path in targets if _is_private(path) and not lies_in(self.home, [path]))
        return [self.ours, *private]

    @functools.cached_property
    def divided(self) -> set[str]:
        """Landlock can't take a part out of a folder, so these get a rule for each other entry."""
        above = {folder for path in self.elsewhere for folder in folders_above(path)}
        return {self.home, *folders_above(self.home), *above}

    def has(self, path: str) -> bool:
        return path.startswith(self._dotted) or lies_in(path, self.elsewhere)

    def forbids(self, path: str, *, to_write: bool) -> bool:
        opened = [*self.writable, *(() if to_write else self.readable)]
        return not lies_in(path, opened) and self.has(path)

    def takes_new_entries(self, folder: str) -> bool:
        is_whole = folder not in self.divided and not self.has(folder)
        return is_whole or lies_in(folder, self.writable)

    def explain(self, text: str, cwd: str) -> str | None:
        """If the text of a denial names a path that the guard has closed, say how to open it."""
        for found in _QUOTED_PATH.findall(text)[:_MAX_NAMED_PATHS]:
            with contextlib.suppress(ValueError):  # It has a NUL.
                path = os.path.join(cwd, os.path.expanduser("".join(found)))
                if os.path.isabs(path) and (reason := self._reason(path)):
                    return reason
        return None

    def _reason(self, given: str) -> str | None:
        if _OF_A_PROCESS.match(given):
            return (
                "The guard (SAGEMATH_MCP_SANDBOX=guarded) keeps code out of other processes. "
                "SAGEMATH_MCP_PASS_ENVIRONMENT passes a variable on, and SAGEMATH_MCP_SANDBOX=off "
                "lifts the guard."
            )
        path = os.path.realpath(given)
        if self.forbids(path, to_write=True):
            return advice(path)
        if os.path.exists(path) and not os.access(path, os.R_OK | os.W_OK):
            return None
        for entry in (path, *folders_above(path)):
            folder = os.path.dirname(entry)
            is_theirs = os.access(folder, os.W_OK)  # Otherwise the guard is not to blame.
            if folder in self.divided and not self.takes_new_entries(folder):
                if entry == path and is_theirs:
                    return _about_new_entries(folder)
                return _about_new_entries(folder) if _is_newer_than_rules(entry) else None
        return None


def advice(path: str) -> str:
    return (
        f"The guard (SAGEMATH_MCP_SANDBOX=guarded) keeps code from {path[:300]}, as from all the "
        "hidden files of the user's home. The user can list it in SAGEMATH_MCP_SANDBOX_READ or "
        "SAGEMATH_MCP_SANDBOX_WRITE, or set SAGEMATH_MCP_SANDBOX=off."
    )


def _about_new_entries(folder: str) -> str:
    return (
        f"Under the guard (SAGEMATH_MCP_SANDBOX=guarded), nothing can be made, renamed or removed "
        f"directly in {folder[:300]}, as hidden files lie below it: use a folder within it. What "
        "the user adds there reaches new calls and sessions, but no older session. "
        "SAGEMATH_MCP_SANDBOX_WRITE opens a folder, and SAGEMATH_MCP_SANDBOX=off lifts the guard."
    )


def _is_newer_than_rules(entry: str) -> bool:
    """Its permissions let us make a nameless file in it, so if that fails, it has no rule."""
    if os.access(entry, os.W_OK):
        try:
            os.close(os.open(entry, os.O_TMPFILE | os.O_WRONLY, 0o600))
        except OSError as error:
            return isinstance(error, PermissionError)
    return False


def _is_private(path: str) -> bool:
    """Not so /dev/null, the system's files, or Nix's store, which all may read and none may write."""
    try:
        status = os.stat(path)
    except OSError:  # Code must not be the one to make it.
        return os.access(os.path.dirname(path), os.W_OK)
    is_public = status.st_mode & 0o226 == 0o004
    is_stored = stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)
    return is_stored and not is_public and status.st_uid == os.getuid()
