"""Read a worker's stdout and stderr, keep the start and the end of each, and count the rest."""

import asyncio
import codecs
import contextlib
import os
from collections.abc import Callable

TAIL_BYTES = 4000

_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_CHUNK = 1 << 16
_SMALL_READ = 4096
_GATHER_SECONDS = 0.002
_MAX_PIPE_CHUNKS = 17  # A pipe holds at most 1 MiB; a child that goes on writing must not keep us.


class Capture:
    def __init__(self, max_bytes: int) -> None:
        self.total_bytes = 0
        self.on_text: Callable[[str], None] | None = None
        self._max_bytes = max_bytes
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._pieces: list[str] = []
        self._last_bytes = b""
        self._has_ended = False

    @property
    def truncated(self) -> bool:
        return self.total_bytes > self._max_bytes

    @property
    def text(self) -> str:
        self._pieces = ["".join(self._pieces)]
        return self._pieces[0]

    @property
    def tail(self) -> str | None:
        """The end of a stream that was cut, in whole characters. It may overlap `text`."""
        if not self.truncated:
            return None
        data = self._last_bytes[:3].lstrip(_CONTINUATION_BYTES) + self._last_bytes[3:]
        return codecs.utf_8_decode(data, "replace", self._has_ended)[0]

    def feed(self, data: bytes) -> None:
        self._last_bytes = (self._last_bytes + data[-TAIL_BYTES:])[-TAIL_BYTES:]
        room = self._max_bytes - self.total_bytes
        self.total_bytes += len(data)
        if room > 0:
            self._keep(self._decoder.decode(data[:room]))

    def end(self) -> None:
        self._has_ended = True
        if not self.truncated:  # Otherwise the cap itself cut the last character.
            self._keep(self._decoder.decode(b"", final=True))

    def _keep(self, text: str) -> None:
        if text:
            self._pieces.append(text)
            if self.on_text:
                self.on_text(text)


class Stream:
    """A pipe. In a session it lasts, and what arrives between two calls goes to the second."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self.capture = Capture(max_bytes)
        self._descriptor, self.far_end = os.pipe()
        os.set_blocking(self._descriptor, False)
        self._loop = asyncio.get_running_loop()
        self._listen()

    def _listen(self) -> None:
        if self._descriptor >= 0:
            self._loop.add_reader(self._descriptor, self._on_readable)

    def _on_readable(self) -> None:
        # Waking for each of a million small prints would slow the printer and fill a core.
        if 0 < self._read() < _SMALL_READ:
            self._loop.remove_reader(self._descriptor)
            self._loop.call_later(_GATHER_SECONDS, self._listen)

    def _read(self) -> int:
        with contextlib.suppress(BlockingIOError):  # Nothing is waiting.
            if data := os.read(self._descriptor, _CHUNK):
                self.capture.feed(data)
                return len(data)
            self._loop.remove_reader(self._descriptor)
        return 0

    def drain(self) -> None:
        for _ in range(_MAX_PIPE_CHUNKS):
            if self._descriptor < 0 or not self._read():
                break

    def take(self) -> Capture:
        """Finish the current capture with all that was written so far, and begin another."""
        self.drain()
        capture, self.capture = self.capture, Capture(self._max_bytes)
        capture.end()
        return capture

    def close(self) -> None:
        if self._descriptor >= 0:
            self._loop.remove_reader(self._descriptor)
            os.close(self._descriptor)
            self._descriptor = -1
