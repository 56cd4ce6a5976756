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
from ..syntax.scripts import decode_script
from ..values.requests import Map, StreamedMap
from ..values.results import Progress, Result, Row
from ..values.text import printable
from .hints import IN_A_SHELL
from .usage import UsageError, run_until_signal

_BAR_WIDTH = 20
_WARNINGS = ("disagrees", "doubtful")
_ON_ONE_LINE = str.maketrans({"\n": "\\n", "\r": "\\r", "\t": "\\t"})


def main(arguments: argparse.Namespace) -> int:
    request = (Map if arguments.output else StreamedMap)(
        os.fsencode(arguments.function).decode(errors="surrogateescape"),  # Whatever the locale.
        os.fsencode(arguments.inputs).decode(errors="surrogateescape"),
        setup=_read(arguments.setup_file) if arguments.setup_file else "",
        cwd=os.path.abspath(arguments.cwd) if arguments.cwd else "",
        output=os.path.abspath(arguments.output) if arguments.output else "",
        item_timeout_seconds=arguments.item_timeout,
        retry=arguments.retry,
        wait_seconds=0,
    )
    return run_until_signal(_run(request))


def _read(name: str) -> str:
    try:
        return decode_script(Path(name).read_bytes())
    except OSError as error:
        raise UsageError(f"{name}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"{name}: {error}.") from None


async def _run(request: Map) -> int:
    screen = _Screen()
    # The sweep forks from the Sage that answers first, so a warm-up would only take a core from it.
    async with Executor(history=True, client="map", warm=False) as executor:
        handle = await executor.submit(request, screen.on_event)
        result = await (handle.outcome() if handle.is_refused else screen.finished)
    if result.error:
        return screen.report(result, 2 if result.error.kind in ("invalid", "unavailable") else 1)
    if not result.progress or result.progress.ok < result.progress.done:
        return screen.report(result, 1)
    is_wrong = any(check.verdict == "disagrees" for check in result.checks or ())
    return screen.report(result, 3 if is_wrong else 0)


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
                self.report(event.result, 0)

    def report(self, result: Result, status: int) -> int:
        remarks = [f"Note: {note}" for note in result.notes_in(IN_A_SHELL)]
        remarks += [
            f"Check {check.verdict}: line {check.line}, {check.operation}: {check.evidence}"
            for check in result.checks or ()
            if check.verdict in _WARNINGS
        ]
        if (error := result.error) and error.kind != "cancelled":
            remarks += [error.traceback or f"{error.type}: {error.message}"]
            remarks += [f"Hint: {error.hint_in(IN_A_SHELL)}"] if error.hint else []
        if result.progress and (result.progress.done or not result.error):
            remarks += [f"{_counts(result.progress)}, in {_duration(result.elapsed_seconds)}"]
        self._say("\n" * self._is_mid_line + "".join(f"{remark}\n" for remark in remarks))
        return status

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
