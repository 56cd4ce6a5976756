"""One sweep, from its request to its answer."""

import asyncio
import contextlib
import dataclasses
import hashlib
import json
import secrets
import time
from collections.abc import Awaitable, Callable, Coroutine
from pathlib import Path
from typing import Any

from ...events import CallAdvanced, CallOutput, CallRows, CallSampled, Phases
from ...protocol import messages as m
from ...protocol import sweeping as s
from ...requests import ClusterBatch, Map, StreamedMap
from ...results import Failure, Result
from ...settings import Settings, variable_of
from ..calls import reply
from ..calls.hosts import check_folder
from ..calls.limits import Monitor
from ..job import Job
from ..process import usage
from ..process.capture import Capture
from ..process.process import ProcessLost
from ..process.workspace import Workspace
from .cluster import Cluster
from .lanes import Lane
from .output import OutputFile
from .supply import Supply
from .table import FIRST_ROWS, Entry, Table

_REPORT_SECONDS = 0.25
_MAX_NOTES = 10
_MB = 1 << 20


class Sweep:
    def __init__(
        self,
        job: Job,
        request: Map,
        output: Path | None,
        settings: Settings,
        fork: Callable[[], Awaitable[Workspace]],
        cores: asyncio.Semaphore,
    ) -> None:
        """`fork` gives the source. A lane holds one of the `cores` while it runs a batch."""
        self._job, self._request, self._settings = job, request, settings
        self._fork, self._cores = fork, cores
        identity = _digest(request.function, request.inputs)
        file = OutputFile(output, identity, request.retry) if output else None
        self._table = Table(file, self._pass_on)
        self._source: Workspace | None = None
        self._supply: Supply | None = None
        self._lanes: list[Lane] = []
        self._cluster: Cluster | None = None
        self._notes: list[str] = []
        self._cpu: tuple[float, dict[int, float]] = (time.monotonic(), {})
        self._evaluation_began: float | None = None
        job.needs_slot, job.reply_after, job.extend = False, request.wait_seconds, self._extend
        job.stdout, job.stderr = (self._capture(stream) for stream in ("stdout", "stderr"))

    async def run(self) -> None:
        failure = None
        try:
            async with contextlib.AsyncExitStack() as stack:
                stack.push_async_callback(self._table.close)
                stack.push_async_callback(self._end_processes)
                async with self._job.stoppable(self._job.call.timeout_seconds):
                    await self._sweep(stack)
        except Failure as error:
            failure = error
        except TimeoutError:
            limit = (
                f"{self._job.call.timeout_seconds:g} s ({variable_of('max_background_seconds')})"
            )
            failure = Failure("timeout", f"The sweep did not finish within {limit}.")
        if failure and self._table.file and self._table.new_count:
            self._notes.append("The same request goes on from the rows that are in the file.")
        elapsed = self._job.elapsed_seconds
        start = elapsed if self._evaluation_began is None else self._evaluation_began
        phases = Phases(queue=self._job.queue_seconds, start=start, evaluation=elapsed - start)
        self._job.answer(Result(error=failure.error if failure else None), phases)

    async def _sweep(self, stack: contextlib.AsyncExitStack) -> None:
        request, settings, table = self._request, self._settings, self._table
        seed = request.seed if isinstance(request, ClusterBatch) else None
        # The copy comes first, so that the session's next call needn't wait for a large file.
        source = self._source = await self._fork()
        check_folder(request.cwd)
        await table.open()
        if settings.cluster:
            seed = secrets.randbits(62)  # So that a random `setup` is the same on every machine.
            self._cluster = Cluster(settings, request, seed, table, self._job)
            await stack.enter_async_context(self._cluster)
        self._follow(source)
        stack.callback(Monitor(source, settings, self._job.stop, period=0.05).close)
        await self._prepare(source, seed)
        self._evaluation_began = self._job.elapsed_seconds
        supply = self._supply = Supply(source, table)
        if self._cluster:
            runs = [self._cluster.run(supply)]
        else:
            supply.lanes = settings.map_workers
            seconds = request.item_timeout_seconds
            self._lanes = [
                Lane(supply, table, settings, seconds, self._cores, self._follow)
                for _ in range(supply.lanes)
            ]
            runs = [lane.run() for lane in self._lanes]
        await _together([supply.read_all(), *runs], meanwhile=self._report())
        if supply.problem:
            raise supply.problem
        await table.flush(even_nothing=True)

    async def _prepare(self, source: Workspace, seed: int | None) -> None:
        request, worker = self._request, source.process
        pickles = list(request.pickles) if isinstance(request, ClusterBatch) else []
        cap = self._settings.max_result_chars
        try:
            for code in (f"set_random_seed({seed})",) * (seed is not None) + (request.setup,):
                worker.send(m.Evaluate(code, "<setup>", request.cwd, True, 0, 0))
                await worker.receive(m.Begun)
                _raise_if_failed("setup", await worker.receive(m.Done), cap)
            worker.send(s.Prepare(request.function, request.inputs, pickles, cap))
            prepared = await worker.receive(s.Prepared, s.NotPrepared)
        except ProcessLost:
            raise await reply.crash(worker) from None
        if isinstance(prepared, s.NotPrepared):
            _raise_if_failed(prepared.part, prepared.done, cap)
        assert isinstance(prepared, s.Prepared)
        self._table.total = prepared.total
        if file := self._table.file:
            self._notes += file.check_definitions(_digest(self._request.setup, prepared.digest))

    async def _end_processes(self) -> None:
        await asyncio.gather(*(lane.close() for lane in self._lanes))
        if self._supply:
            await self._supply.close()
        if source := self._source:
            await source.process.stop()
            source.stdout.drain()
            source.stderr.drain()
            await source.destroy()

    def _capture(self, stream: str) -> Capture:
        capture, job = Capture(self._settings.max_stream_bytes), self._job
        capture.on_text = lambda text: job.emit(CallOutput(id=job.id, stream=stream, text=text))
        return capture

    def _follow(self, workspace: Workspace) -> None:
        """All the processes print into the job's two streams."""
        workspace.stdout.capture, workspace.stderr.capture = self._job.stdout, self._job.stderr
        for note in reply.notes(workspace.process.first_notes):
            if note not in self._notes and len(self._notes) < _MAX_NOTES:
                self._notes.append(note)

    def _pass_on(self, entries: list[Entry]) -> None:
        if isinstance(self._request, StreamedMap):
            rows, columns = zip(*entries, strict=True)
            self._job.tell_sender(CallRows(id=self._job.id, rows=rows, columns=columns))

    async def _report(self) -> None:
        while True:
            await self._table.flush()
            self._job.emit(CallAdvanced(id=self._job.id, progress=self._table.progress()))
            with contextlib.suppress(OSError):  # Out of descriptors: try again next time.
                self._sample()
            await asyncio.sleep(_REPORT_SECONDS)

    def _sample(self) -> None:
        """Besides each lane's own cap, together they may hold only what all calls at once could."""
        assert self._source is not None
        job, source = self._job, self._source
        pids = {lane: lane.workspace.process.pid for lane in self._lanes if lane.workspace}
        shared = usage.resident_bytes(source.process.pid)
        sizes = {lane: max(usage.resident_bytes(pid) - shared, 0) for lane, pid in pids.items()}
        cap = self._settings.max_memory_mb * self._settings.workers
        if cap and sum(sizes.values()) > cap * _MB:
            message = (
                f"It was the largest of items that together used more than {cap:,} MB of memory. "
                f"{variable_of('map_workers')} sets how many run at once."
            )
            max(sizes, key=sizes.__getitem__).stop_item(Failure("limit", message, limit="memory"))
        (then, before), now = self._cpu, time.monotonic()
        used = {pid: usage.cpu_seconds(pid) for pid in (source.process.pid, *pids.values())}
        self._cpu = now, used
        busy = sum(max(seconds - before.get(pid, seconds), 0) for pid, seconds in used.items())
        job.emit(
            CallSampled(
                id=job.id,
                pid=source.process.pid,
                cpu_percent=100 * busy / (now - then),
                memory_bytes=sum(sizes.values()) + max(shared - source.shared_bytes, 0),
                stdout_bytes=job.stdout.total_bytes,
                stderr_bytes=job.stderr.total_bytes,
                stdout_tail=job.stdout.tail,
                stderr_tail=job.stderr.tail,
            )
        )

    def _extend(self, result: Result) -> Result:
        table = self._table
        progress = table.progress()
        rows, were_cut = table.first_rows(self._settings.max_result_chars)
        notes = [*table.notes, *self._notes, *(self._cluster.notes if self._cluster else ())]
        is_partial = were_cut or progress.done > FIRST_ROWS
        if is_partial and not table.file and not isinstance(self._request, StreamedMap):
            notes.append(
                f"Only the first {FIRST_ROWS} rows are kept, shortened. `output` keeps all."
            )
        if result.error:
            progress = dataclasses.replace(progress, eta_seconds=None)
        return dataclasses.replace(result, progress=progress, rows=rows, notes=tuple(notes))


def _digest(*texts: str) -> str:
    lines = [text.lstrip("\ufeff").strip().splitlines() for text in texts]
    return hashlib.sha256(json.dumps(lines).encode()).hexdigest()


def _raise_if_failed(part: str, done: m.Done, cap: int) -> None:
    if error := reply.value_or_error(done, cap).get("error"):
        failure = Failure("code", error.message, type=error.type)
        failure.error = dataclasses.replace(error, message=f"In {part}: {error.message}")
        raise failure


async def _together(
    works: list[Coroutine[Any, Any, None]], meanwhile: Coroutine[Any, Any, None]
) -> None:
    """The first to fail ends the others."""
    try:
        async with asyncio.TaskGroup() as group:
            side = group.create_task(meanwhile)
            await asyncio.wait([group.create_task(work) for work in works])
            side.cancel()
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
