"""Run one job on a worker: the conversation, its deadline and its result."""

import asyncio
import contextlib
from typing import Any

from ..events import CallOutput, CallSampled, Events, Phases
from ..results import Error, Failure, Image, Result
from ..settings import Settings
from . import images, reply
from .hosts import Host
from .job import Job
from .limits import Monitor
from .process import usage
from .process.channel import Garbage, Message, optional
from .process.process import ProcessLost
from .process.workspace import Workspace

LATEX_SECONDS = 3
_ATTEMPTS = 3


class Call:
    def __init__(
        self, job: Job, host: Host, settings: Settings, events: Events, store: images.ImageStore
    ) -> None:
        self._job, self._host, self._settings = job, host, settings
        self._events, self._store = events, store
        self._caps = reply.caps(settings)
        self._workspace: Workspace | None = None  # Set once the code was sent.
        self._monitor: Monitor | None = None
        self._fields: dict[str, Any] = (
            {"latex_truncated": False} if job.request.include_latex else {}
        )
        self._notes: list[str] = []
        self._images: list[Image] = []
        self._image_bytes = 0
        self._returned_files: set[str] = set()
        self._start_seconds: float | None = None
        self._evaluation_seconds: float | None = None

    async def run(self) -> tuple[Result, Phases]:
        try:
            done = await self._evaluate()
            await self._finish(done)
        except Failure as failure:
            self._fields.update(error=failure.error, result=None, type=None)
            self._fields.update(result_chars=0, result_truncated=False)
            await self._abort(failure.error)
        finally:
            if self._monitor:
                self._monitor.close()
        if self._workspace:
            self._workspace.stdout.take()
            self._workspace.stderr.take()
        session, host_notes = await self._host.release(self._returned_files, self._job.is_abandoned)
        notes = self._notes + reply.cut_notes(self._fields, self._job) + host_notes
        result = Result(
            **self._fields, session=session, images=tuple(self._images), notes=tuple(notes)
        )
        return result, self._phases()

    async def _evaluate(self) -> Message:
        """Run the code until it ends by itself, or raise the Failure that ends it."""
        try:
            async with self._job.stoppable(self._job.request.timeout_seconds):
                workspace = await self._send_code()
                while (message := await workspace.process.receive("picture", "done"))[
                    "type"
                ] != "done":
                    self._take_picture(workspace, message)
                self._notes[:0] = reply.notes(message)
                self._evaluation_seconds = optional(message, "evaluation_seconds", float)
                self._fields.update(reply.value_or_error(message, self._settings.max_result_chars))
                await self._check_what_stays()
                return message
        except TimeoutError:
            raise reply.timeout(self._job.request, self._settings, self._start_seconds) from None
        except Garbage as garbage:
            raise Failure("crash", f"The worker {garbage}.") from None
        except ProcessLost:
            assert self._workspace is not None
            raise reply.crash(await self._workspace.process.explain_end()) from None

    async def _send_code(self) -> Workspace:
        job = self._job
        for attempt in range(1, _ATTEMPTS + 1):
            self._workspace = None
            workspace = self._workspace = await self._host.acquire()
            workspace.process.send(
                "execute",
                code=job.request.code,
                cwd=self._host.cwd,
                in_session=bool(job.request.session),
                max_images=images.MAX_IMAGES,
                max_image_bytes=images.MAX_IMAGE_BYTES,
                **self._caps,
            )
            self._follow_output(workspace)
            try:
                await workspace.process.receive("begun")
                break
            except ProcessLost:  # It died while it waited, so no code has run.
                if attempt == _ATTEMPTS:
                    raise
        self._start_seconds = job.elapsed_seconds
        self._monitor = Monitor(workspace, self._settings, job.stop, self._report)
        self._report(0, 0)
        return workspace

    def _follow_output(self, workspace: Workspace) -> None:
        job = self._job
        job.stdout, job.stderr = workspace.stdout.capture, workspace.stderr.capture
        for stream, capture in (("stdout", job.stdout), ("stderr", job.stderr)):

            def emit(text: str, stream: str = stream) -> None:
                self._events.emit(CallOutput(id=job.id, stream=stream, text=text))

            capture.on_text = emit
            if capture.text:
                emit(capture.text)

    def _report(self, cpu_percent: float, memory_bytes: int) -> None:
        assert self._workspace is not None
        self._events.emit(
            CallSampled(
                id=self._job.id,
                pid=self._workspace.process.pid,
                cpu_percent=cpu_percent,
                memory_bytes=memory_bytes,
                stdout_bytes=self._job.stdout.total_bytes,
                stderr_bytes=self._job.stderr.total_bytes,
            )
        )

    async def _check_what_stays(self) -> None:
        """A session must not keep what passed a cap between two samples."""
        if self._job.request.session and self._monitor:
            with contextlib.suppress(OSError):
                await self._monitor.check_processes()
                if (self._evaluation_seconds or 0) > 0.002:
                    await self._monitor.check_disk()

    def _take_picture(self, workspace: Workspace, message: Message) -> None:
        number = optional(message, "number", int)
        if number is not None:
            try:
                data = images.read_picture(workspace.folder, number)
                self._image_bytes += len(data)
                if (
                    self._image_bytes > images.MAX_TOTAL_BYTES
                    or len(self._images) >= images.MAX_IMAGES
                ):
                    raise OSError("the reply would grow too large for clients")
                self._images.append(
                    self._store.save(f"{self._job.id}-{len(self._images) + 1}", data)
                )
            except OSError as error:
                if len(self._notes) < images.MAX_IMAGES:
                    self._notes.append(f"Picture {number + 1} was left out: {error}.")
                return
        if len(self._returned_files) < 1000:
            self._returned_files.add(optional(message, "saved_as", str) or "")

    async def _finish(self, done: Message) -> None:
        """Keep the call's effects, then make LaTeX. Nothing from here on fails or undoes the call."""
        assert self._workspace is not None
        job, worker = self._job, self._workspace.process
        latex = job.request.include_latex and done.get("has_latex") is True
        has_more = latex or done.get("has_slow_notes") is True
        await self._host.commit(wait=has_more, has_threads=done.get("has_threads") is True)
        if not has_more:
            return
        seconds = min(LATEX_SECONDS, job.request.timeout_seconds - job.elapsed_seconds)
        was_sent = False
        try:
            if seconds <= 0:
                raise TimeoutError
            async with job.stoppable(seconds):
                worker.send("finish", latex=latex, **self._caps)
                was_sent = True
                finished = await worker.receive("finished")
            self._notes += reply.notes(finished)
            if latex:
                self._fields.update(reply.latex(finished, self._settings.max_result_chars))
            return
        except TimeoutError:
            problem = f"Making LaTeX took more than the {max(seconds, 0):.3g} s that it had."
        except Failure as failure:
            problem = failure.error.message
        except (ProcessLost, Garbage):
            problem = "The worker crashed while making LaTeX."
        if latex:
            self._fields["latex_error"] = problem
        if was_sent:
            await self._host.abort(undoes_call=False)

    async def _abort(self, error: Error) -> None:
        if workspace := self._workspace:
            await self._host.abort(undoes_call=True)
            if (
                error.limit == "disk"
            ):  # The files stay, and a later call must be able to remove them.
                size = await asyncio.to_thread(usage.disk_bytes, workspace.folder, [])
                workspace.disk_allowance = size + (1 << 20)

    def _phases(self) -> Phases:
        elapsed = self._job.elapsed_seconds
        start = elapsed if self._start_seconds is None else self._start_seconds
        rest = elapsed - start
        evaluation = rest if self._evaluation_seconds is None else self._evaluation_seconds
        evaluation = min(max(evaluation, 0), rest)
        return Phases(
            queue=self._job.queue_seconds,
            start=start,
            evaluation=evaluation,
            formatting=rest - evaluation,
        )
