"""The guardian: a small process, without Sage, above every process of an Executor.

It adopts orphans, and kills each one that isn't on its keep list. When its channel ends, as it does
even if the Executor got SIGKILL, it kills them all. It signals only its own unreaped children and
their groups, whose ids can't have been reused.
"""

import contextlib
import os
import select
import signal

from ...protocol.channel import Channel, Message
from ...system import kernel
from .family import children_of


class Guardian:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._kept: set[int] = set()
        self._dropped: list[int] = []  # Each is acknowledged once no stray is left.
        self._signals, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)
        kernel.adopt_orphans()

    def serve(self) -> None:
        while True:
            # Strays are listed before requests are read, so that a `keep` under way is seen in time.
            self._reap()
            children = children_of(os.getpid())
            asked = self._channel.has_request()
            while self._channel.has_request():
                request = self._channel.receive()
                if request is None:
                    return
                self._obey(request)
            if asked:
                continue
            if not self._kill_strays(children):
                for pid in self._dropped:
                    self._channel.send({"type": "swept", "pid": pid})
                self._dropped.clear()
            if self._signals in select.select([self._channel.fileno(), self._signals], [], [])[0]:
                if set(os.read(self._signals, 4096)) - {signal.SIGCHLD}:
                    return

    def _obey(self, request: Message) -> None:
        if request["op"] == "keep":
            self._kept.add(request["pid"])
        elif request["op"] == "drop":
            self._kept.discard(request["pid"])
            self._dropped.append(request["pid"])
        else:
            self._channel.send(self._spawn(request))

    def _spawn(self, request: Message) -> Message:
        try:
            channel, log = request["fds"]
            actions = [(os.POSIX_SPAWN_DUP2, *pair) for pair in ((channel, 0), (log, 1), (log, 2))]
            argv = request["argv"]
            pid = os.posix_spawn(argv[0], argv, request["env"], file_actions=actions, setpgroup=0)
        except (OSError, ValueError) as error:
            return {"type": "failed", "reason": str(error)}
        finally:
            for descriptor in request["fds"]:
                os.close(descriptor)
        self._kept.add(pid)
        return {"type": "spawned", "pid": pid}

    def _reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                pid, status = ended[0], os.waitstatus_to_exitcode(ended[1])
                if pid in self._kept or pid in self._dropped:
                    self._kept.discard(pid)
                    self._channel.send({"type": "exit", "pid": pid, "status": status})

    def _kill_strays(self, children: list[int]) -> bool:
        strays = [pid for pid in children if pid not in self._kept]
        for pid in strays:
            with contextlib.suppress(OSError):
                if (group := os.getpgid(pid)) not in (*self._kept, os.getpgrp()):
                    os.killpg(group, signal.SIGKILL)
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        return bool(strays)

    def kill_everything(self) -> None:
        if not kernel.LINUX:  # Orphans went to init, and only their groups still mark them.
            for group in self._kept:
                with contextlib.suppress(OSError):
                    os.killpg(group, signal.SIGKILL)
        self._kept.clear()
        with contextlib.suppress(ChildProcessError):
            while True:
                self._kill_strays(children_of(os.getpid()))
                os.wait()


def main(folder: str) -> None:
    guardian = Guardian(Channel(os.dup(0)))
    try:
        with contextlib.suppress(ConnectionError):
            guardian.serve()
    finally:
        guardian.kill_everything()
        from .folders import remove_if_abandoned

        remove_if_abandoned(folder)
