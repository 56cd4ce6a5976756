"""Read the inputs a window at a time, a little ahead of the work, and hand them out in batches."""

import asyncio
import dataclasses
from collections import deque
from collections.abc import Awaitable, Callable

from ...protocol import messages as m
from ...protocol import sweeping as s
from ...values.results import Failure, Row, invalid
from ..calls import reply
from ..process.process import Process, ProcessLost
from ..process.workspace import Workspace
from .log import Entry
from .table import Table

_LARGEST_WINDOW = 20_000
_WINDOW_SECONDS = 60  # Of work. Each window costs a new fork for every lane.
_FIRST_WINDOW = 32  # For each lane, from a generator.
_BYTES_PER_INPUT = 40  # In an InputsRead.
_KNOWN_AT_ONCE = 4096
_MAX_LIBRARIES = 100


@dataclasses.dataclass(eq=False)
class Window:
    process: Process
    waiting: deque[int]
    marks: dict[int, int]  # Each input's fingerprint, if there is a file.
    users: int = 0  # Batches that are out, and lanes that were forked from it.


@dataclasses.dataclass
class Batch:
    window: Window
    indexes: deque[int]  # Each is removed as it gets its row.


class Supply:
    def __init__(self, source: Workspace, table: Table) -> None:
        self.source = source
        self.lanes = 1
        self.problem: Failure | None = None  # Why the inputs ended early.
        self._table = table
        self._windows: list[Window] = []
        self._position = 0
        self._libraries: list[str] = []
        self._has_ended = False
        self._batches_out = 0
        self._changed = asyncio.Event()

    @property
    def is_finished(self) -> bool:
        return self._has_ended and not self._waiting and not self._batches_out

    @property
    def _waiting(self) -> int:
        return sum(len(window.waiting) for window in self._windows)

    async def serve(self, run: Callable[[Batch], Awaitable[int]]) -> None:
        """Hand batches to a lane or a cluster until all is done. `run` returns the next one's size."""
        size = 1
        while batch := await self._take(size):
            size = await run(batch)
            await self._settle(batch)

    def add_row(
        self, window: Window, row: Row, columns: dict[str, str] | None = None, advice: str = ""
    ) -> None:
        self._table.add(Entry(row, columns or {}, window.marks.pop(row.index, None)), advice)

    @property
    def wants_advice(self) -> bool:
        return not self._table.has_advice

    def load_ahead(self, libraries: list[str]) -> None:
        """An item loaded these. Without this, each new fork would take as long again."""
        room = _MAX_LIBRARIES - len(self._libraries)
        if new := [name[:200] for name in libraries if name not in self._libraries][:room]:
            self._libraries += new
            for window in self._windows:
                window.process.send(s.LoadAhead(new))

    async def _take(self, most: int) -> Batch | None:
        """Wait for a batch. None means that every input has its row."""
        while not self._waiting:
            if self.is_finished:
                return None
            await self._changed.wait()
        window = next(window for window in self._windows if window.waiting)
        # Near the end batches shrink, so that all lanes finish together.
        count = min(most, len(window.waiting), max(self._waiting // self.lanes, 1))
        window.users += 1
        self._batches_out += 1
        self._table.start_clock()
        batch = Batch(window, deque(window.waiting.popleft() for _ in range(count)))
        self._announce()
        return batch

    async def _settle(self, batch: Batch) -> None:
        """Take back whatever has no row."""
        batch.window.waiting.extendleft(reversed(batch.indexes))
        self._batches_out -= 1
        self._announce()
        await self.release(batch.window)
        await self._table.make_room()

    async def release(self, window: Window) -> None:
        window.users -= 1
        if not window.users and not window.waiting:
            await window.process.stop()
            self._windows.remove(window)

    async def close(self) -> None:
        await asyncio.gather(*(window.process.stop() for window in self._windows))

    def _announce(self) -> None:
        self._changed.set()
        self._changed.clear()

    async def read_all(self) -> None:
        try:
            await self.source.process.ask(s.LetOrphansPass(), m.Ready)
            has_ended = False
            while not has_ended:
                while self._waiting > self._window_size() // 4:
                    await self._changed.wait()
                marks, has_ended = await self._read_window()
                if marks:
                    await self._add_window(marks)
        except (ProcessLost, OSError):  # The windows that were read can still be run.
            crash = (await reply.crash(self.source.process)).error.message
            self.problem = Failure("crash", f"Reading stopped at input {self._position:,}. {crash}")
        self._has_ended = True
        self._announce()

    async def _add_window(self, marks: dict[int, int]) -> None:
        # It lets go of the pipes of child programs, which a generator may be reading.
        process = await self.source.process.fork(m.ForkCheckpoint(has_children=True, zombies=[]))
        process.send(s.LetOrphansPass())
        self._windows.append(Window(process, deque(), marks))
        process.send(s.LoadAhead(self._libraries))
        await process.receive(m.Ready)
        self._windows[-1].waiting = deque(marks)
        self._announce()

    def _window_size(self) -> int:
        wanted = max(self._table.rate * _WINDOW_SECONDS, _FIRST_WINDOW * self.lanes)
        return int(min(wanted, _LARGEST_WINDOW))

    async def _read_window(self) -> tuple[dict[int, int], bool]:
        """Return marks by index. Inputs that the file knows come first, and must be as they were."""
        ledger, marks = self._table.ledger, dict[int, int]()
        most = self.source.process.guard.max_bytes // _BYTES_PER_INPUT - 150
        while True:
            start, is_known = self._position, self._position < ledger.end
            wanted = min(_KNOWN_AT_ONCE, ledger.end - start) if is_known else self._window_size()
            request = s.ReadInputs(
                min(wanted, most), begins_window=not marks, wants_marks=bool(self._table.file)
            )
            if is_known:
                request.done = ledger.done_from(start, request.count)
                request.wants_text_marks = ledger.needs_texts
            read = await self.source.process.ask(request, s.InputsRead)
            count = min(max(read.count, 0), request.count)
            self._position += count
            if read.error:
                kind, _, message = read.error[:1000].partition(": ")
                message = f"inputs failed at index {self._position:,}: {message or kind}"
                self.problem = Failure("code", message, type=kind)
                if is_known:
                    raise self.problem
            given = [mark % (1 << 63) for mark in read.marks[:count]]
            given += [0] * (count - len(given))
            if is_known:
                self._compare(start, given, read.text_marks, request.count)
            marks.update(
                (start + k, mark) for k, mark in enumerate(given) if request.done[k : k + 1] != "1"
            )
            if read.has_ended or self._position > (self._table.total or self._position):
                self._table.total = self._position if read.has_ended else None
            if not is_known or len(marks) >= _LARGEST_WINDOW:
                return marks, read.has_ended or bool(read.error)

    def _compare(self, start: int, marks: list[int], text_marks: list[int], expected: int) -> None:
        assert self._table.file is not None
        if (index := self._table.ledger.first_difference(start, marks, text_marks)) is not None:
            problem = f"the first that differs has index {index:,}"
        elif len(marks) < expected:
            problem = f"it has more than these {start + len(marks):,}"
        else:
            return
        raise invalid(
            f"{self._table.file.path} has other inputs than these: {problem}.",
            "Inputs must come in the same order each time; for random ones, call "
            "set_random_seed in setup. Or give output another name.",
        )
