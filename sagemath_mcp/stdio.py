"""The server's stdin and stdout, on the event loop.

The SDK's own reads and writes go through threads, which adds to every call, can't be cancelled by
a signal, and would block for ever on a client that stops reading.
"""

import asyncio
import contextlib
import logging
import os
import stat
from collections.abc import AsyncIterator

_MAX_LINE_BYTES = 64 << 20


class Wire:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.WriteTransport) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def claim(cls) -> "Wire | None":
        """Take over stdin and stdout if they are pipes. Stray prints then go to stderr."""
        modes = [os.fstat(descriptor).st_mode for descriptor in (0, 1)]
        is_one_socket = os.path.sameopenfile(0, 1)  # A pipe transport would take input for its end.
        if is_one_socket or not all(stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) for mode in modes):
            return None
        loop = asyncio.get_running_loop()
        reader = asyncio.StreamReader(_MAX_LINE_BYTES)
        incoming, outgoing = os.fdopen(os.dup(0), "rb", 0), os.fdopen(os.dup(1), "wb", 0)
        os.dup2(2, 1)
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), incoming)
        writer, _ = await loop.connect_write_pipe(asyncio.Protocol, outgoing)
        return cls(reader, writer)

    @property
    def unread_bytes(self) -> int:
        return self._writer.get_write_buffer_size()

    async def __aiter__(self) -> AsyncIterator[str]:
        while True:
            try:
                line = await self._reader.readline()
            except ValueError:
                logging.getLogger(__name__).warning("Dropped a message of more than 64 MiB.")
                continue
            except ConnectionError:
                return
            if not line:
                return
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        if not self._writer.is_closing():
            self._writer.write(text.encode())

    async def flush(self) -> None:
        pass

    async def drain(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.unread_bytes:
                    await asyncio.sleep(0.01)
