"""`serve`: the stdio MCP server."""

import argparse
import asyncio
import gc
import logging
import sys

from ..executor import Executor
from .usage import run_until_signal


def main(arguments: argparse.Namespace) -> int:
    if sys.stdin.isatty():
        print(
            "sagemath-mcp: waiting for an MCP client on stdin. See --help for more.",
            file=sys.stderr,
        )
    logging.getLogger("sagemath_mcp").setLevel(logging.INFO)  # Restarts, rollbacks and kills.
    return run_until_signal(_serve())


async def _serve() -> int:
    gc.disable()  # Until the SDK is loaded: its import makes many objects, and no garbage.
    async with Executor(history=True, client="MCP client") as executor:
        from ..server.sdk import serve  # This takes a second, in which Sage is already starting.

        serving = asyncio.create_task(serve(executor))
        try:
            await asyncio.shield(serving)
        finally:  # After a signal too, kept calls must go on when their requests are cancelled.
            executor.leave_keeper()
            serving.cancel()
            # Cancelled amid a request, the SDK's streams report each other as broken.
            await asyncio.gather(serving, return_exceptions=True)
    return 0
