"""Send a sweep's batches to a Dask cluster. sagemath_mcp/dask_worker.py runs them there.

Dask runs a lost worker's task again. Rows count only once their task has returned, so none is doubled.
It gives up on a task once some workers have died with it, even if it only waited there. So a worker
announces each lone item that it begins, and only those deaths count against the item.
"""

import asyncio
import contextlib
import dataclasses
import os
import pkgutil
import secrets
from collections import Counter
from typing import Any, Self
from urllib.parse import urlsplit

from msgspec import structs

from ...protocol import sweeping as s
from ...values.requests import ClusterBatch, Map
from ...values.results import Error, Failure, Row
from ...values.settings import Settings, variable_of
from ..job import Job
from ..process.process import ProcessLost
from .supply import Batch, Supply, Window
from .table import FIRST_ROWS

BEGUN = "sagemath-mcp-begun"  # The topic of those announcements.

_CONNECT_SECONDS = 10
_CENSUS_SECONDS = 1
_BATCH_SECONDS = 1  # At the least. A batch repeats `setup`, which should be a small part of it.
_LARGEST_BATCH = 5000
_MAX_BATCH_BYTES = 4 << 20
_MAX_DEATHS = 4

_Items = list[tuple[int, s.PackedItem]]


@dataclasses.dataclass
class Report:
    """What a worker returns for a batch."""

    error: Error | None
    entries: list[tuple[Row, dict[str, str]]]  # Indexed within the batch; with a dict's columns.
    setup_seconds: float
    work_seconds: float
    stdout: str
    stderr: str


class Cluster:
    def __init__(self, settings: Settings, job: Job) -> None:
        self.notes: list[str] = []
        self._settings, self._job = settings, job
        self._size = 1
        self._workers: Counter[str | None] = Counter()  # By host.
        self._packing = asyncio.Lock()  # A window answers one request at a time.
        self._where = f"The cluster at {settings.cluster} ({variable_of('cluster')})"

    async def __aenter__(self) -> Self:
        try:
            self._dask: Any = await asyncio.to_thread(pkgutil.resolve_name, "distributed")
        except ImportError:
            raise Failure(
                "unavailable",
                f"{variable_of('cluster')} is set, but Dask is not installed.",
                type="ConfigurationError",
                hint="Install this package with its `cluster` extra, or `pip install distributed`.",
            ) from None
        self._run_batch = pkgutil.resolve_name("sagemath_mcp.dask_worker:run_batch")
        try:
            self._client = self._dask.Client(
                self._settings.cluster,
                asynchronous=True,
                set_as_default=False,
                timeout=_CONNECT_SECONDS,
            )
            await self._client
        except (OSError, ValueError, TypeError) as error:
            raise Failure("unavailable", f"{self._where} can't be reached: {error}") from None
        return self

    async def __aexit__(self, *exception: object) -> None:
        """Leaving cancels this client's tasks."""
        with contextlib.suppress(OSError):  # The scheduler has gone.
            async with asyncio.timeout(_CONNECT_SECONDS):
                await self._client.close()

    async def run(self, supply: Supply, request: Map, seed: int, prepared: s.Prepared) -> None:
        """Keep two batches out for each worker, as workers come and go."""
        self._supply = supply
        self._batch = ClusterBatch(
            request.function,
            request.inputs if prepared.inputs_define else "[]",
            setup=request.setup,
            cwd=request.cwd,
            item_timeout_seconds=request.item_timeout_seconds,
            wait_seconds=0,
            seed=seed,
            definitions=prepared.definitions,
            variables=prepared.variables,
        )
        couriers: list[asyncio.Task[None]] = []
        try:
            while not supply.is_finished:
                workers = await self._count_workers()
                self.notes = [] if workers else [f"{self._where} has no worker. The sweep waits."]
                supply.lanes = max(2 * workers, 1)
                couriers += (
                    asyncio.create_task(supply.serve(self._carry))
                    for _ in range(supply.lanes - len(couriers))
                )
                ended, _ = await asyncio.wait(
                    couriers, timeout=_CENSUS_SECONDS, return_when=asyncio.FIRST_EXCEPTION
                )
                for courier in ended:
                    courier.result()
            self.notes = []
        finally:
            for courier in couriers:
                courier.cancel()
            await asyncio.gather(*couriers, return_exceptions=True)

    async def _count_workers(self) -> int:
        try:
            addresses = await self._client.scheduler.ncores()
        except (OSError, AttributeError):  # A client that has closed has no scheduler.
            raise self._lost() from None
        self._workers = Counter(map(host_of, addresses))
        return len(addresses)

    def _lost(self) -> Failure:
        return Failure("unavailable", f"{self._where} was lost.")

    async def _carry(self, batch: Batch) -> int:
        if items := await self._pack(batch):
            await self._send(batch.window, items)
        return self._size

    async def _pack(self, batch: Batch) -> _Items:
        items, room = [], _MAX_BATCH_BYTES
        while batch.indexes and room > 0:
            request = s.PackItems(list(batch.indexes), self._settings.max_worker_json_bytes - 100)
            try:
                async with self._packing:
                    packed = await batch.window.process.ask(request, s.PackedItems)
            except ProcessLost:
                raise Failure("crash", "The worker ended while it pickled the inputs.") from None
            for item in packed.items[: len(batch.indexes)]:
                room -= len(item.pickle)
                if item.pickle:
                    items.append((batch.indexes.popleft(), item))
                else:
                    problem = f"PicklingError: The input can't travel to the cluster. {item.error}"
                    self._add_error(batch.window, batch.indexes.popleft(), item, problem)
        return items

    async def _send(self, window: Window, items: _Items) -> None:
        deaths = 0
        while deaths < _MAX_DEATHS:
            key = f"sweep-{secrets.token_hex(16)}"
            try:
                return self._take(await self._submit(items, key), window, items)
            except self._dask.KilledWorker:
                if len(items) > 1:
                    await self._send(window, items[: len(items) // 2])
                    return await self._send(window, items[len(items) // 2 :])
                try:
                    deaths += sum(begun == key for _, begun in await self._client.get_events(BEGUN))
                except (OSError, AttributeError):
                    raise self._lost() from None
        self._add_error(window, *items[0], "WorkerError: It ended each Dask worker that ran it.")

    async def _submit(self, items: _Items, key: str) -> Report:
        pickles = tuple(item.pickle for _, item in items)
        batch = structs.replace(self._batch, pickles=pickles, is_early=items[0][0] < FIRST_ROWS)
        try:
            inode = os.stat(batch.cwd).st_ino if batch.cwd else None
            report: Report = await self._client.submit(
                self._run_batch, batch, inode, self._workers, key=key
            )
        except self._dask.KilledWorker:
            raise
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise self._lost() from None
        except Exception as error:
            raise self._explain(error) from None
        return report

    def _explain(self, error: Exception) -> Failure:
        is_cancelled = isinstance(error, self._dask.client.FutureCancelledError)
        reason = getattr(error, "reason", None) if is_cancelled else None
        if self._client.status != "running" or reason == "scheduler-connection-lost":
            return self._lost()
        if is_cancelled:
            what = "was restarted" if reason == "scheduler-restart" else "cancelled a batch"
            return Failure("unavailable", f"{self._where} {what} while the sweep ran.")
        return Failure(
            "unavailable",
            f"{self._where} could not run a batch. {type(error).__name__}: {error}",
            hint="The scheduler and every worker need the same version of this package.",
        )

    def _take(self, report: Report, window: Window, items: _Items) -> None:
        self._job.stdout.feed(report.stdout.encode())
        self._job.stderr.feed(report.stderr.encode())
        for row, columns in report.entries:
            index, item = items[row.index]
            row = dataclasses.replace(row, index=index, input=item.input)
            self._supply.add_row(window, row, columns)
        if report.error:
            raise Failure.carrying(report.error)
        seconds = max(_BATCH_SECONDS, 10 * report.setup_seconds)
        fitting = len(items) * seconds / max(report.work_seconds, 1e-6)
        self._size = int(max(min(fitting, 8 * len(items), _LARGEST_BATCH), 1))

    def _add_error(self, window: Window, index: int, item: s.PackedItem, error: str) -> None:
        self._supply.add_row(
            window, Row(index=index, input=item.input, status="error", error=error)
        )


def host_of(address: str) -> str | None:
    return urlsplit(address).hostname
