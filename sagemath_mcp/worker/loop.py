"""The request loop that every process runs: template, worker, standby and inspector.

request   reply
fork      none here; the child says `hello`, or `failed`, on the channel that came with it
reap      `exit`, with the status of a child that has ended
warm      `warmed`
execute   `begun`, a `picture` for each picture, then `done`
finish    `finished`, with LaTeX and the notes that take time to check
inspect   `answer`
rehearse  none
resume    `resumed`, when a standby has become its session's worker
close     `closed`, once open files are written out
"""

from __future__ import annotations

import contextlib
import os
import random
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from typing import NoReturn, Protocol

from ..protocol.channel import Channel, Message
from ..system import kernel
from . import files


class Runtime(Protocol):
    """The part that knows Sage. The tests put a plain Python in its place."""

    def about(self) -> Message: ...
    def warm_up(self) -> None: ...
    def become_worker(self, request: Message) -> None: ...
    def rehearse(self) -> Iterator[None]: ...
    def drop_child_programs(self) -> None: ...
    def execute(self, request: Message, send: Callable[[Message], None]) -> Message: ...
    def finish(self, request: Message) -> Message: ...
    def inspect(self, request: Message) -> Message: ...


def serve(make_runtime: Callable[[], Runtime]) -> NoReturn:
    """Serve as the template. The channel arrives as stdin, which survives any wrapper script."""
    channel = Channel(os.dup(0))
    files.silence(0)
    try:
        runtime = make_runtime()
        channel.send({"type": "hello", "pid": os.getpid(), **runtime.about()})
        _Loop(runtime, channel).run()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)  # Sage's exit handlers would remove files that other forks still use.


class _Loop:
    def __init__(self, runtime: Runtime, channel: Channel) -> None:
        self._runtime = runtime
        self._channel = channel
        self._read_positions: dict[int, int] = {}
        self._forks: set[int] = set()
        kernel.hide_from_wait(self._forks)

    def run(self) -> None:
        while True:
            try:
                request = self._channel.receive()
                if request is None:
                    return
                getattr(self, "_" + request["op"])(request)
            except (BrokenPipeError, ConnectionResetError):
                return

    def _fork(self, request: Message) -> None:
        if not request["fds"]:
            return  # Out of descriptors: the kernel closed the new channel, which tells the Executor.
        channel = Channel(request["fds"].pop(0))
        positions = files.read_positions() if request["role"] == "standby" else {}
        python_random = random.getstate()
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # Python 3.12 warns of Maxima's idle thread.
                pid = os.fork()
        except OSError as error:
            pid = -1
            with contextlib.suppress(OSError):
                channel.send({"type": "failed", "reason": f"fork failed: {error}"})
        if pid != 0:
            self._forks.add(pid)
            channel.close()
            for descriptor in request["fds"]:
                os.close(descriptor)
            return
        self._channel.close()
        self._channel = channel
        self._read_positions = positions
        self._forks.clear()
        if request["role"] == "standby":
            random.setstate(python_random)  # Python reseeds in every fork.
        try:
            self._take_role(request)
        except Exception as error:
            channel.send({"type": "failed", "reason": f"{type(error).__name__}: {error}"})
            os._exit(1)
        channel.send({"type": "hello", "pid": os.getpid()})
        if request["role"] == "worker":
            self._rehearse(request)

    def _take_role(self, request: Message) -> None:
        os.setsid()
        if request["role"] == "template":
            return
        kernel.adopt_orphans()
        if request["role"] == "worker":
            for target in (1, 2):
                descriptor = request["fds"].pop(0)
                os.dup2(descriptor, target)
                os.close(descriptor)
            self._runtime.become_worker(request)
        elif request["role"] == "inspector":
            files.silence(1, 2)
            self._runtime.drop_child_programs()
        elif request["has_children"]:
            files.release_child_pipes()

    def _reap(self, request: Message) -> None:
        status = None
        self._forks.discard(request["pid"])
        with contextlib.suppress(ChildProcessError):
            status = os.waitstatus_to_exitcode(os.waitpid(request["pid"], 0)[1])
        self._channel.send({"type": "exit", "pid": request["pid"], "status": status})

    def _warm(self, request: Message) -> None:
        self._runtime.warm_up()
        self._channel.send({"type": "warmed"})

    def _rehearse(self, request: Message) -> None:
        """Take the page faults that follow a fork now, but give way to any request."""
        if self._channel.has_request(within_ms=request.get("rehearse_after_ms", 0)):
            return
        steps = self._runtime.rehearse()
        with contextlib.suppress(Exception):  # A session's code may have broken anything.
            while not self._channel.has_request():
                next(steps)

    def _resume(self, request: Message) -> None:
        files.restore_positions(self._read_positions)
        self._runtime.drop_child_programs()
        self._channel.send({"type": "resumed"})

    def _execute(self, request: Message) -> None:
        pid = os.getpid()

        def send(message: Message) -> None:
            if os.getpid() == pid:
                self._channel.send(message, request["max_bytes"])

        send({"type": "begun"})
        reply = self._runtime.execute(request, send)
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        if os.getpid() != pid:
            os._exit(0)  # The code forked, and its child ran on to the end.
        failures = files.write_out(close=not request["in_session"])
        reply["notes"] = reply.get("notes", []) + failures
        send({**reply, "type": "done", "has_threads": threading.active_count() > 1})

    def _finish(self, request: Message) -> None:
        reply = self._runtime.finish(request)
        self._channel.send({**reply, "type": "finished"}, request["max_bytes"])

    def _inspect(self, request: Message) -> None:
        try:
            reply = self._runtime.inspect(request)
        except Exception as error:
            reply = {"problem": f"{type(error).__name__}: {error}"}
        self._channel.send({**reply, "type": "answer"}, request["max_bytes"])

    def _close(self, request: Message) -> None:
        files.write_out(close=True)
        self._channel.send({"type": "closed"})
