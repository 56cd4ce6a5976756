"""What the standard library doesn't offer of the C library and the Linux kernel."""

from __future__ import annotations

import ctypes
import os
import sys

LINUX = sys.platform == "linux"
libc = ctypes.CDLL(None, use_errno=True)

_PR_SET_CHILD_SUBREAPER = 36
_MADV_COLLAPSE = 25
_HUGE_PAGE = 2 << 20


def checked(status: int, what: str) -> int:
    if status < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{what}: {os.strerror(number)}")
    return status


def prctl(option: int, *arguments: int) -> int:
    padded = (*arguments, 0, 0, 0, 0)[:4]
    return checked(libc.prctl(option, *map(ctypes.c_ulong, padded)), "prctl")


def adopt_orphans(*, adopts: bool = True) -> None:
    """Keep every descendant in this process's tree, even one that detaches itself."""
    if LINUX:
        prctl(_PR_SET_CHILD_SUBREAPER, adopts)


def flush_c_streams() -> None:
    libc.fflush(None)


def use_huge_pages() -> None:
    """Back well-filled anonymous memory with huge pages, which halves the cost of a fork."""
    if not LINUX:
        return
    pages = _HUGE_PAGE // os.sysconf("SC_PAGE_SIZE")
    residence = ctypes.create_string_buffer(max(pages, 1))
    size = ctypes.c_size_t(_HUGE_PAGE)
    for start, end in _anonymous_ranges():
        for address in range(
            -(-start // _HUGE_PAGE) * _HUGE_PAGE, end - _HUGE_PAGE + 1, _HUGE_PAGE
        ):
            pointer = ctypes.c_void_p(address)
            if libc.mincore(pointer, size, residence) == 0 and residence.raw.count(1) > pages * 0.6:
                libc.madvise(pointer, size, _MADV_COLLAPSE)


def _anonymous_ranges() -> list[tuple[int, int]]:
    ranges = []
    with open("/proc/self/maps") as maps:
        for line in maps:
            span, permissions, _, _, inode, *name = line.split()
            if permissions[:2] + permissions[3] == "rwp" and inode == "0" and name != ["[stack]"]:
                start, end = span.split("-")
                ranges.append((int(start, 16), int(end, 16)))
    return ranges
