"""End what a fork of a plain Sage leaves behind. It uses only the standard library."""

import ctypes
import os
import signal
import sys
from pathlib import Path

SET_CHILD_SUBREAPER = 36


def adopt_orphans():
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill_orphans():
    """A child program has its own session, and an orphaned Maxima spins for ever."""
    while orphans := [
        int(pid)
        for path in Path("/proc/self/task").glob("*/children")
        for pid in path.read_text().split()
    ]:
        for pid in orphans:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
