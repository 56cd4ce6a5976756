"""`sagemath-mcp tui`."""

import argparse
import asyncio
import gc
import os
import signal

from sagemath_mcp.cli.usage import UsageError
from sagemath_mcp.values.settings import Settings

from .app import SageApp


def main(arguments: argparse.Namespace) -> int:
    settings = Settings()
    if not (os.isatty(0) and os.isatty(2)):  # Textual draws on stderr.
        raise UsageError("The TUI needs a terminal.")
    gc.freeze()  # A full collection that walked every imported module would hold up a key.
    return asyncio.run(_run(SageApp(settings)))


async def _run(app: SageApp) -> int:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, _on_signal, app, number)
    await app.run_async()
    return app.return_code or 0


def _on_signal(app: SageApp, number: int) -> None:
    if not os.isatty(2):  # The terminal has gone, and writing to it would fail the shutdown.
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 1)
            os.dup2(nowhere.fileno(), 2)
    app.exit(return_code=128 + number)
