"""Files that user code left open. Workers end by SIGKILL, so nothing else would write them out."""

from __future__ import annotations

import contextlib
import fcntl
import gc
import io
import os
import stat
import sys
from collections.abc import Iterator
from typing import Any

from ..system.kernel import flush_c_streams

# These write an index or a trailer when closed, into a file that must still be open.
_ARCHIVES = (("shelve", "Shelf"), ("zipfile", "ZipFile"), ("tarfile", "TarFile"))


def descriptors() -> Iterator[tuple[int, os.stat_result]]:
    """Yield the open descriptors other than the standard three."""
    try:
        numbers = [int(name) for name in os.listdir("/dev/fd")]
    except OSError:  # Strict mode hides /proc.
        numbers = list(range(256))
    for number in numbers:
        if number > 2:
            with contextlib.suppress(OSError):  # It isn't open.
                yield number, os.fstat(number)


def is_writable(number: int) -> bool:
    return fcntl.fcntl(number, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY


def instances(*classes: type) -> list[Any]:
    """Search all objects, which is slow in a session that holds many."""
    objects = gc.get_objects()
    kinds = {kind for kind in set(map(type, objects)) if issubclass(kind, classes)}
    return [item for item in objects if type(item) in kinds]


def flush_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):  # The code may have closed or replaced it.
            stream.flush()


def write_out(*, close: bool) -> list[str]:
    """Flush or close every file that is open for writing; return a note for each failure."""
    flush_c_streams()
    if not any(stat.S_ISREG(status.st_mode) and is_writable(n) for n, status in descriptors()):
        return []
    failures = []
    for file in _file_objects():
        try:
            if getattr(file, "closed", False) or (isinstance(file, io.IOBase) and _is_kept(file)):
                continue
            if close:
                file.close()
            elif hasattr(file, "flush"):
                file.flush()
        except OSError as error:
            failures.append(f"The open file {getattr(file, 'name', '')!r} is incomplete: {error}")
        except Exception:  # A detached or half-built wrapper holds no data.
            continue
    return failures


def _is_kept(file: io.IOBase) -> bool:
    if not file.writable():
        return True
    try:
        return file.fileno() <= 2
    except OSError:  # A member of an archive has no descriptor, but must be closed before it.
        return isinstance(file, (io.BytesIO, io.StringIO))


def _file_objects() -> list[Any]:
    """Return the file objects, each wrapper before the file that it writes to."""
    archives = tuple(getattr(sys.modules[m], name) for m, name in _ARCHIVES if m in sys.modules)
    files = {id(item): item for item in instances(io.IOBase, *archives)}
    ordered: dict[int, Any] = {}

    def place_after_inner_files(file: Any, path: frozenset[int]) -> None:
        if id(file) in ordered or id(file) in path:
            return
        for inner in (*gc.get_referents(file), *getattr(file, "__dict__", {}).values()):
            if id(inner) in files:
                place_after_inner_files(inner, path | {id(file)})
        ordered[id(file)] = file

    for file in files.values():
        place_after_inner_files(file, frozenset())
    return list(ordered.values())[::-1]


def silence(*numbers: int) -> None:
    """Point descriptors at /dev/null, which keeps their numbers taken."""
    null = os.open(os.devnull, os.O_RDWR)
    for number in numbers:
        os.dup2(null, number, inheritable=number <= 2)
    os.close(null)


def release_child_pipes(but: int) -> None:
    """Let go of pipes and terminals, or a child program would never see its input end."""
    pipes = [n for n, status in descriptors() if stat.S_ISFIFO(status.st_mode) or os.isatty(n)]
    silence(*set(pipes) - {but})
