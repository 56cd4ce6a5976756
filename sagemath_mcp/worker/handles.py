"""What a checkpoint does about the files, locks, databases and sockets that it inherits.

A fork shares its parent's descriptors: their positions, their locks and their ports. So a checkpoint
first gets descriptors of its own. When it takes over, the files may have moved on without it. Writing
from its old picture of them would damage them, so such a handle is closed, and the caller is told.
"""

from __future__ import annotations

import contextlib
import dataclasses
import fcntl
import io
import os
import re
import socket
import stat
import struct
import sys
import tempfile
from collections.abc import Iterator

from ..system.kernel import LINUX
from . import files

_MAX_NAMED = 8
_KEPT_FLAGS = os.O_ACCMODE | os.O_APPEND | os.O_SYNC
# struct flock, and the place of its l_type.
_LOCK, _LOCK_TYPE = (struct.Struct("hhqqi4x"), 0) if LINUX else (struct.Struct("qqihh"), 3)


@dataclasses.dataclass
class _File:
    number: int
    path: str
    status: os.stat_result
    position: int
    has_lock: bool = False
    is_mid_write: bool = False  # As a database is in a transaction, and always in WAL mode.

    @property
    def owner(self) -> str:
        """A database's journal and log go with it."""
        return re.sub(r"-(journal|wal|shm)$", "", self.path)

    def has_changed(self) -> bool:
        now, then = os.fstat(self.number), self.status
        return (now.st_size, now.st_mtime_ns) != (then.st_size, then.st_mtime_ns)

    def is_unsafe(self, *, is_shared: bool) -> bool:
        """Even appending is unsafe, since a compressor's state may be older than its file."""
        is_written = files.is_writable(self.number) and (is_shared or self.has_changed())
        return is_written or self.is_mid_write


class Handles:
    """Made in the new checkpoint, while its worker waits."""

    def __init__(self) -> None:
        self._files: list[_File] = []
        self._addresses: list[str] = []
        for number, status in list(files.descriptors()):
            with contextlib.suppress(OSError):  # What can't be examined stays shared.
                if stat.S_ISREG(status.st_mode):
                    self._files.append(_make_own(number, status))
                elif stat.S_ISSOCK(status.st_mode) and (address := _address(number)):
                    _disable(number)
                    self._addresses.append(address)

    def revive(self, *, is_shared: bool) -> list[str]:
        """Return notes on what was closed. With `is_shared`, the worker lives on beside this copy."""
        unsafe = {file.owner for file in self._files if file.is_unsafe(is_shared=is_shared)}
        closed = [file for file in self._files if file.owner in unsafe]
        kept = [file for file in self._files if file not in closed]
        for file in kept:
            os.lseek(file.number, file.position, os.SEEK_SET)
        if closed:
            _close(closed)
        why = "the other session still has them" if is_shared else "they may have changed since"
        notes = {
            f"These files were closed, as {why}: {{}}. Open them again. A database's transaction "
            "that was not committed is gone.": sorted(unsafe),
            "These files are open, but no longer locked: {}.": [f.path for f in kept if f.has_lock],
            "These sockets were closed: {}.": self._addresses,
        }
        return [
            note.format(", ".join(map(repr, list(dict.fromkeys(names))[:_MAX_NAMED])))
            for note, names in notes.items()
            if names
        ]


def _make_own(number: int, status: os.stat_result) -> _File:
    if sys.platform == "darwin":
        link = path = os.fsdecode(fcntl.fcntl(number, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    else:
        path = os.readlink(link := f"/proc/self/fd/{number}")
    file = _File(number, path, status, os.lseek(number, 0, os.SEEK_CUR))
    # Record locks aren't inherited, so the worker's own show as another's.
    with contextlib.suppress(OSError):  # Its file system has no locks.
        file.has_lock = _is_locked_against(number, fcntl.F_WRLCK)
        file.is_mid_write = path.endswith("-wal") or _is_locked_against(number, fcntl.F_RDLCK)
    with contextlib.suppress(OSError):  # It can't be opened again, and so stays shared.
        own = os.open(link, fcntl.fcntl(number, fcntl.F_GETFL) & _KEPT_FLAGS)
        os.dup2(own, number, inheritable=os.get_inheritable(number))
        os.close(own)
        os.lseek(number, file.position, os.SEEK_SET)
        try:
            fcntl.flock(number, fcntl.LOCK_EX | fcntl.LOCK_NB)
            fcntl.flock(number, fcntl.LOCK_UN)
        except BlockingIOError:
            file.has_lock = True
    return file


def _is_locked_against(number: int, kind: int) -> bool:
    whole_file = _LOCK.pack(*(kind if field == _LOCK_TYPE else 0 for field in range(5)))
    found: int = _LOCK.unpack(fcntl.fcntl(number, fcntl.F_GETLK, whole_file))[_LOCK_TYPE]
    return found != fcntl.F_UNLCK


def _address(number: int) -> str:
    """Return nothing for one of a pair, which holds no port and no outside peer."""
    with socket.socket(fileno=os.dup(number)) as copy:
        address = copy.getsockname()
        with contextlib.suppress(OSError):  # It isn't connected.
            address = copy.getpeername() or address
    if isinstance(address, tuple):
        return f"{address[0]}:{address[1]}" if address[1] else ""
    return os.fsdecode(address)


def _disable(number: int) -> None:
    """Keep the number taken, by something that can't be read, written or locked."""
    placeholder = os.open(os.devnull, getattr(os, "O_PATH", os.O_RDONLY))
    os.dup2(placeholder, number, inheritable=False)
    os.close(placeholder)


def _close(closed: list[_File]) -> None:
    numbers, paths = {file.number for file in closed}, {file.path for file in closed}
    connections = []
    if sqlite := sys.modules.get("sqlite3"):
        for connection in files.instances(sqlite.Connection):
            with contextlib.suppress(sqlite.Error):  # It is closed, or another thread's.
                cursor = sqlite.Cursor(connection)  # Without the connection's row_factory.
                rows = cursor.execute("PRAGMA database_list").fetchall()
                if any(os.path.realpath(os.fsdecode(row[2])) in paths for row in rows):
                    connections.append(connection)
    for number in numbers:
        _disable(number)
    with contextlib.ExitStack() as journals:
        for path in paths:
            journals.enter_context(_preserved(path + "-journal"))
        for connection in connections:
            connection.close()
    for file in files.instances(io.FileIO):
        with contextlib.suppress(OSError, ValueError):  # It is closed already.
            if file.fileno() in numbers:
                file.close()


@contextlib.contextmanager
def _preserved(journal: str) -> Iterator[None]:
    """Closing a connection deletes its journal, which the next one needs to repair the database."""
    if not os.path.exists(journal):
        yield
        return
    spare = tempfile.mktemp(dir=os.path.dirname(journal))
    try:
        os.link(journal, spare)
    except OSError:  # Its file system has no hard links.
        os.rename(journal, spare)
    try:
        yield
    finally:
        if os.path.exists(journal):
            os.unlink(spare)
        else:
            os.rename(spare, journal)
