"""A worker's children: the caller's code sees only its own, and not the forks that we make."""

from __future__ import annotations

import contextlib
import errno
import os
import signal
import subprocess

from ..system import confine, kernel, procfs
from . import files

_MAX_STATUSES = 10_000


class Children:
    def __init__(self) -> None:
        self.forks: set[int] = set()  # Ours, until the Executor has them reaped.
        self._pid = os.getpid()
        self._statuses: dict[int, int] = {}  # Of the code's children that we collected.
        self._waitpid = os.waitpid
        os.waitpid = self._wait_for_the_code
        os.wait = lambda: self._wait_for_the_code(-1, 0)

    def begin_anew(self) -> None:
        """This is a new fork, which has no child."""
        self._pid = os.getpid()
        self.forks.clear()

    def reap(self, pid: int) -> int | None:
        self.forks.discard(pid)
        try:
            return os.waitstatus_to_exitcode(self._waitpid(pid, 0)[1])
        except ChildProcessError:  # It was collected before.
            return None

    def retire(self, pid: int) -> None:
        """Its forks go past this process to the guardian, so that their orphans will too."""
        if pid in self.forks:
            kernel.adopt_orphans(adopts=False)
            with contextlib.suppress(ProcessLookupError):  # The code's own wait collected it.
                os.kill(pid, signal.SIGKILL)
            self.reap(pid)
            kernel.adopt_orphans()

    def end_all(self) -> None:
        """Sage ends a program with the help of a fork, which it never waits for."""
        for pid in procfs.children(os.getpid()) or ():
            os.kill(pid, signal.SIGKILL)
            self.reap(pid)

    def collect(self, zombies: list[int]) -> None:
        """Free the children that have ended, and keep their statuses for whoever asks later."""
        if not zombies:
            return
        for program in files.instances(subprocess.Popen):  # It has a waitpid of its own.
            with contextlib.suppress(AttributeError):  # It never started.
                if program.pid in zombies:
                    program.poll()
        for pid in zombies:
            with contextlib.suppress(ChildProcessError):  # It was one of those.
                if (ended := self._waitpid(pid, os.WNOHANG))[0]:
                    self._statuses[pid] = ended[1]
        for pid in list(self._statuses)[:-_MAX_STATUSES]:
            del self._statuses[pid]

    def _wait_for_the_code(self, pid: int, options: int) -> tuple[int, int]:
        while os.getpid() == self._pid:
            try:
                # A checkpoint never ends, so a wait until no child is left would never end either.
                if pid == -1 and self.forks and not self._code_has_children():
                    raise ChildProcessError(errno.ECHILD, os.strerror(errno.ECHILD))
                ended = self._waitpid(pid, options)
            except ChildProcessError:
                known = next(iter(self._statuses), -1) if pid == -1 else pid
                if known not in self._statuses:
                    raise
                return known, self._statuses.pop(known)
            if ended[0] not in self.forks:
                return ended
        return self._waitpid(pid, options)

    def _code_has_children(self) -> bool:
        if confine.is_active():
            return confine.has_children()
        pids = procfs.children(os.getpid())
        return pids is None or not self.forks.issuperset(pids)
