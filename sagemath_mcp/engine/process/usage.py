"""Measure processes and folders from outside."""

import contextlib
import os
import re
import stat
from collections.abc import Container

from ...system.kernel import LINUX
from .family import read_proc

_RESIDENT = re.compile(rb"(?m)^Rss(?:Anon|Shmem):\s*(\d+)")
_PROPORTIONAL = re.compile(rb"(?m)^Pss_(?:Anon|Shmem):\s*(\d+)")


def _stat_fields(pid: int) -> list[bytes]:
    """Return the fields of /proc/PID/stat from the state on; the name before it may hold spaces."""
    return read_proc(f"{pid}/stat").rpartition(b")")[2].split()


def parent_of(pid: int) -> int | None:
    if LINUX:
        fields = _stat_fields(pid)
        return int(fields[1]) if fields else None
    import psutil

    with contextlib.suppress(psutil.Error, ValueError, OverflowError):  # There is none such.
        return psutil.Process(pid).ppid()
    return None


def is_zombie(pid: int) -> bool:
    """It has ended, and holds nothing but its pid."""
    if LINUX:
        fields = _stat_fields(pid)
        return not fields or (fields[0] == b"Z" and fields[17] == b"1")  # With no other thread.
    import psutil

    with contextlib.suppress(psutil.Error):  # It has gone.
        return bool(psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    return True


def cpu_seconds(pid: int) -> float:
    """Include the children that it has reaped."""
    if LINUX:
        return sum(map(int, _stat_fields(pid)[11:15])) / os.sysconf("SC_CLK_TCK")
    import psutil

    with contextlib.suppress(psutil.Error):  # It has gone.
        return float(sum(psutil.Process(pid).cpu_times()[:4]))
    return 0


def resident_bytes(pid: int) -> int:
    """Cheap, but what forks share counts in each of them."""
    if LINUX:
        return 1024 * sum(map(int, _RESIDENT.findall(read_proc(f"{pid}/status"))))
    import psutil

    with contextlib.suppress(psutil.Error):  # It has gone.
        return int(psutil.Process(pid).memory_info().rss)
    return 0


def proportional_bytes(pid: int) -> int:
    """What forks share is divided among them. This takes 5 to 25 ms."""
    if LINUX:
        return 1024 * sum(map(int, _PROPORTIONAL.findall(read_proc(f"{pid}/smaps_rollup"))))
    import psutil

    with contextlib.suppress(psutil.Error):  # It has gone.
        return int(psutil.Process(pid).memory_full_info().uss)
    return 0


def offer_to_oom_killer(pid: int, score: int) -> None:
    """Under memory pressure, Linux kills the process with the highest score first."""
    # Other systems have no such file.
    with contextlib.suppress(OSError), open(f"/proc/{pid}/oom_score_adj", "w") as file:
        file.write(str(score))


def disk_bytes(folder: str, pids: list[int], without: Container[str] = ()) -> int:
    """Count a folder's files, and those that the processes deleted from it but hold open.

    Whatever can't be read has been removed meanwhile.
    """
    blocks: dict[int, int] = {}
    unvisited = [folder]
    while unvisited:
        with contextlib.suppress(OSError), os.scandir(unvisited.pop()) as entries:  # Just deleted.
            for entry in entries:
                with contextlib.suppress(OSError):  # Likewise.
                    status = entry.stat(follow_symlinks=False)
                    blocks[status.st_ino] = max(status.st_blocks, 8)  # Empty files use room too.
                    if stat.S_ISDIR(status.st_mode) and entry.path not in without:
                        unvisited.append(entry.path)
    for pid in pids:
        # It has ended.
        with contextlib.suppress(OSError), os.scandir(f"/proc/{pid}/fd") as entries:
            for entry in entries:
                with contextlib.suppress(OSError):  # Just closed.
                    if os.readlink(entry.path).startswith(folder + os.sep):
                        status = os.stat(entry.path)
                        blocks[status.st_ino] = status.st_blocks
    return 512 * sum(blocks.values())
