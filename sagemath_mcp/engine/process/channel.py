"""The Executor's side of a channel. What arrives is untrusted: bounded JSON, one object a line."""

import asyncio
import json
import math
import os
import socket
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ...results import encodable

Message = dict[str, Any]
_T = TypeVar("_T")


class Garbage(Exception):
    """The other side broke the protocol. The text completes "The worker ..."."""


class Decoder:
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._partial = bytearray()

    def feed(self, data: bytes) -> list[Message]:
        messages = []
        *ends, rest = data.split(b"\n")
        for end in ends:
            self._extend(end)
            try:
                message = json.loads(self._partial.decode())
            except (ValueError, RecursionError):
                message = None
            if not isinstance(message, dict) or not isinstance(message.get("type"), str):
                raise Garbage("sent garbage on its result channel")
            messages.append(message)
            self._partial.clear()
        self._extend(rest)
        return messages

    def _extend(self, data: bytes) -> None:
        if len(self._partial) + len(data) > self._max_bytes:
            raise Garbage(f"sent more than max_worker_json_bytes ({self._max_bytes:,}) at once")
        self._partial += data


def optional(message: Message, name: str, kind: type[_T]) -> _T | None:
    """Return a field of the given type, made safe to pass on."""
    value: Any = message.get(name)
    if value is None:
        return None
    is_sane = not isinstance(value, int | float) or (abs(value) < 2**63 and math.isfinite(value))
    if type(value) is not kind or not is_sane:
        raise Garbage(f"sent a malformed {name!r}")
    checked: _T = encodable(value) if isinstance(value, str) else value  # type: ignore[assignment]
    return checked


def required(message: Message, name: str, kind: type[_T]) -> _T:
    value = optional(message, name, kind)
    if value is None:
        raise Garbage(f"sent no {name!r}")
    return value


def list_of(message: Message, name: str, kind: type[_T]) -> list[_T]:
    return [required({name: item}, name, kind) for item in optional(message, name, list) or ()]


class Channel:
    def __init__(
        self, max_bytes: int, on_message: Callable[[Message], None], on_end: Callable[[str], None]
    ) -> None:
        """`on_end` gets what went wrong, or nothing at a plain end-of-file."""
        self._socket, other = socket.socketpair()
        self.far_end = other.detach()  # Whoever passes it on closes it.
        self._socket.setblocking(False)
        self._decoder = Decoder(max_bytes)
        self._on_message, self._on_end = on_message, on_end
        self._unsent: deque[tuple[memoryview, Sequence[int]]] = deque()
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._socket.fileno(), self.read)
        self.is_open = True

    def send(self, message: Message, descriptors: Sequence[int] = ()) -> None:
        """Send without blocking. The descriptors are closed here, sent or not."""
        data = json.dumps({**message, "fds": len(descriptors)}).encode() + b"\n"
        self._unsent.append((memoryview(data), descriptors))
        if not self.is_open:
            self._discard_unsent()
        elif len(self._unsent) == 1 and not self._write():
            self._loop.add_writer(self._socket.fileno(), self._write_rest)

    def _write_rest(self) -> None:
        if self._write():
            self._loop.remove_writer(self._socket.fileno())

    def _write(self) -> bool:
        while self._unsent:
            data, descriptors = self._unsent[0]
            try:
                if descriptors:
                    sent = socket.send_fds(self._socket, [data], descriptors)
                else:
                    sent = self._socket.send(data)
            except BlockingIOError:
                return False
            except OSError:  # The reader will see the end.
                self._discard_unsent()
                break
            for descriptor in descriptors:
                os.close(descriptor)
            self._unsent[0] = (data[sent:], ())
            if sent == len(data):
                self._unsent.popleft()
        return True

    def _discard_unsent(self) -> None:
        while self._unsent:
            for descriptor in self._unsent.pop()[1]:
                os.close(descriptor)

    def read(self) -> bool:
        """Handle what has arrived; return whether there may be more."""
        if not self.is_open:
            return False
        problem = ""
        try:
            if data := self._socket.recv(1 << 16):
                for message in self._decoder.feed(data):
                    self._on_message(message)
                return True
        except BlockingIOError:
            return False
        except OSError:
            pass
        except Garbage as garbage:
            problem = str(garbage)
        self.close()
        self._on_end(problem)
        return False

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._loop.remove_reader(self._socket.fileno())
            self._loop.remove_writer(self._socket.fileno())
            self._socket.close()
            self._discard_unsent()
