"""Keep one Sage running that is never given user code, and fork workers from it."""

import asyncio
import contextlib
import itertools
import os
import time
from collections.abc import Callable

from ...results import Failure
from ...settings import ConfigurationError, Settings
from ...system import confine
from ..process import usage
from ..process.capture import Stream
from ..process.channel import Garbage, required
from ..process.folders import RunFolder
from ..process.process import Process, ProcessLost
from ..process.tree import Tree
from ..process.workspace import Workspace
from ..tasks import Tasks
from . import invocation
from .locate import find_sage
from .spares import Spares

_START_SECONDS = 300  # The first start of a new Sage compiles all its bytecode.
_STABLE_SECONDS = 30
_MAX_SPARES = 4
_MAX_BACKOFF_SECONDS = 10
_TEMPLATE_OOM_SCORE = 300


class Template:
    def __init__(
        self, settings: Settings, tasks: Tasks, on_change: Callable[[], None], *, warm: bool
    ) -> None:
        self.state = "stopped"
        self.executable = self.version = self.library = ""
        self.tree = Tree(settings.max_worker_json_bytes)
        self.refusal: str | None = None  # Why nothing may run.
        self._settings, self._tasks, self._on_change = settings, tasks, on_change
        self._warm = warm
        self._folder: RunFolder | None = None
        self._process: Process | None = None
        self._starting: asyncio.Task[Process] | None = None
        self.spares = Spares(tasks, self._fork)
        self._numbers = itertools.count(1)
        self._failures = 0
        self._next_start = 0.0
        self._lives: set[asyncio.Task[None]] = set()

    @property
    def folder(self) -> str:
        self._folder = self._folder or RunFolder()
        os.makedirs(self._folder.path, 0o700, exist_ok=True)  # A call may have removed it.
        return self._folder.path

    def start(self) -> asyncio.Task[Process]:
        """Start Sage, unless it is running or starting."""
        starting = self._starting
        if starting and starting.done():
            failed = starting.cancelled() or starting.exception()
            if not failed and self._process and not self._process.is_lost:
                return starting
            # Within the back-off, a Sage that failed to start gives the same answer again.
            if not failed or time.monotonic() >= self._next_start:
                starting = None
        self._starting = starting or self._tasks.start(self._start())
        return self._starting

    async def ready(self) -> Process:
        if self.state == "closed":
            raise Failure("cancelled", "The Executor is closed.")
        await asyncio.shield(self.start())
        assert self._process is not None
        return self._process

    async def _fork(self) -> Workspace:
        problem = ""
        for _ in range(4):
            template = await self.ready()
            try:
                folder = os.path.join(self.folder, str(next(self._numbers)))
                return await Workspace.fork(template, self.tree, folder, self._settings)
            except TimeoutError:
                problem = "the template did not answer"
                template.kill()
            except ProcessLost as lost:
                problem = str(lost) or "it ended at once"
            except OSError as error:
                problem = str(error)
                break
        if "strict mode" in problem:
            raise Failure("unavailable", problem.partition(": ")[2], type="ConfigurationError")
        raise Failure("unavailable", f"A worker could not be started: {problem}.")

    async def _start(self) -> Process:
        try:
            if (delay := self._next_start - time.monotonic()) > 0:
                await asyncio.sleep(delay)
            self._set_state("starting")
            process, log = self._spawn()
        except ConfigurationError as error:
            self._set_state("failed")
            raise Failure("unavailable", str(error), type="ConfigurationError") from None
        except OSError as error:
            self._set_state("failed")
            raise Failure("unavailable", f"Sage could not be started: {error}.") from None
        try:
            async with asyncio.timeout(_START_SECONDS):
                hello = await process.receive("hello")
            process.sage_pid = required(hello, "pid", int)
            self.version, self.library = required(hello, "version", str), hello.get("library", "")
        except (ProcessLost, TimeoutError, Garbage) as error:
            end = await process.explain_end()
            output = log.take().text.strip()[-4000:]
            log.close()
            self._back_off()
            self._set_state("failed")
            end = (
                f"gave no answer in {_START_SECONDS} s" if isinstance(error, TimeoutError) else end
            )
            message = f"Sage ({self.executable}) did not start: {end}.\n{output}".strip()
            raise Failure("unavailable", message, hint="`sagemath-mcp doctor` checks it.") from None
        except asyncio.CancelledError:
            log.close()
            raise
        usage.offer_to_oom_killer(process.sage_pid, _TEMPLATE_OOM_SCORE)
        self._process = process
        self._set_state("warming" if self._warm else "ready")
        life = self._tasks.start(self._live(process))
        self._lives.add(life)
        life.add_done_callback(self._lives.discard)
        life.add_done_callback(lambda _: log.close())
        return process

    def _spawn(self) -> tuple[Process, Stream]:
        if self.refusal:
            raise ConfigurationError(self.refusal)
        is_confined = self._settings.sandbox == "strict"
        if is_confined and (obstacle := confine.obstacle()):
            raise ConfigurationError(
                f"SAGEMATH_MCP_SANDBOX=strict can't be given here: {obstacle}."
            )
        self.executable = find_sage(self._settings)
        log = Stream(100_000)
        try:
            argv = invocation.command(self.executable)
            environment = invocation.environment(self.folder, is_confined=is_confined)
            return self.tree.spawn(argv, environment, self.folder, log.far_end), log
        except OSError:
            log.close()
            raise

    async def _live(self, process: Process) -> None:
        """Warm up, then wait for the template's end, and start another."""
        began = time.monotonic()
        if self._warm:
            self.spares.refill()
            if warmed := await self._warm_copy(process):
                cold, process = process, warmed
                self._process = warmed
                self._set_state("ready")
                await asyncio.shield(self._tasks.start(self.spares.renew()))
                await cold.stop()
            elif not process.is_lost:
                self._set_state("ready")
        with contextlib.suppress(ProcessLost):
            await process.receive()
        process.kill()
        if time.monotonic() - began > _STABLE_SECONDS:
            self._failures = 0
        if process is self._process:
            self._back_off()
            if self.state != "starting":
                self._set_state("restarting")
            self.start()

    async def _warm_copy(self, cold: Process) -> Process | None:
        """A process can't fork while it warms up, so the cold one serves in the meantime."""
        copy = None
        try:
            copy = await cold.fork("template")
            copy.send("warm")
            async with asyncio.timeout(_START_SECONDS):
                await copy.receive("warmed")
            if cold is self._process and self._starting and self._starting.done():
                return copy
        except (ProcessLost, OSError):
            pass  # Calls are slower from the cold template, but they are right.
        if copy:
            await copy.stop()
        return None

    def _back_off(self) -> None:
        self._next_start = time.monotonic() + min(0.05 * 2**self._failures, _MAX_BACKOFF_SECONDS)
        self._failures = min(self._failures + 1, 16)

    def _set_state(self, state: str) -> None:
        if self.state not in (state, "closed"):
            self.state = state
            can_fork = self._warm and state in ("warming", "ready")
            self.spares.wanted = min(self._settings.workers, _MAX_SPARES) if can_fork else 0
            self._on_change()

    async def close(self) -> None:
        self.state, self.spares.wanted = "closed", 0
        for task in (self._starting, *self._lives):
            if task:
                task.cancel()
        await self.tree.close()
        await self.spares.renew()
        await self._tasks.wait()
        if self._folder:
            await asyncio.to_thread(self._folder.remove)
            self._folder = None
