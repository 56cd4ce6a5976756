"""`repl`: open an Executor, and feed it entries from a terminal or a pipe."""

import argparse
import contextlib
import functools
import os
import signal
import sys

from sagemath_mcp.cli.usage import UsageError, run_until_signal
from sagemath_mcp.executor import Executor
from sagemath_mcp.values.requests import Execute
from sagemath_mcp.values.results import Failure
from sagemath_mcp.values.settings import Settings

from . import joining
from .display import Display
from .shell import Shell


def main(arguments: argparse.Namespace) -> int:
    if sys.stdin is None or sys.stdout is None or sys.stderr is None:
        raise UsageError("The REPL needs stdin, stdout and stderr to be open.")
    settings = Settings()
    if arguments.install_sage:
        from sagemath_mcp.cli.setup import ensure_sage

        ensure_sage(settings)
    signals = [signal.SIGTERM, signal.SIGHUP]
    if not sys.stdin.isatty():
        signals.append(signal.SIGINT)  # At a terminal it ends only the call.
    return run_until_signal(_run(arguments, settings), signals)


async def _run(arguments: argparse.Namespace, settings: Settings) -> int:
    executor = Executor(settings, history=True, client="repl")
    is_interactive = sys.stdin.isatty()
    shell = Shell(executor, Display(sys.stdout, sys.stderr, styled=is_interactive), Execute(""))
    timeout = settings.default_timeout if arguments.timeout is None else arguments.timeout
    async with contextlib.AsyncExitStack() as stack:
        shell.start_own = functools.partial(stack.enter_async_context, executor)
        stack.push_async_callback(joining.disconnect, shell)
        try:
            shell.set(
                timeout_seconds=timeout, include_latex=arguments.latex, session=arguments.session
            )
            shell.set(cwd=os.path.abspath(arguments.cwd) if arguments.cwd else "")
            await (joining.join(shell, arguments.join) if arguments.join else joining.leave(shell))
            if arguments.session:
                await joining.join_if_kept(shell, arguments.session)
        except Failure as refusal:
            raise UsageError(refusal.error.message) from None
        # These are imported only now, so that Sage starts meanwhile.
        if is_interactive:
            from .terminal import Terminal

            await Terminal(shell, vi=arguments.vi).run()
            return 0
        from .pipe import run_piped

        return await run_piped(shell, sys.stdin.fileno())
