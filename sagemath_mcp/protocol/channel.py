"""This side of a channel to the Executor: one JSON object per line, and passed descriptors."""

from __future__ import annotations

import json
import os
import select
import socket
from typing import Any

Message = dict[str, Any]

_MAX_DESCRIPTORS = 16


class Channel:
    def __init__(self, descriptor: int) -> None:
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

    def receive(self) -> Message | None:
        """Return the next request, with its descriptors under "fds", or None at end-of-file."""
        while b"\n" not in self._buffer:
            data, descriptors, _, _ = socket.recv_fds(self._socket, 1 << 16, _MAX_DESCRIPTORS)
            if not data:
                return None
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
            self._descriptors += descriptors
            self._buffer += data
        line, _, self._buffer = self._buffer.partition(b"\n")
        request: Message = json.loads(line)
        count = request.get("fds", 0)
        request["fds"], self._descriptors = self._descriptors[:count], self._descriptors[count:]
        return request

    def send(self, message: Message, max_bytes: int | None = None) -> None:
        """Send a message, halving its longest text until it fits in `max_bytes`."""
        data = _encode(message)
        while max_bytes is not None and len(data) > max_bytes:
            texts = [key for key, value in message.items() if isinstance(value, str)]
            longest = max(texts, key=lambda key: len(message[key]))
            if len(message[longest]) < 64:
                break
            message[longest] = message[longest][: len(message[longest]) // 2]
            message["shortened"] = True
            data = _encode(message)
        self._socket.sendall(data)

    def close(self) -> None:
        self._socket.close()
        for descriptor in self._descriptors:
            os.close(descriptor)


def _encode(message: Message) -> bytes:
    # A lone surrogate becomes a JSON escape, which the Executor makes printable.
    return json.dumps(message, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n"
