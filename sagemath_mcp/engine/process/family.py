"""Who is whose child."""

import os

_HAS_CHILD_LISTS = os.path.exists(f"/proc/{os.getpid()}/task/{os.getpid()}/children")


def children_of(pid: int) -> list[int]:
    if not _HAS_CHILD_LISTS:
        import psutil  # It scans every process, and is slow to import.

        try:
            return [child.pid for child in psutil.Process(pid).children()]
        except psutil.Error:
            return []
    children: list[int] = []
    try:
        threads = os.listdir(f"/proc/{pid}/task")
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return []
    for thread in threads:
        children += map(int, read_proc(f"{pid}/task/{thread}/children").split())
    return children


def read_proc(name: str) -> bytes:
    """Return a file of /proc, or nothing if its process has gone."""
    try:
        with open(f"/proc/{name}", "rb", buffering=0) as file:
            return file.readall()
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return b""


def descendants_of(pid: int, without: set[int]) -> list[int]:
    found, unvisited = [], [pid]
    while unvisited:
        children = [child for child in children_of(unvisited.pop()) if child not in without]
        found += children
        unvisited += children
    return found
