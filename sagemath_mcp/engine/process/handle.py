"""A hold on one process, which never reaches another that was given the same pid."""

import asyncio
import contextlib
import ctypes
import errno
import os
import select
import signal
from collections.abc import Callable
from typing import Protocol

import psutil

from ...system.kernel import LINUX, checked, libc

# Conda's Python lacks os.pidfd_open and signal.pidfd_send_signal.
_PIDFD_SEND_SIGNAL, _PIDFD_OPEN = ctypes.c_long(424), ctypes.c_long(434)


class Handle(Protocol):
    def kill(self) -> None:
        """Kill the process and its group."""

    def signal(self, number: int) -> None: ...
    def close(self) -> None: ...


def hold(pid: int, on_exit: Callable[[], None]) -> Handle:
    """Raises ProcessLookupError if the process has gone."""
    if LINUX:
        # Linux before 5.3, and some containers, have no pidfds.
        with contextlib.suppress(PermissionError, NotImplementedError):
            return PidfdHandle(pid, on_exit)
    return PortableHandle(pid, on_exit)


def _kill_group(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):  # The group has ended.
        os.killpg(pid, signal.SIGKILL)


class PidfdHandle:
    def __init__(self, pid: int, on_exit: Callable[[], None]) -> None:
        self._pid = pid
        descriptor = libc.syscall(_PIDFD_OPEN, ctypes.c_long(pid), ctypes.c_long(0))
        if descriptor < 0 and ctypes.get_errno() == errno.ENOSYS:
            raise NotImplementedError
        self._descriptor = checked(descriptor, "pidfd_open")
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._descriptor, on_exit)

    def kill(self) -> None:
        exited = select.poll()
        exited.register(self._descriptor, select.POLLIN)
        if not exited.poll(0):  # While it lives, the group's id is its own.
            _kill_group(self._pid)
            self.signal(signal.SIGKILL)

    def signal(self, number: int) -> None:
        libc.syscall(_PIDFD_SEND_SIGNAL, *map(ctypes.c_long, (self._descriptor, number, 0, 0)))

    def close(self) -> None:
        self._loop.remove_reader(self._descriptor)
        os.close(self._descriptor)


class PortableHandle:
    """psutil tells a reused pid by its start time. An exit is seen only once `kill` was called."""

    def __init__(self, pid: int, on_exit: Callable[[], None]) -> None:
        try:
            self._process = psutil.Process(pid)
        except psutil.NoSuchProcess:
            raise ProcessLookupError(pid) from None
        self._on_exit = on_exit
        self._timer: asyncio.TimerHandle | None = None

    def kill(self) -> None:
        # A group keeps its id reserved even after its leader was reaped.
        if self._process.is_running() or not psutil.pid_exists(self._process.pid):
            _kill_group(self._process.pid)
        self.signal(signal.SIGKILL)
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(0, self._look)

    def signal(self, number: int) -> None:
        with contextlib.suppress(psutil.Error):  # It has ended.
            self._process.send_signal(number)

    def _look(self) -> None:
        with contextlib.suppress(psutil.Error):  # It has ended.
            if self._process.is_running() and self._process.status() != psutil.STATUS_ZOMBIE:
                self._timer = asyncio.get_running_loop().call_later(0.005, self._look)
                return
        self._on_exit()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
