"""Landlock's system calls. A ruleset only allows: whatever it handles and doesn't allow is denied."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import stat
import struct
from typing import Any

from .kernel import LINUX, checked, libc, prctl

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = 1, 2, 4, 8
MAKE_CHAR, MAKE_BLOCK, REFER, TRUNCATE = 1 << 6, 1 << 11, 1 << 13, 1 << 14
IOCTL_DEV, RESOLVE_UNIX = 1 << 15, 1 << 16
READ = EXECUTE | READ_FILE | READ_DIR
WRITE = (IOCTL_DEV - 1) & ~(MAKE_CHAR | MAKE_BLOCK)

_FOR_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV | RESOLVE_UNIX
_FIRST_ABI_WITH = {REFER: 2, TRUNCATE: 3, IOCTL_DEV: 5, RESOLVE_UNIX: 9}
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITIES_VERSION = 0x20080522


class TooDeep(OSError):
    """A process can be under 16 rulesets at most."""


def _syscall(number: int, *arguments: Any) -> int:
    converted = [ctypes.c_long(item) if isinstance(item, int) else item for item in arguments]
    status: int = libc.syscall(ctypes.c_long(number), *converted)
    return status


def abi() -> int:
    """It is 0 where there is no Landlock."""
    return max(_syscall(_CREATE_RULESET, None, 0, 1), 0) if LINUX else 0


def known_rights() -> int:
    version = abi()
    return (RESOLVE_UNIX << 1) - 1 - sum(r for r, v in _FIRST_ABI_WITH.items() if v > version)


class Ruleset:
    def __init__(self, files: int, network: int = 0, scopes: int = 0) -> None:
        self._handled = files
        attributes = struct.pack("QQQ", files, network, scopes)
        self._descriptor = checked(
            _syscall(_CREATE_RULESET, attributes, len(attributes), 0), "Landlock"
        )

    def allow(self, path: str, access: int, *, follows: bool = True) -> None:
        """The rule is for the file or folder that is there now, under whatever name."""
        try:
            descriptor = os.open(path, os.O_PATH | (0 if follows else os.O_NOFOLLOW))
        except OSError as error:
            if error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
                raise
            return  # It isn't there, or can't be reached.
        try:
            with contextlib.suppress(OSError):  # A mount whose server has gone.
                if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
                    access &= _FOR_FILES
            rule = struct.pack("=Qi", access & self._handled, descriptor)
            status = _syscall(_ADD_RULE, self._descriptor, 1, rule, 0)
            if ctypes.get_errno() != errno.EBADFD:  # Such as a namespace, which no rule covers.
                checked(status, f"Landlock rule for {path}")
        finally:
            os.close(descriptor)

    def enforce(self) -> None:
        """Bind this process for good. The descriptor is closed, or code could add to the rules."""
        status = _syscall(_RESTRICT_SELF, self._descriptor, 0)
        if status < 0 and ctypes.get_errno() == errno.E2BIG:
            raise TooDeep("this process is under 16 Landlock rulesets already")
        checked(status, "Landlock")
        self.close()

    def close(self) -> None:
        os.close(self._descriptor)


def drop_capabilities(but: int = 0) -> None:
    """`but` is a mask of the first 32. No program brings any back, and only then can rules be enforced."""
    prctl(_PR_SET_NO_NEW_PRIVS, 1)
    header, held = struct.pack("Ii", _CAPABILITIES_VERSION, 0), ctypes.create_string_buffer(24)
    checked(libc.capget(header, held), "reading capabilities")
    if any(held.raw):
        kept = (mask & but for mask in struct.unpack_from("III", held))
        checked(libc.capset(header, struct.pack("III12x", *kept)), "dropping capabilities")
