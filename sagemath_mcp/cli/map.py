"""`map`: one sweep, with a progress bar."""

import argparse
import asyncio
import datetime
import os
import shutil
import sys
from pathlib import Path

from ..api.events import CallAdvanced, CallFinished, CallOutput, CallRows, Event
from ..executor import Executor
from ..values.requests import Map, StreamedMap
from ..values.results import Progress, Result, Row
from ..values.text import printable
from .hints import IN_A_SHELL
from .usage import as_typed, exit_status, read_script, run_until_signal

_BAR_WIDTH = 20
_WARNINGS = ("disagrees", "doubtful")
_ON_ONE_LINE = str.maketrans({"\n": "\\n", "\r": "\\r", "\t": "\\t"})


def main(arguments: argparse.Namespace) -> int:
    setup = arguments.setup_file
    request = (Map if arguments.output else StreamedMap)(
        as_typed(arguments.function),
        as_typed(arguments.inputs),
        setup=read_script(setup, Path(setup).read_bytes) if setup else "",
        cwd=os.path.abspath(arguments.cwd) if arguments.cwd else "",
        output=os.path.abspath(arguments.output) if arguments.output else "",
        item_timeout_seconds=arguments.item_timeout,
        retry=arguments.retry,
        wait_seconds=0,
    )
    return run_until_signal(_run(request))


async def _run(request: Map) -> int:
    screen = _Screen()
    # The sweep forks from the Sage that answers first, so a warm-up would only take a core from it.
    async with Executor(history=True, client="map", warm=False) as executor:
        handle = await executor.submit(request, screen.on_event)
        result = await (handle.outcome() if handle.is_refused else screen.finished)
    is_incomplete = not result.progress or result.progress.ok < result.progress.done
    screen.report(result)
    return 1 if result.ok and is_incomplete else exit_status(result)


class _Screen:
    """Rows go to stdout. The bar, and whatever the items print, go to stderr."""

    def __init__(self) -> None:
        self.finished: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._has_bar = self._is_mid_line = False

    def on_event(self, event: Event) -> None:
        try:
            self._show(event)
        except BrokenPipeError as error:  # Its reader has had enough, as `head` does.
            if not self.finished.done():
                self.finished.set_exception(error)

    def _show(self, event: Event) -> None:
        if isinstance(event, CallAdvanced) and sys.stderr.isatty() and not self._is_mid_line:
            line = _bar(event.progress)[: shutil.get_terminal_size().columns - 1]
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
            self._has_bar = True
        elif isinstance(event, CallRows):
            self._clear_bar()
            text = "\n".join(map(_line, event.rows))
            print(printable(text) if sys.stdout.isatty() else text, flush=True)
        elif isinstance(event, CallOutput):
            self._say(event.text)
        elif isinstance(event, CallFinished):
            self._clear_bar()
            if not self.finished.done():
                self.finished.set_result(event.result)
            elif self.finished.cancelled() and event.result.progress:
                self.report(event.result)

    def report(self, result: Result) -> None:
        remarks = [f"Note: {note}" for note in result.notes_in(IN_A_SHELL)]
        remarks += [
            f"Check {check.verdict}: line {check.line}, {check.operation}: {check.evidence}"
            + (f"\nCorrection: {check.correction}" if check.correction else "")
            for check in result.checks or ()
            if check.verdict in _WARNINGS
        ]
        if (error := result.error) and error.kind != "cancelled":
            remarks += [error.traceback or f"{error.type}: {error.message}"]
            remarks += [f"Hint: {error.hint_in(IN_A_SHELL)}"] if error.hint else []
        if result.progress and (result.progress.done or not result.error):
            remarks += [f"{_counts(result.progress)}, in {_duration(result.elapsed_seconds)}"]
        text = "".join(f"{remark}\n" for remark in remarks)
        self._say(f"\n{text}" if self._is_mid_line else text)

    def _say(self, text: str) -> None:
        self._clear_bar()
        self._is_mid_line = not text.endswith("\n")
        print(printable(text) if sys.stderr.isatty() else text, end="", file=sys.stderr, flush=True)

    def _clear_bar(self) -> None:
        if self._has_bar:
            self._has_bar = False
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def _line(row: Row) -> str:
    cells = (str(row.index), row.input, row.status, row.result or row.error or "")
    marks = [check.verdict for check in (row.checks or ())[:1] if check.verdict in _WARNINGS]
    return "\t".join(cell.translate(_ON_ONE_LINE) for cell in (*cells, *marks))


def _bar(progress: Progress) -> str:
    if not progress.total:
        return _counts(progress)
    filled = "#" * (_BAR_WIDTH * min(progress.done, progress.total) // progress.total)
    left = f", {_duration(progress.eta_seconds)} left" if progress.eta_seconds else ""
    return f"[{filled:-<{_BAR_WIDTH}}] {_counts(progress)}{left}"


def _counts(progress: Progress) -> str:
    done = f"{progress.done:,}" + ("" if progress.total is None else f"/{progress.total:,}")
    failed = {"error": progress.error, "timeout": progress.timeout}
    counts = [f"{progress.ok:,} ok", *(f"{n:,} {name}" for name, n in failed.items() if n)]
    return f"{done}: {', '.join(counts)}"


def _duration(seconds: float) -> str:
    if seconds > 1e9:
        return "decades"
    return f"{seconds:.1f} s" if seconds < 60 else str(datetime.timedelta(seconds=round(seconds)))
