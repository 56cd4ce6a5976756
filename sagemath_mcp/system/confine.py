"""Strict mode: confine this process, and all that it will start, with Landlock and seccomp."""

from __future__ import annotations

import builtins
import contextlib
import ctypes
import errno
import fcntl
import io
import os
import socket
import stat
import struct
import sys
import termios
from collections.abc import Sequence
from typing import Any

from . import seccomp
from .kernel import LINUX, checked, libc, prctl

MINIMUM_ABI = 6  # The first that stops signals to other processes.
_UNIX_SOCKET_ABI = 9  # The first that stops connections to named Unix sockets.

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PR_SET_NO_NEW_PRIVS = 38

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_CHAR, _MAKE_BLOCK, _TRUNCATE = 1 << 6, 1 << 11, 1 << 14
_IOCTL_DEV, _RESOLVE_UNIX = 1 << 15, 1 << 16
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_WRITE = (_IOCTL_DEV - 1) & ~(_MAKE_CHAR | _MAKE_BLOCK)
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL_DEV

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


def _syscall(number: int, *arguments: Any) -> int:
    converted = [ctypes.c_long(item) if isinstance(item, int) else item for item in arguments]
    status: int = libc.syscall(ctypes.c_long(number), *converted)
    return status


def landlock_abi() -> int:
    return max(_syscall(_CREATE_RULESET, None, 0, 1), 0) if LINUX else 0


def obstacle() -> str | None:
    """Say why this machine can't give strict mode, if it can't."""
    if not LINUX:
        return "it needs Linux, with Landlock and seccomp"
    if os.uname().machine not in seccomp.ARCHITECTURES:
        return f"it supports x86_64 and aarch64, not {os.uname().machine}"
    abi = landlock_abi()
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
    python = [
        sys.prefix,
        sys.base_prefix,
        os.path.dirname(os.path.dirname(__file__)),
        *filter(os.path.isabs, sys.path),
    ]
    readable = [*_SYSTEM_PATHS.split(), *dict.fromkeys([*python, *read])]
    writable = ["/dev/null", "/dev/shm", *write]
    for path in readable + writable:
        for private in privates:
            if (private + os.sep).startswith(os.path.realpath(path).rstrip(os.sep) + os.sep):
                raise Impossible(f"strict mode would expose {private}, which lies within {path}")
    abi = landlock_abi()
    has_unix_rules = abi >= _UNIX_SOCKET_ABI
    handled = (_RESOLVE_UNIX << has_unix_rules) - 1
    # Each worker makes its own ruleset: a rule added to a shared one would reach later workers.
    attributes = struct.pack("QQQ", handled, 0b11, 0b11)  # Files; TCP; sockets and signals.
    ruleset = checked(_syscall(_CREATE_RULESET, attributes, len(attributes), 0), "Landlock")
    for path in readable:
        _allow(ruleset, path, _READ)
    for path in writable:
        _allow(ruleset, path, _WRITE)
    _allow(ruleset, folder, (_WRITE | _RESOLVE_UNIX) & handled)
    prctl(_PR_SET_NO_NEW_PRIVS, 1)
    status = _syscall(_RESTRICT_SELF, ruleset, 0)
    if status < 0 and ctypes.get_errno() == errno.E2BIG:
        raise Impossible("in strict mode, copies of copies can go only 15 deep")
    checked(status, "Landlock")
    os.close(ruleset)
    if _executor:
        _executor.close()
    else:
        checked(libc.capset(struct.pack("Ii", 0x20080522, 0), bytes(24)), "dropping capabilities")
        seccomp.install(allow_unix_sockets=has_unix_rules)
        os.openpty, os.forkpty = _openpty, _forkpty
    _executor = socket.socket(fileno=errands)
    _executor.setblocking(True)


def _allow(ruleset: int, path: str, access: int) -> None:
    # Not every system has each of these paths.
    with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        descriptor = os.open(path, os.O_PATH)
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            access &= _FOR_FILES
        rule = struct.pack("=Qi", access, descriptor)
        checked(_syscall(_ADD_RULE, ruleset, 1, rule, 0), f"Landlock rule for {path}")
        os.close(descriptor)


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
