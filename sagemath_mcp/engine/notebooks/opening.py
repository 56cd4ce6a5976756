"""The job that opens a notebook. It holds the session's turn and a slot, and each cell is a call in them."""

import asyncio
import dataclasses
import os
from collections.abc import Callable

from msgspec import structs

from ...api.client import Handle
from ...api.events import CallAdvanced
from ...syntax import notebooks
from ...values import sandbox
from ...values.remedies import Advice, Remedy
from ...values.requests import Execute, Move, OpenNotebook, RunCell
from ...values.results import (
    Cell,
    Failure,
    Progress,
    Prose,
    Result,
    SessionState,
    TextCell,
    encodable,
    invalid,
)
from ...values.settings import Settings, variable_of
from ...values.text import counted
from ..calls.images import MAX_IMAGES
from ..job import Job
from ..scheduler import Work
from ..sessions.session import Session, State
from ..sessions.table import Sessions
from . import comparing, reading
from .reading import SavedCell

_MAX_ATTACHED_CHARS = 20 << 20  # They go into the history with their steps.
_SHOWN_CODE_CHARS = 200

StartPart = Callable[[Execute, Job], Handle[Result]]


def admit(
    new_job: Callable[[], Job],
    request: OpenNotebook,
    settings: Settings,
    sessions: Sessions,
    start_part: StartPart,
) -> tuple[Job, Work]:
    path = request.path
    if not os.path.isabs(path):
        raise invalid(f"path is {path[:500]!r}, but must be the absolute path of a notebook.")
    real = os.path.realpath(path)
    sandbox.check(settings, "path", path, real, to_write=False)
    if not os.path.isfile(real):
        cause = "it is not a regular file" if os.path.exists(real) else "there is no such file"
        raise invalid(f"{path[:500]} can't be opened: {cause}.")
    folder = Execute("pass", cwd=request.folder).checked(settings).cwd
    session = sessions.admit(request.name, "" if sessions.find(request.name) else folder)
    job = new_job()
    return job, Opening(job, request, real, folder, session, settings, start_part).run


class Opening:
    def __init__(
        self,
        job: Job,
        request: OpenNotebook,
        real: str,
        folder: str,
        session: Session,
        settings: Settings,
        start_part: StartPart,
    ) -> None:
        self._job, self._request, self._real, self._folder = job, request, real, folder
        self._session, self._settings, self._start_part = session, settings, start_part
        self._cells: list[Cell] = []
        self._total = 0
        self._unplaced: list[TextCell] = []  # What no step holds yet.
        self._attached_chars = 0
        self._notes: dict[str, None] = {}
        self._state: SessionState | None = None
        job.reply_after, job.extend = request.reply_seconds, self._extend

    async def run(self) -> None:
        seconds, error = self._settings.max_background_seconds, None
        try:
            async with self._job.stoppable(seconds):
                cells = await asyncio.to_thread(reading.read, self._request.path, self._real)
                await self._run_all(cells)
        except TimeoutError:
            limit = variable_of("max_background_seconds")
            error = Failure(
                "timeout", f"The notebook took more than {seconds:g} s ({limit})."
            ).error
        except Failure as failure:
            error = failure.error
        self._session.rest()
        if left := self._total - len(self._cells):
            self._notes[
                f"{counted(left, 'code cell')} of {self._total} did not run to the end."
            ] = None
        images = [image for cell in self._cells for image in cell.images or ()]
        if images[MAX_IMAGES:]:
            self._notes[f"Of {len(images)} pictures, the first {MAX_IMAGES} are shown."] = None
        shown = tuple(images[:MAX_IMAGES])
        self._job.answer(Result(error=error, session=self._state, images=shown))

    def _extend(self, result: Result) -> Result:
        is_unread = result.error is not None and not self._total
        cells = None if is_unread else tuple(self._cells)
        return dataclasses.replace(result, cells=cells, notes=(*result.notes, *self._notes))

    async def _run_all(self, cells: list[SavedCell]) -> None:
        places = [index for index, cell in enumerate(cells) if cell.cell_type == "code"]
        self._total = len(places)
        self._enter_state("kept" if self._session.log.steps else "new")
        if not places:
            self._notes["The notebook has no code cell."] = None
        if self._session.life.state is State.EMPTY:
            await self._session.acquire()  # Sage's start must not use up the first cell's time.
        if self._session.cwd != self._folder:
            await self._enter_folder()
        starts = [*places, len(cells)]
        self._unplaced = self._texts(cells[: starts[0]])
        for index, end in zip(places, starts[1:], strict=True):
            await self._run_cell(index, cells[index], self._texts(cells[index + 1 : end]))
        if self._unplaced:  # A step without code holds them.
            await self._call(RunCell("", prose=Prose(before=tuple(self._unplaced))))

    async def _enter_folder(self) -> None:
        if error := (await self._call(Move.to(self._folder))).error:
            raise Failure.carrying(error)
        self._notes[f"Session {self._session.name!r} now works in {self._folder}."] = None

    async def _run_cell(self, index: int, cell: SavedCell, after: list[TextCell]) -> None:
        steps = len(self._session.log.steps)
        if notebooks.SKIPPED in cell.metadata.tags:
            note = f"It was not run, as it is tagged {notebooks.SKIPPED}."
            result, cell = Result(notes=(note,)), structs.replace(cell, outputs=[])
        elif cell.source.strip():
            result = await self._run_code(cell.source, Prose(tuple(self._unplaced), tuple(after)))
        else:
            result, cell = Result(), structs.replace(cell, outputs=[])
        if len(self._session.log.steps) > steps:
            self._unplaced = []
        else:  # It is no part of the session's state, yet an export must not lose its text.
            left_out = [TextCell("raw", encodable(cell.source))] if cell.source.strip() else []
            self._unplaced += left_out + after
        self._cells.append(await asyncio.to_thread(self._judged, index, cell, result))
        if comparing.has_pictures(cell):
            self._notes["A saved picture is matched by any picture: pixels are not compared."] = (
                None
            )
        self._tell_progress()
        if result.error and result.session and result.session.state == "lost":
            self._enter_state("lost")
            raise Failure.carrying(result.error)

    def _enter_state(self, state: str) -> None:
        self._state = SessionState(name=self._session.name, state=state)

    async def _run_code(self, code: str, prose: Prose) -> Result:
        try:
            Execute(code).checked(self._settings)
        except Failure as refusal:
            return Result(error=refusal.error)
        return await self._call(RunCell(code, prose=prose))

    async def _call(self, request: Execute) -> Result:
        seconds, name = self._request.timeout_seconds, self._session.name
        request = structs.replace(request, session=name, timeout_seconds=seconds)
        result = await self._start_part(request, self._job).outcome()
        if result.error and result.error.kind == "unavailable":  # No other cell would fare better.
            raise Failure.carrying(result.error)
        return result

    def _texts(self, cells: list[SavedCell]) -> list[TextCell]:
        texts = []
        for cell in cells:
            attached, size = cell.attachments or None, len(str(cell.attachments))
            if attached and self._attached_chars + size > _MAX_ATTACHED_CHARS:
                note = f"An export will lack attachments past {_MAX_ATTACHED_CHARS >> 20} MB."
                attached, self._notes[note] = None, None
            self._attached_chars += size if attached else 0
            if cell.cell_type not in ("markdown", "raw"):
                note = f"A cell of the unknown type {cell.cell_type!a:.40} was taken for raw text."
                self._notes[note] = None
            kind = "markdown" if cell.cell_type == "markdown" else "raw"
            texts.append(TextCell(kind, encodable(cell.source), attached))
        return texts

    def _judged(self, index: int, cell: SavedCell, result: Result) -> Cell:
        found, error = comparing.compare(cell, result), result.error
        if error and error.kind == "timeout":  # A call's other remedies don't apply to a cell.
            advice = (self._advice_on_time(),)
            error = dataclasses.replace(error, hint=advice[0].text(), advice=advice)
        return Cell(
            index=index,
            status=found.status,
            code=encodable(cell.source.strip()[:_SHOWN_CODE_CHARS]),
            result=found.result if found.result or found.saved else None,
            saved=found.saved and encodable(found.saved),
            error=error,
            checks=result.checks,
            images=result.images or None,
            notes=(*found.notes, *result.notes) or None,
        )

    def _advice_on_time(self) -> Advice:
        longest = self._settings.max_timeout_seconds  # The REPL's :timeout takes no more.
        if (self._request.timeout_seconds or 0) < longest:
            return Advice("", Remedy.RAISE_THE_TIMEOUT, f"{longest:g}")
        return Advice("Run this cell's code as a background job, or make it cheaper.")

    def _tell_progress(self) -> None:
        failed = sum(cell.status == "error" for cell in self._cells)
        progress = Progress(total=self._total, ok=len(self._cells) - failed, error=failed)
        self._job.emit(CallAdvanced(id=self._job.id, progress=progress))
