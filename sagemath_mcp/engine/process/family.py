"""Who is whose child."""

from ...system import procfs


def children_of(pid: int) -> list[int]:
    if procfs.LISTS_CHILDREN:
        return procfs.children(pid) or []
    import psutil  # It scans every process, and is slow to import.

    try:
        return [child.pid for child in psutil.Process(pid).children()]
    except psutil.Error:
        return []


def descendants_of(pid: int, without: set[int]) -> list[int]:
    found, unvisited = [], [pid]
    while unvisited:
        children = [child for child in children_of(unvisited.pop()) if child not in without]
        found += children
        unvisited += children
    return found
