"""Do for a confined worker the few harmless things that its confinement can't allow."""

import asyncio
import contextlib
import os
import socket

from ...system import confine
from .family import children_of
from .process import Process


class Errands:
    worker: Process | None = None

    def __init__(self) -> None:
        self._socket, other = socket.socketpair()
        self.far_end = other.detach()  # Whoever passes it on closes it.
        self._socket.setblocking(False)
        asyncio.get_running_loop().add_reader(self._socket, self._serve)

    def _serve(self) -> None:
        answer, descriptors = b"0", []
        try:
            if not (errand := self._socket.recv(1)) or not self.worker:
                raise ConnectionError
            pid = self.worker.pid
            with contextlib.suppress(OSError):  # No descriptor is left, which the code is told.
                if errand == confine.TERMINAL:
                    descriptors = list(os.openpty())
                elif errand == confine.MEMORY_MAP and not self.worker.exited.is_set():
                    descriptors = [os.open(f"/proc/{pid}/maps", os.O_RDONLY)]
                elif set(children_of(pid)) - self.worker.guard.processes.keys():
                    answer = b"1"
            socket.send_fds(self._socket, [answer], descriptors)
        except OSError:
            self.close()
        finally:
            for descriptor in descriptors:
                os.close(descriptor)

    def close(self) -> None:
        if self._socket.fileno() >= 0:
            asyncio.get_running_loop().remove_reader(self._socket)
            self._socket.close()
