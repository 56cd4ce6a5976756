"""Run one job on a worker: the conversation, its deadline and its result."""

import asyncio
import contextlib
import logging
from typing import Any

from ...events import CallOutput, CallSampled, Phases
from ...protocol import messages as m
from ...requests import Execute
from ...results import Error, Failure, Image, Result
from ...settings import Settings
from ..job import Job
from ..process import usage
from ..process.process import ProcessLost
from ..process.workspace import Workspace
from . import images, reply
from .hosts import Host
from .limits import Monitor

LATEX_SECONDS = 3
_ATTEMPTS = 3
_OF_A_FILE = ("path", "argv", "function", "arguments")


class Call:
    def __init__(
        self, job: Job, request: Execute, host: Host, settings: Settings, store: images.ImageStore
    ) -> None:
        self._job, self._request, self._host = job, request, host
        self._settings, self._store = settings, store
        self._seconds = request.timeout_seconds or settings.default_timeout
        self._workspace: Workspace | None = None  # Set once the code was sent.
        self._monitor: Monitor | None = None
        self._fields: dict[str, Any] = {"latex_truncated": False} if request.include_latex else {}
        self._notes: list[str] = []
        self._images: list[Image] = []
        self._image_bytes = 0
        self._returned_files: set[str] = set()
        self._start_seconds: float | None = None
        self._evaluation_seconds: float | None = None

    async def run(self) -> None:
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
        self._job.answer(result, self._phases())

    async def _evaluate(self) -> m.Done:
        """Run the code until it ends by itself, or raise the Failure that ends it."""
        try:
            async with self._job.stoppable(self._seconds):
                workspace = await self._send_code()
                while isinstance(
                    done := await workspace.process.receive(m.Picture, m.Done), m.Picture
                ):
                    self._take_picture(workspace, done)
                assert isinstance(done, m.Done)
                self._notes[:0] = reply.notes(done)
                self._evaluation_seconds = done.evaluation_seconds
                self._fields.update(reply.value_or_error(done, self._settings.max_result_chars))
                await self._check_what_stays()
                return done
        except TimeoutError:
            call = self._job.call
            raise reply.timeout(call, self._seconds, self._settings, self._start_seconds) from None
        except ProcessLost:
            assert self._workspace is not None
            raise await reply.crash(self._workspace.process) from None

    async def _send_code(self) -> Workspace:
        job = self._job
        for attempt in range(1, _ATTEMPTS + 1):
            self._workspace = None
            workspace = self._workspace = await self._host.acquire()
            workspace.process.send(
                m.Evaluate(
                    self._request.code,
                    f"<input {self._host.steps + 1}>" if self._host.steps else "<input>",
                    self._host.cwd,
                    bool(self._request.session),
                    images.MAX_IMAGES,
                    images.MAX_IMAGE_BYTES,
                    **{
                        name: getattr(self._request, name)
                        for name in _OF_A_FILE
                        if hasattr(self._request, name)
                    },
                )
            )
            self._follow_output(workspace)
            try:
                await workspace.process.receive(m.Begun)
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
                job.emit(CallOutput(id=job.id, stream=stream, text=text))

            capture.on_text = emit
            if capture.text:
                emit(capture.text)

    def _report(self, cpu_percent: float, memory_bytes: int) -> None:
        assert self._workspace is not None
        self._job.emit(
            CallSampled(
                id=self._job.id,
                pid=self._workspace.process.pid,
                cpu_percent=cpu_percent,
                memory_bytes=memory_bytes,
                stdout_bytes=self._job.stdout.total_bytes,
                stderr_bytes=self._job.stderr.total_bytes,
                stdout_tail=self._job.stdout.tail,
                stderr_tail=self._job.stderr.tail,
            )
        )

    async def _check_what_stays(self) -> None:
        """A session must not keep what passed a cap between two samples."""
        if self._request.session and self._monitor:
            with contextlib.suppress(OSError):  # Out of descriptors.
                await self._monitor.check_processes()
                if (self._evaluation_seconds or 0) > 0.002:
                    await self._monitor.check_disk()

    def _take_picture(self, workspace: Workspace, message: m.Picture) -> None:
        if (number := message.number) is not None:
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
                self._notes += images.keep_animation(workspace.folder, number, self._images[-1])
            except OSError as error:
                if len(self._notes) < images.MAX_IMAGES:
                    self._notes.append(f"Picture {number + 1} was left out: {error}.")
                return
        if len(self._returned_files) < 1000:
            self._returned_files.add(message.saved_as)

    async def _finish(self, done: m.Done) -> None:
        """Keep the call's effects, then make LaTeX. Nothing from here on fails or undoes the call."""
        assert self._workspace is not None
        job, worker = self._job, self._workspace.process
        latex = self._request.include_latex and done.has_latex
        has_more = latex or done.has_slow_notes
        await self._host.commit(done, wait=has_more)
        if not has_more:
            return
        seconds = min(LATEX_SECONDS, self._seconds - job.elapsed_seconds)
        was_sent = False
        try:
            if seconds <= 0:
                raise TimeoutError
            async with job.stoppable(seconds):
                worker.send(m.Finish(latex))
                was_sent = True
                finished = await worker.receive(m.Finished)
            self._notes += reply.notes(finished)
            if latex:
                self._fields.update(reply.latex(finished, self._settings.max_result_chars))
            return
        except TimeoutError:
            problem = f"Making LaTeX took more than the {max(seconds, 0):.3g} s that it had."
        except Failure as failure:
            problem = failure.error.message
        except ProcessLost:
            problem = "The worker crashed while making LaTeX."
        if latex:
            self._fields["latex_error"] = problem
        if was_sent:
            await self._host.abort(undoes_call=False)

    async def _abort(self, error: Error) -> None:
        if workspace := self._workspace:
            logging.getLogger(__name__).info("Killed call %s: %s", self._job.id, error.message)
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
