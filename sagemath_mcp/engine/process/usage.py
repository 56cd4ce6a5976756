"""Measure processes and folders from outside."""

import contextlib
import os
import re
import select
import stat
import time
from collections.abc import Callable, Container
from typing import TypeVar

import psutil

from ...system import procfs
from ...system.kernel import LINUX

_T = TypeVar("_T")

_CLOCK_NANOSLEEP = {"x86_64": b"230", "aarch64": b"115"}
_WRITE_AND_SENDTO = {"x86_64": (b"1", b"44"), "aarch64": (b"64", b"206")}
_RESIDENT = re.compile(rb"(?m)^Rss(?:Anon|Shmem):\s*(\d+)")
_PROPORTIONAL = re.compile(rb"(?m)^Pss_(?:Anon|Shmem):\s*(\d+)")


def _ask(pid: int, question: Callable[[psutil.Process], _T], if_gone: _T) -> _T:
    try:
        return question(psutil.Process(pid))
    except (psutil.Error, ValueError, OverflowError):  # A worker may have named any number.
        return if_gone


def parent_of(pid: int) -> int:
    return _ask(pid, psutil.Process.ppid, if_gone=0)


def is_zombie(pid: int) -> bool:
    """It has ended, and holds nothing but its pid."""
    if LINUX:
        fields = procfs.read(f"{pid}/stat").rpartition(b")")[2].split()  # The name may hold spaces.
        return not fields or (fields[0] == b"Z" and fields[17] == b"1")  # With no other thread.
    return _ask(pid, lambda process: process.status() == psutil.STATUS_ZOMBIE, if_gone=True)


def would_feel_a_signal(pid: int) -> bool:
    """Any signal ends C's `sleep`, or a long write, for good. Python's sleep has a set end, and goes on."""
    with contextlib.suppress(OSError, ValueError):  # It is in no system call, or we can't tell.
        number, _, flags, size, *_ = procfs.read(f"{pid}/syscall").split()
        machine = os.uname().machine
        if number in _WRITE_AND_SENDTO.get(machine, ()):
            return int(size, 16) > select.PIPE_BUF
        return number == _CLOCK_NANOSLEEP.get(machine) and flags == b"0x0"
    return False


def is_waiting(pid: int) -> bool:
    return _ask(pid, lambda process: process.status() == psutil.STATUS_SLEEPING, if_gone=False)


def own_cpu_seconds(pid: int) -> float:
    """To the microsecond, on Linux."""
    if not LINUX:
        return _ask(pid, lambda process: float(sum(process.cpu_times()[:2])), if_gone=0.0)
    try:
        return time.clock_gettime(~pid << 3 | 2)  # As clock_getcpuclockid makes it.
    except OSError:  # It has gone.
        return 0.0


def cpu_seconds(pid: int) -> float:
    """Include the children that it has reaped."""
    return _ask(pid, lambda process: float(sum(process.cpu_times()[:4])), if_gone=0.0)


def resident_bytes(pid: int) -> int:
    """Cheap, but what forks share counts in each of them."""
    if LINUX:
        return 1024 * sum(map(int, _RESIDENT.findall(procfs.read(f"{pid}/status"))))
    return _ask(pid, lambda process: process.memory_info().rss, if_gone=0)


def proportional_bytes(pid: int) -> int:
    """What forks share is divided among them. This takes 5 to 25 ms."""
    if LINUX:
        return 1024 * sum(map(int, _PROPORTIONAL.findall(procfs.read(f"{pid}/smaps_rollup"))))
    return _ask(pid, lambda process: process.memory_full_info().uss, if_gone=0)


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
