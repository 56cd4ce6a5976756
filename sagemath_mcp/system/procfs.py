"""What /proc tells of a process."""

from __future__ import annotations

import os

LISTS_CHILDREN = os.path.exists(f"/proc/self/task/{os.getpid()}/children")
_OUT_OF_REACH = (FileNotFoundError, ProcessLookupError, PermissionError)


def read(name: str) -> bytes:
    """Return a file of /proc, or nothing if its process has gone."""
    try:
        with open(f"/proc/{name}", "rb", buffering=0) as file:
            return file.readall()
    except _OUT_OF_REACH:
        return b""


def children(pid: int) -> list[int] | None:
    """Return None where the system doesn't list them, or the process has gone."""
    if not LISTS_CHILDREN:
        return None
    try:
        threads = os.listdir(f"/proc/{pid}/task")
    except _OUT_OF_REACH:
        return None
    return [
        int(child) for thread in threads for child in read(f"{pid}/task/{thread}/children").split()
    ]
