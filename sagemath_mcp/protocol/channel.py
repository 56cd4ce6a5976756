"""A process's side of its channel to the Executor."""

from __future__ import annotations

import json
import os
import select
import socket

from .messages import TYPES, Done, Message, Shortenable, encode

_MAX_DESCRIPTORS = 16


def encode_request(request: Message, descriptor_count: int) -> bytes:
    """Escapes keep a path that isn't UTF-8 whole."""
    return json.dumps([type(request).__name__, descriptor_count, vars(request)]).encode() + b"\n"


class Channel:
    def __init__(self, descriptor: int, max_bytes: int = 1 << 20) -> None:
        self.max_bytes = max_bytes
        self._socket = socket.socket(fileno=descriptor)
        self._socket.setblocking(True)
        self._socket.set_inheritable(False)
        self._buffer = b""
        self._descriptors: list[int] = []

    def fileno(self) -> int:
        return self._socket.fileno()

    def has_request(self, within_ms: int = 0) -> bool:
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        return bool(self._buffer or poller.poll(within_ms))

    def receive(self) -> tuple[Message, list[int]]:
        """Return the next request and its descriptors, or raise ConnectionError at the end."""
        while b"\n" not in self._buffer:
            data, descriptors, _, _ = socket.recv_fds(self._socket, 1 << 16, _MAX_DESCRIPTORS)
            if not data:
                raise ConnectionResetError
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
            self._descriptors += descriptors
            self._buffer += data
        line, _, self._buffer = self._buffer.partition(b"\n")
        name, count, fields = json.loads(line)
        descriptors, self._descriptors = self._descriptors[:count], self._descriptors[count:]
        return TYPES[name](**fields), descriptors

    def send(self, message: Message) -> None:
        while len(data := encode(message)) > self.max_bytes and isinstance(message, Shortenable):
            if isinstance(message, Done) and message.effects:  # They must cost the reply nothing.
                message.effects = None
                continue
            texts = {key: value for key, value in vars(message).items() if isinstance(value, str)}
            longest = max(texts, key=lambda key: len(texts[key]))
            if len(texts[longest]) < 64:
                break
            setattr(message, longest, texts[longest][: len(texts[longest]) // 2])
            message.shortened = True
        self._socket.sendall(data)

    def close(self) -> None:
        self._socket.close()
        for descriptor in self._descriptors:
            os.close(descriptor)
