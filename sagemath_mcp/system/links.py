"""Open a path that confined code can change. It may have put a link there since the path was checked."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def opened_folder(folder: Path) -> Iterator[int]:
    """Follow no link, so the path must be a real one."""
    flags = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
    with contextlib.ExitStack() as opened:
        descriptor = os.open(os.sep, flags)
        opened.callback(os.close, descriptor)
        for name in folder.parts[1:]:
            descriptor = os.open(name, flags, dir_fd=descriptor)
            opened.callback(os.close, descriptor)
        yield descriptor


def open_in(folder: int, name: str, flags: int) -> int:
    """Follow no link, and don't wait for a pipe."""
    return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o666, dir_fd=folder)


def opener(path: str | os.PathLike[str], flags: int) -> int:
    """For `open`."""
    with opened_folder(Path(path).parent) as folder:
        return open_in(folder, Path(path).name, flags)


def read_file(path: str | os.PathLike[str]) -> bytes:
    """Refuse a link in the last place. One further up can lead only to a file of the same name."""
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return file.read() or b""
