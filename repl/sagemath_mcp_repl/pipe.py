"""Run the entries that stdin holds, when it is not a terminal."""

import asyncio
import codecs
import contextlib
import os
from collections.abc import AsyncGenerator

from sagemath_mcp.cli.usage import UsageError

from .commands import handle
from .entries import Splitter
from .shell import Shell


async def run_piped(shell: Shell, descriptor: int) -> int:
    async with contextlib.aclosing(_entries(descriptor)) as entries:
        async for entry in entries:
            await handle(shell, entry)
            if shell.is_finished:
                break
    if count := len(shell.calls.unfinished_jobs):
        shell.display.problem(f"{count} unfinished job(s) ended with the input. Use :wait.")
    return int(shell.has_failed or count > 0)


async def _entries(descriptor: int) -> AsyncGenerator[str, None]:
    splitter, rest, number = Splitter(), b"", 0
    while True:
        data = await _read(descriptor)
        *lines, rest = (rest + (data or b"\n")).split(b"\n")
        for line in lines:
            number += 1
            try:
                text = line.removeprefix(codecs.BOM_UTF8).removesuffix(b"\r").decode()
            except UnicodeDecodeError:
                raise UsageError(
                    f"Line {number} of stdin is not UTF-8. :load reads other encodings."
                ) from None
            for entry in splitter.feed(text):
                yield entry
        if not data:
            break
    for entry in splitter.finish():
        yield entry


async def _read(descriptor: int) -> bytes:
    """Wait on the event loop, where jobs, signals and the TUI's socket live."""
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    with contextlib.suppress(OSError):  # A file can't be polled, and never makes us wait.
        loop.add_reader(descriptor, readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(descriptor)
    try:
        return os.read(descriptor, 1 << 16)
    except OSError as error:
        raise UsageError(f"stdin: {error.strerror}") from None
