"""Where the activity sockets are, and how to reach one whose path is too long to bind."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

VERSION = 1  # Of the messages. They are private, and a watcher ignores any other version.

_MAX_PATH_BYTES = 100


def socket_folder(home: Path) -> Path:
    return home / "sockets"


@contextlib.contextmanager
def reachable(path: Path) -> Iterator[str]:
    if len(os.fsencode(path)) <= _MAX_PATH_BYTES:
        yield str(path)
    elif os.path.isdir("/proc/self/fd"):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            yield f"/proc/self/fd/{folder}/{path.name}"
        finally:
            os.close(folder)
    else:
        with tempfile.TemporaryDirectory(dir="/tmp") as short:
            os.symlink(path.parent, f"{short}/s")
            yield f"{short}/s/{path.name}"
