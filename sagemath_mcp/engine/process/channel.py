"""The Executor's side of a channel. What arrives is untrusted: bounded JSON, one object a line."""

import asyncio
import dataclasses
import os
import socket
from collections import deque
from collections.abc import Callable, Iterator, Sequence

import msgspec

from ...protocol.channel import encode_request
from ...protocol.messages import TYPES, Message


class Garbage(Exception):
    """The other side broke the protocol. The text completes "The worker ..."."""


class _Header(msgspec.Struct):
    type: str


def decode(line: bytes | bytearray) -> Message:
    try:
        kind = TYPES[msgspec.json.decode(line, type=_Header).type]
    except (ValueError, KeyError, RecursionError):
        raise Garbage("sent garbage on its result channel") from None
    try:
        return msgspec.json.decode(line, type=kind) if dataclasses.is_dataclass(kind) else kind()
    except ValueError as error:
        raise Garbage(f"sent a malformed {kind.__name__}: {error}") from None


class Decoder:
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self.partial = bytearray()

    def feed(self, data: bytes) -> Iterator[Message]:
        for piece in data.splitlines(keepends=True):
            self.partial += piece
            if len(self.partial) > self._max_bytes:
                raise Garbage(f"sent more than max_worker_json_bytes ({self._max_bytes:,}) at once")
            if piece.endswith(b"\n"):
                line, self.partial = self.partial, bytearray()
                yield decode(line)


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

    @property
    def is_mid_message(self) -> bool:
        return bool(self._decoder.partial)

    def send(self, message: Message, descriptors: Sequence[int] = ()) -> None:
        """Send without blocking. The descriptors are closed here, sent or not."""
        self._unsent.append((memoryview(encode_request(message, len(descriptors))), descriptors))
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
        except OSError:  # A reset is an end like any other.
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
