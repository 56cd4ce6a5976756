"""The system calls that strict mode refuses, because Landlock doesn't cover them."""

from __future__ import annotations

import ctypes
import errno
import functools
import os
import socket
import struct

from .kernel import prctl

# The audit code, and the column of the tables below.
ARCHITECTURES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}

_Numbers = dict[str, tuple[int, int]]  # -1 where an architecture lacks the call.

_REFUSED: _Numbers = {
    "io_uring_setup": (425, 425),  # It opens sockets without the socket call.
    "ptrace": (101, 117),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "perf_event_open": (298, 241),
    "bpf": (321, 280),
    "unshare": (272, 97),
    "setns": (308, 268),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "shmget": (29, 194),
    "shmat": (30, 196),
    "shmctl": (31, 195),
    "semget": (64, 190),
    "semop": (65, 193),
    "semctl": (66, 191),
    "semtimedop": (220, 192),
    "msgget": (68, 186),
    "msgsnd": (69, 189),
    "msgrcv": (70, 188),
    "msgctl": (71, 187),
    "mq_open": (240, 180),
    "mq_unlink": (241, 181),
    "inotify_add_watch": (254, 27),
    "fanotify_mark": (301, 263),
    "ioprio_set": (251, 30),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "fremovexattr": (199, 16),
    "setxattrat": (463, 463),
    "removexattrat": (466, 466),
    "file_setattr": (469, 469),
}
# Failing these would break shutil.copy and Sage's atomic_write, so they succeed and do nothing.
_IGNORED: _Numbers = {
    "chmod": (90, -1),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "chown": (92, -1),
    "fchown": (93, 55),
    "lchown": (94, -1),
    "fchownat": (260, 54),
    "utime": (132, -1),
    "utimes": (235, -1),
    "futimesat": (261, -1),
    "utimensat": (280, 88),
}
# Allowed only with 0, "this process", as the first argument.
_ON_SELF: _Numbers = {
    "prlimit64": (302, 261),
    "sched_setparam": (142, 118),
    "sched_setscheduler": (144, 119),
    "sched_setaffinity": (203, 122),
    "sched_setattr": (314, 274),
}
_SOCKET, _SOCKETPAIR, _SETPRIORITY = (41, 198), (53, 199), (141, 140)
_IOCTL = (16, 29)
# These change a file's attributes through a descriptor that was opened for reading.
_REFUSED_IOCTLS = {
    "FS_IOC_SETFLAGS": 0x40086602,
    "FS_IOC32_SETFLAGS": 0x40046602,
    "FS_IOC_SETVERSION": 0x40087602,
    "FS_IOC32_SETVERSION": 0x40047602,
    "EXT4_IOC_SETVERSION": 0x40086604,
    "FS_IOC_FSSETXATTR": 0x401C5820,
    "FS_IOC_ENABLE_VERITY": 0x40806685,
    "FS_IOC_SET_ENCRYPTION_POLICY": 0x800C6613,
    "BTRFS_IOC_SUBVOL_SETFLAGS": 0x4008941A,
}

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ALLOW, _ERRNO = 0x7FFF0000, 0x00050000
_DENY = _ERRNO | errno.EPERM
_X32_CALLS = 0x40000000
_PR_SET_SECCOMP, _MODE_FILTER = 22, 2

_Instruction = tuple[int, int, int, int]


def install(*, allow_unix_sockets: bool) -> None:
    code = _program(allow_unix_sockets=allow_unix_sockets)
    instructions = ctypes.create_string_buffer(code, len(code))
    header = ctypes.create_string_buffer(
        struct.pack("HP", len(code) // 8, ctypes.addressof(instructions))
    )
    prctl(_PR_SET_SECCOMP, _MODE_FILTER, ctypes.addressof(header))


@functools.cache
def _program(*, allow_unix_sockets: bool) -> bytes:
    audit_code, column = ARCHITECTURES[os.uname().machine]
    deny = [(_RETURN, 0, 0, _DENY)]
    # A datagram socket can send to a named one without connecting.
    unix_stream = _only_with((0, ~0, socket.AF_UNIX), (1, 0xF, socket.SOCK_STREAM))
    cases = [
        *((numbers, deny) for numbers in _REFUSED.values()),
        *((numbers, [(_RETURN, 0, 0, _ERRNO)]) for numbers in _IGNORED.values()),
        *((numbers, _only_with((0, ~0, 0))) for numbers in _ON_SELF.values()),
        (_SETPRIORITY, _only_with((0, ~0, os.PRIO_PROCESS), (1, ~0, 0))),
        (_IOCTL, _only_without(1, *_REFUSED_IOCTLS.values())),
        (_SOCKETPAIR, unix_stream),
        (_SOCKET, unix_stream if allow_unix_sockets else deny),
    ]
    program = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, audit_code), *deny]
    program += [(_LOAD, 0, 0, 0), (_IF_AT_LEAST, 0, 1, _X32_CALLS), *deny]
    for numbers, verdict in cases:
        if numbers[column] >= 0:
            program += [(_IF_EQUAL, 0, len(verdict), numbers[column]), *verdict]
    program.append((_RETURN, 0, 0, _ALLOW))
    return b"".join(struct.pack("HBBI", *instruction) for instruction in program)


def _only_with(*conditions: tuple[int, int, int]) -> list[_Instruction]:
    """Allow a call if each (argument's index, mask, value) matches."""
    program = []
    for index, mask, value in conditions:
        program += [(_LOAD, 0, 0, 16 + 8 * index), (_AND, 0, 0, mask & 0xFFFFFFFF)]
        program += [(_IF_EQUAL, 1, 0, value), (_RETURN, 0, 0, _DENY)]
    return [*program, (_RETURN, 0, 0, _ALLOW)]


def _only_without(index: int, *values: int) -> list[_Instruction]:
    """Allow a call unless that argument has one of the values."""
    program = [(_LOAD, 0, 0, 16 + 8 * index)]
    for value in values:
        program += [(_IF_EQUAL, 0, 1, value), (_RETURN, 0, 0, _DENY)]
    return [*program, (_RETURN, 0, 0, _ALLOW)]
