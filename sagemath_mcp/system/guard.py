"""The guard: Landlock rules that allow everything but what is hidden.

There is a rule for each ordinary entry of the home folder and of the folders above it, which takes
milliseconds. So the template makes the rules once, and its forks inherit them. A worker enforces them
only when its first request comes, and first makes them anew if one of those folders has changed. A
copy of a session just stays under the session's rules.
"""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterable, Sequence

from . import installed, landlock
from .hidden import Hidden, folders_above, lies_in

# Listing can't be denied below a folder that may be listed. Devices work as their permissions say.
_UNHANDLED = landlock.READ_DIR | landlock.IOCTL_DEV
_ALL = landlock.WRITE | landlock.RESOLVE_UNIX
# Root keeps its way with ordinary files, users and ports: CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL,
# SETGID, SETUID, NET_BIND_SERVICE and NET_RAW. Some of the others would open any process to it.
_HARMLESS_CAPABILITIES = sum(1 << number for number in (0, 1, 3, 4, 5, 6, 7, 10, 13))
# Every program's data is in these, even if Sage or a program was installed with the prefix ~/.local.
_OF_EVERY_PROGRAM = (".cache", ".config", ".local/share", ".local/state")
_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000  # Of the clocks that file systems use.

current: Hidden | None = None  # In a guarded worker.


class Guard:
    def __init__(
        self,
        ours: str,
        readable: Sequence[str],
        writable: Sequence[str],
        *,
        shown: Sequence[str],
        sage: Sequence[str],
        caches: Sequence[str],
    ) -> None:
        """The user listed `readable` and `writable`. The rest open only what is theirs alone."""
        self._hidden = hidden = Hidden(ours, readable, writable)
        needed = [*sage, *installed.of_python(), *installed.of_sages_parts(hidden.home)]
        # Code may write to the caches, and so could put a link there.
        needed = [p for p in needed if not lies_in(p, caches)] + [*installed.of_programs(hidden)]
        self._needed = {os.path.realpath(path): landlock.READ for path in [*needed, *shown]}
        self._needed.update({os.path.realpath(path): _ALL for path in caches})
        self._replaceable = [*readable, *writable, *shown, *caches]
        self._rules: landlock.Ruleset | None = None
        self._changes: dict[str, tuple[int, int]] = {}
        self._inodes: list[int] = []

    def refresh(self) -> None:
        global current
        if not self._is_fresh():
            if self._rules:
                self._rules.close()
                self._rules = None
            self._rules = self._make_rules()
        current = self._hidden

    def prepare_fork(self) -> None:
        """Do ahead all that can't go stale, and take the page faults of the rest."""
        landlock.drop_capabilities(but=_HARMLESS_CAPABILITIES)
        self._is_fresh()

    def enforce(self) -> None:
        self.refresh()
        assert self._rules is not None
        self._rules.enforce()

    def _is_fresh(self) -> bool:
        return (
            self._rules is not None
            and all(_last_change(path) == change for path, change in self._changes.items())
            and [_last_change(path)[0] for path in self._replaceable] == self._inodes
        )

    def _make_rules(self) -> landlock.Ruleset:
        former = self._hidden
        hidden = self._hidden = Hidden(former.ours, former.readable, former.writable)
        self._changes = {hidden.home: _settled_change(hidden.home)}  # Before it is read.
        for folder in hidden.divided - {hidden.home}:
            if not hidden.has(folder):
                self._changes[folder] = _settled_change(folder)
        self._inodes = [_last_change(path)[0] for path in self._replaceable]
        rules = landlock.Ruleset(landlock.known_rights() & ~_UNHANDLED)
        try:
            for path, access in self._grants(hidden):
                rules.allow(path, access, follows=False)
        except BaseException:
            rules.close()
            raise
        return rules

    def _grants(self, hidden: Hidden) -> Iterable[tuple[str, int]]:
        shared = [os.path.realpath(os.path.join(hidden.home, name)) for name in _OF_EVERY_PROGRAM]
        shut = {*hidden.elsewhere, *shared, *(entry.path for entry in hidden.entries)}
        divided = hidden.divided.union(*map(folders_above, filter(hidden.has, shared)))
        # A rule is for the file, so one for a hard link would open its hidden name too.
        twins = {_identity(entry.path) for entry in hidden.entries if entry.is_file()}
        unvisited = [(os.sep, _ALL)] + [
            (path, access)
            for path, access in self._needed.items()
            if hidden.has(path) and path != hidden.ours and path not in shared
        ]
        while unvisited:
            path, access = unvisited.pop()
            if path not in divided:
                yield path, access
                continue
            # One that can be entered but not listed, as /home may be, still leads on.
            below = {other for other in divided if os.path.dirname(other) == path} - {path}
            with contextlib.suppress(OSError), os.scandir(path) as entries:  # As above.
                below.update(entry.path for entry in entries if _is_ordinary(entry, twins))
            is_home = path == hidden.home  # A dotted entry may have come since it was read.
            unvisited += [(p, access) for p in below - shut if not (is_home and hidden.has(p))]
        yield from ((path, landlock.READ) for path in hidden.readable)
        yield from ((path, _ALL) for path in hidden.writable)


def _is_ordinary(entry: os.DirEntry[str], twins: set[tuple[int, int]]) -> bool:
    """A link needs no rule: what counts is where it leads."""
    if entry.is_symlink():
        return False
    return entry.is_dir() or _identity(entry.path) not in twins


def _identity(path: str) -> tuple[int, int]:
    with contextlib.suppress(OSError):  # It has gone.
        status = os.stat(path)
        return status.st_dev, status.st_ino
    return 0, 0


def _last_change(path: str) -> tuple[int, int]:
    try:
        status = os.stat(path)
    except OSError:
        return 0, 0
    return status.st_ino, status.st_ctime_ns


def _settled_change(folder: str) -> tuple[int, int]:
    """Another change within the same tick would not show, so rules made that soon are never fresh."""
    inode, changed = _last_change(folder)
    tick = _TICK_NS if changed % 10**9 else _COARSE_TICK_NS
    return (inode, changed) if abs(time.time_ns() - changed) > tick else (-1, -1)
