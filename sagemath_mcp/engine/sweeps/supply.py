"""Read the inputs a window at a time, a little ahead of the work, and hand them out in batches."""

import asyncio
import dataclasses
from collections import deque

from ...protocol import messages as m
from ...protocol import sweeping as s
from ...results import Failure, invalid
from ..calls import reply
from ..process.process import Process, ProcessLost
from ..process.workspace import Workspace
from .ledger import BLOCK
from .table import Table

_LARGEST_WINDOW = 20_000
_WINDOW_SECONDS = 60  # Of work. Each window costs a new fork for every lane.
_FIRST_WINDOW = 32  # For each lane, from a generator.


@dataclasses.dataclass(eq=False)
class Window:
    process: Process
    waiting: deque[int]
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
        self._has_ended = False
        self._batches_out = 0
        self._changed = asyncio.Event()

    @property
    def is_finished(self) -> bool:
        return self._has_ended and not self._waiting and not self._batches_out

    @property
    def _waiting(self) -> int:
        return sum(len(window.waiting) for window in self._windows)

    async def take(self, most: int) -> Batch | None:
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

    async def settle(self, batch: Batch) -> None:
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
                indexes, has_ended = await self._read_window()
                if indexes:
                    await self._add_window(indexes)
        except (ProcessLost, OSError):  # The windows that were read can still be run.
            crash = (await reply.crash(self.source.process)).error.message
            self.problem = Failure("crash", f"Reading stopped at input {self._position:,}. {crash}")
        self._has_ended = True
        self._announce()

    async def _add_window(self, indexes: deque[int]) -> None:
        # It lets go of the pipes of child programs, which a generator may be reading.
        process = await self.source.process.fork(m.ForkCheckpoint(has_children=True, zombies=[]))
        process.send(s.LetOrphansPass())
        self._windows.append(Window(process, deque()))
        await process.receive(m.Ready)
        self._windows[-1].waiting = indexes
        self._announce()

    def _window_size(self) -> int:
        wanted = max(self._table.rate * _WINDOW_SECONDS, _FIRST_WINDOW * self.lanes)
        return int(min(wanted, _LARGEST_WINDOW))

    async def _read_window(self) -> tuple[deque[int], bool]:
        """Inputs that the file knows are read first, and must be the same as then."""
        ledger, indexes = self._table.ledger, deque[int]()
        while True:
            start, is_known = self._position, self._position < ledger.end
            block = ledger.block_at(start)
            request = s.ReadInputs(self._window_size(), begins_window=not indexes)
            if is_known:
                request.count = min(BLOCK, ledger.end - start)
                request.done, request.marked = f"{block.done:x}", f"{block.marked:x}"
            read = await self.source.process.ask(request, s.InputsRead)
            count = min(max(read.count, 0), request.count)
            self._position += count
            if read.error:
                kind, _, message = read.error[:1000].partition(": ")
                message = f"inputs failed at index {self._position:,}: {message or kind}"
                self.problem = Failure("code", message, type=kind)
                if is_known:
                    raise self.problem
            if is_known and (count, read.checksum) != (request.count, block.checksum):
                assert self._table.file is not None
                raise invalid(
                    f"{self._table.file.path} has other inputs than these, between index {start:,} "
                    f"and {start + request.count - 1:,}.",
                    "Inputs must come in the same order each time; for random ones, call "
                    "set_random_seed in setup. Or give output another name.",
                )
            done = block.done if is_known else 0
            indexes.extend(start + k for k in range(count) if not done >> k & 1)
            if read.has_ended or self._position > (self._table.total or self._position):
                self._table.total = self._position if read.has_ended else None
            if not is_known or len(indexes) >= _LARGEST_WINDOW:
                return indexes, read.has_ended or bool(read.error)
