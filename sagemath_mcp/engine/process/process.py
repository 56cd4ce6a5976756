"""One process that runs worker/loop.py: talking to it, forking it and ending it."""

import asyncio
import contextlib
import os
import signal
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

from . import handle, usage
from .channel import Channel, Garbage, Message, optional, required

if TYPE_CHECKING:
    from .tree import Tree

_MAX_UNREAD = 256
_FORK_SECONDS = 5.0
_EXIT_SECONDS = 10.0  # Giving back many gigabytes takes time.


class ProcessLost(Exception):
    """The process ended, broke the protocol or could not be started."""


async def wait_for(event: asyncio.Event, seconds: float) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


class Process:
    def __init__(self, tree: "Tree", parent: "Process | None") -> None:
        self.pid = 0
        self.sage_pid = 0  # Differs from pid where `sage` is a script that doesn't exec.
        self.is_lost = False
        self.exited = asyncio.Event()
        self._tree, self._parent = tree, parent
        self._handle: handle.Handle | None = None
        self._inbox: deque[Message] = deque()
        self._arrived, self._swept, self._reaped = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._problem = ""
        self._status: int | None = None
        self.channel = Channel(tree.max_bytes, self._on_message, self.lose)

    def send(self, op: str, **fields: object) -> None:
        self.channel.send({"op": op, **fields})

    async def receive(self, *types: str) -> Message:
        while not self._inbox:
            if self.is_lost:
                raise ProcessLost(self._problem)
            self._arrived.clear()
            await self._arrived.wait()
        message = self._inbox.popleft()
        if message["type"] == "failed":
            raise ProcessLost(str(message.get("reason"))[:1000])
        if message["type"] not in types:
            self.lose("sent a message out of turn on its result channel")
            raise ProcessLost(self._problem)
        return message

    async def fork(self, role: str, descriptors: Sequence[int] = (), **fields: object) -> "Process":
        """Return a fork of this process. The descriptors are passed to it, and closed here."""
        try:
            child = Process(self._tree, self)
        except OSError:
            for descriptor in descriptors:
                os.close(descriptor)
            raise
        request = {"op": "fork", "role": role, **fields}
        self.channel.send(request, [child.channel.far_end, *descriptors])
        is_trusted = role in ("worker", "template")  # No user code has run in a template.
        try:
            async with asyncio.timeout(_FORK_SECONDS if is_trusted else 6 * _FORK_SECONDS):
                pid = required(await child.receive("hello"), "pid", int)
            if not is_trusted and (pid in self._tree.processes or usage.parent_of(pid) != self.pid):
                raise Garbage("named a process that isn't its own fork")
            child.adopt(pid)
        except BaseException as error:
            child.channel.close()  # If it does start after all, it ends at this end-of-file.
            if isinstance(error, Garbage):
                raise ProcessLost(str(error)) from None
            raise
        return child

    def adopt(self, pid: int) -> None:
        try:
            self._handle = handle.hold(pid, self._on_exit)
        except ProcessLookupError:
            raise ProcessLost("ended at once") from None
        self.pid = pid
        self.sage_pid = self.sage_pid or pid
        self._tree.keep(self)
        if self.is_lost and not self._inbox:
            self.lose("")

    def kill(self) -> None:
        self.is_lost = True
        self._arrived.set()
        if self._handle:
            self._handle.kill()
        else:
            self.channel.close()

    async def stop(self) -> None:
        """Kill the process, and wait until it and all that it started have gone."""
        self.kill()
        if self.pid:
            await wait_for(self._swept, _EXIT_SECONDS)
            await wait_for(self._reaped, 0.2)

    async def explain_end(self) -> str:
        """Stop a lost process, and complete the sentence "The worker ..."."""
        ended_by_itself = not self._problem and await wait_for(self.exited, 0.1)
        await self.stop()
        if self._problem:
            return self._problem
        if self._status is None:
            return "ended unexpectedly"
        if self._status >= 0:
            return f"exited with code {self._status}"
        if self._status == -signal.SIGKILL and not ended_by_itself:
            return "closed its result channel, or was killed by SIGKILL"
        with contextlib.suppress(ValueError):
            return f"was killed by {signal.Signals(-self._status).name} (signal {-self._status})"
        return f"was killed by signal {-self._status}"

    def _on_message(self, message: Message) -> None:
        if message["type"] == "exit":
            child = self._tree.processes.get(required(message, "pid", int))
            if child and child._parent is self and child.exited.is_set():
                child.on_reaped(optional(message, "status", int))
        elif len(self._inbox) < _MAX_UNREAD:
            self._inbox.append(message)
            self._arrived.set()
        else:
            raise Garbage("flooded its result channel")

    def lose(self, problem: str) -> None:
        self._problem = self._problem or problem
        self.is_lost = True
        self._arrived.set()
        # A portable handle notices an exit only after a kill.
        if problem or isinstance(self._handle, handle.PortableHandle):
            self.kill()

    def _on_exit(self) -> None:
        assert self._handle is not None
        self._handle.close()
        self._handle = None
        for _ in range(_MAX_UNREAD):  # Its last words; a child of its may still be writing.
            if not self.channel.read():
                break
        self.channel.close()
        self.lose("")
        self.exited.set()
        # A parent reaps only when told, so the pid stayed reserved for as long as we might use it.
        if self._parent and not self._parent.is_lost:
            self._parent.send("reap", pid=self.pid)
        self._tree.drop(self)

    def on_reaped(self, status: int | None) -> None:
        self._status = status if self._status is None else self._status
        self._reaped.set()
        self._parent = None
        self._forget_if_over()

    def on_swept(self) -> None:
        self._swept.set()
        if not self._parent or self._parent.is_lost:
            self.on_reaped(None)
        self._forget_if_over()
        for child in list(self._tree.processes.values()):
            if child._parent is self:
                child._parent = None  # The guardian has adopted it.
                if child._swept.is_set():
                    child.on_reaped(None)

    def _forget_if_over(self) -> None:
        is_over = self._swept.is_set() and self._reaped.is_set()
        if is_over and self._tree.processes.get(self.pid) is self:
            del self._tree.processes[self.pid]
