"""Sample a worker's memory, processes and folder, and say when one passes its cap."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable

from ...values.results import Failure
from ...values.settings import Settings, variable_of
from ..process import usage
from ..process.workspace import Workspace

SAMPLE_SECONDS = 0.02
_DISK_SECONDS = 0.05
_REPORT_SECONDS = 0.5
_MB = 1 << 20
_MAX_ZOMBIES = 4096  # Until they are collected, between calls, each holds a pid of the system's.


async def memory_bytes(workspace: Workspace, descendants: list[int], exact_above: int = 0) -> int:
    """What the call holds beyond the template's memory.

    Private memory would read 0 once a standby shares it, and summed RSS counts it once for each
    fork. So take the worker's resident size, or the tree's proportional size if that is greater.
    """
    pids = [workspace.process.pid, *descendants]
    sizes = [usage.resident_bytes(pid) for pid in pids]
    total = sum(sizes)
    if descendants and total - workspace.shared_bytes > exact_above:
        shares = await asyncio.to_thread(lambda: sum(map(usage.proportional_bytes, pids)))
        total = max(sizes[0], shares)
    return max(total - workspace.shared_bytes, 0)


async def disk_bytes(workspace: Workspace) -> int:
    pids = [workspace.process.pid, *workspace.descendants()]
    copies = {copy.folder for copy in workspace.copies}  # Each has its own cap.
    return await asyncio.to_thread(usage.disk_bytes, workspace.folder, pids, copies)


class Monitor:
    """Samples until closed. A call that ends within one period costs only a timer."""

    def __init__(
        self,
        workspace: Workspace,
        settings: Settings,
        on_breach: Callable[[Failure], None],
        on_sample: Callable[[float, int], None] | None = None,
        period: float = SAMPLE_SECONDS,
    ) -> None:
        self._workspace, self._settings = workspace, settings
        self._on_breach, self._on_sample = on_breach, on_sample
        self._period = period
        self._tasks: list[asyncio.Task[None]] = []
        self._timer = asyncio.get_running_loop().call_later(period, self._begin)

    def close(self) -> None:
        self._timer.cancel()
        for task in self._tasks:
            task.cancel()

    def _begin(self) -> None:
        self._tasks = [asyncio.create_task(self._repeat(self.check_processes, self._period))]
        period = max(self._period, _DISK_SECONDS)
        self._tasks.append(asyncio.create_task(self._repeat(self.check_disk, period)))
        if self._on_sample:
            self._tasks.append(asyncio.create_task(self._report(self._on_sample)))

    async def _repeat(self, check: Callable[[], Awaitable[None]], period: float) -> None:
        while True:
            began = time.monotonic()
            try:
                with contextlib.suppress(OSError):  # Out of descriptors: try again next time.
                    await check()
            except Failure as breach:
                self._on_breach(breach)
                return
            await asyncio.sleep(max(period, time.monotonic() - began))

    async def check_processes(self) -> None:
        descendants = self._workspace.descendants()
        cap = self._settings.max_processes
        if cap and len(descendants) + 1 > cap:
            living = [pid for pid in descendants if not usage.is_zombie(pid)]
            # The list is old by now, but whatever it says still lives was alive all along.
            if len(living) + 1 > cap:
                raise _breach("processes", "max_processes", f"ran more than {cap} processes")
            if len(descendants) > cap + _MAX_ZOMBIES:
                what = f"left over {_MAX_ZOMBIES:,} ended processes uncollected"
                raise _breach("processes", "max_processes", what)
            descendants = living
        cap = self._settings.max_memory_mb
        if cap and await memory_bytes(self._workspace, descendants, cap * _MB) > cap * _MB:
            raise _breach("memory", "max_memory_mb", f"used more than {cap:,} MB of memory")

    async def check_disk(self) -> None:
        workspace, cap = self._workspace, self._settings.max_disk_mb
        if not cap:
            return
        size = await disk_bytes(workspace)
        if size > max(cap * _MB, workspace.disk_allowance):
            raise _breach("disk", "max_disk_mb", f"kept more than {cap:,} MB in its working folder")
        workspace.disk_allowance = min(workspace.disk_allowance, size + _MB)

    async def _report(self, on_sample: Callable[[float, int], None]) -> None:
        previous: tuple[float, float] | None = None
        while True:
            with contextlib.suppress(OSError):  # Out of descriptors: try again next time.
                descendants = self._workspace.descendants()
                pids = [self._workspace.process.pid, *descendants]
                now, cpu = time.monotonic(), sum(map(usage.cpu_seconds, pids))
                if previous:
                    percent = max(100 * (cpu - previous[1]) / (now - previous[0]), 0)
                    on_sample(percent, await memory_bytes(self._workspace, descendants, 64 * _MB))
                previous = now, cpu
            await asyncio.sleep(_REPORT_SECONDS)


def _breach(limit: str, key: str, what: str) -> Failure:
    hint = f"Use a smaller case, or raise {key} in config.toml and restart."
    return Failure("limit", f"The call {what} ({variable_of(key)}).", hint=hint, limit=limit)
