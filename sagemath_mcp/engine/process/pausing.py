"""Pause a worker and all that its code has started."""

import contextlib

import psutil

from .workspace import Workspace

_MAX_ROUNDS = 20


class Pause:
    """psutil tells a reused pid by its start time."""

    def __init__(self, workspace: Workspace) -> None:
        self._stopped: list[psutil.Process] = []
        seen: set[int] = set()
        with contextlib.suppress(OSError):  # Out of descriptors: the rest run on.
            for _ in range(_MAX_ROUNDS):  # One may have forked before the signal reached it.
                pids = [workspace.process.pid, *workspace.descendants()]
                if seen.issuperset(pids):
                    break
                for pid in pids:
                    if pid not in seen:
                        self._stop(pid)
                seen.update(pids)

    def _stop(self, pid: int) -> None:
        with contextlib.suppress(psutil.Error):  # It has ended.
            process = psutil.Process(pid)
            if process.status() != psutil.STATUS_STOPPED:  # What the code stopped stays so.
                process.suspend()
                self._stopped.append(process)

    def end(self) -> None:
        while self._stopped:
            with contextlib.suppress(psutil.Error):  # It has ended.
                self._stopped.pop().resume()
