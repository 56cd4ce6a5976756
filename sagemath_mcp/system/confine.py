"""Strict mode: confine this process, and all that it will start, with Landlock and seccomp."""

from __future__ import annotations

import builtins
import fcntl
import io
import os
import socket
import termios
from collections.abc import Sequence
from typing import Any

from . import installed, landlock, seccomp
from .hidden import lies_in
from .kernel import LINUX

MINIMUM_ABI = 6  # The first that stops signals to other processes.

_SYSTEM_PATHS = (
    "/usr /lib /lib32 /lib64 /bin /sbin /etc /var/cache/fontconfig /var/lib/texmf /dev/urandom "
    "/dev/random /dev/zero /proc/cpuinfo /proc/meminfo /proc/stat /proc/self/maps "
    "/sys/devices/system/cpu"
)

# What a confined worker may ask of the Executor, each by one byte.
TERMINAL, MEMORY_MAP, CHILDREN = b"t", b"m", b"c"

_executor: socket.socket | None = None
_plain_open = open


def is_active() -> bool:
    return _executor is not None


def obstacle() -> str | None:
    """Say why this machine can't give strict mode, if it can't."""
    if not LINUX:
        return "it needs Linux, with Landlock and seccomp"
    if os.uname().machine not in seccomp.ARCHITECTURES:
        return f"it supports x86_64 and aarch64, not {os.uname().machine}"
    abi = landlock.abi()
    if abi < MINIMUM_ABI:
        offered = f"has ABI {abi}" if abi else "has Landlock turned off or missing"
        return f"it needs Landlock ABI {MINIMUM_ABI} (Linux 6.12), and this kernel {offered}"
    return None


class Impossible(Exception):
    """Strict mode can't be given with these folders, or on this machine."""


def apply(
    folder: str, read: Sequence[str], write: Sequence[str], privates: Sequence[str], errands: int
) -> None:
    """In a process that is confined already, this can only take rights away."""
    global _executor
    if reason := obstacle():
        raise Impossible(f"strict mode can't work here: {reason}")
    readable = [*_SYSTEM_PATHS.split(), *dict.fromkeys([*installed.of_python(), *read])]
    writable = ["/dev/null", "/dev/shm", *write]
    for path in readable + writable:
        for private in privates:
            if lies_in(private, [os.path.realpath(path)]):
                raise Impossible(f"strict mode would expose {private}, which lies within {path}")
    handled = landlock.known_rights()
    rules = landlock.Ruleset(handled, network=0b11, scopes=0b11)  # TCP; sockets and signals.
    for path in readable:
        rules.allow(path, landlock.READ)
    for path in writable:
        rules.allow(path, landlock.WRITE)
    rules.allow(folder, landlock.WRITE | landlock.RESOLVE_UNIX)
    landlock.drop_capabilities()
    try:
        rules.enforce()
    except landlock.TooDeep:
        raise Impossible("in strict mode, copies of copies can go only 15 deep") from None
    if _executor:
        _executor.close()
    else:
        seccomp.install(allow_unix_sockets=bool(handled & landlock.RESOLVE_UNIX))
        os.openpty, os.forkpty = _openpty, _forkpty
    _executor = socket.socket(fileno=errands)
    _executor.setblocking(True)


def _ask(errand: bytes) -> tuple[bytes, list[int]]:
    assert _executor is not None
    _executor.send(errand)
    answer, descriptors, _, _ = socket.recv_fds(_executor, 1, 2)
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    return answer, descriptors


def has_children() -> bool:
    """Say whether the caller's code has any, which only /proc can tell."""
    return _ask(CHILDREN)[0] == b"1"


def regain_memory_map() -> None:
    """The rule for /proc/self/maps names one process, and Landlock can't add that of a fork."""
    pid = os.getpid()

    def open(file: Any, *arguments: Any, **keywords: Any) -> Any:
        is_path = isinstance(file, (str, os.PathLike))
        if is_path and os.fspath(file) == "/proc/self/maps" and os.getpid() == pid:
            file = next(iter(_ask(MEMORY_MAP)[1]), file)
        return _plain_open(file, *arguments, **keywords)

    builtins.open = io.open = open


def _openpty() -> tuple[int, int]:
    """Child programs need ptys, but allowing /dev/pts would expose the user's other terminals."""
    descriptors = _ask(TERMINAL)[1]
    if len(descriptors) != 2:
        raise OSError("no pseudo-terminal is available")
    return descriptors[0], descriptors[1]


def _forkpty() -> tuple[int, int]:
    master, terminal = _openpty()
    pid = os.fork()
    if pid == 0:
        os.close(master)
        os.setsid()
        fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
        for number in (0, 1, 2):
            os.dup2(terminal, number)
    os.close(terminal)
    return pid, master if pid else -1
