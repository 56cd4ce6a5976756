"""Accept a sweep, or refuse it before it becomes a job."""

import functools
from collections.abc import Callable

from msgspec import structs

from ...values.remedies import Advice, Remedy
from ...values.requests import Map
from ...values.results import Failure, invalid
from ...values.settings import Settings, variable_of
from ..job import Job
from ..sage.template import Template
from ..scheduler import Scheduler, Work
from ..sessions.table import Sessions
from . import places
from .sweep import Sweep

_MAX_SWEEPS = 4  # They share the cores, but each has its own processes.


def admit(
    new_job: Callable[[], Job],
    request: Map,
    settings: Settings,
    template: Template,
    sessions: Sessions,
    scheduler: Scheduler,
) -> tuple[Job, Work]:
    if request.session and settings.cluster:
        raise invalid(
            f"A session can't travel to the cluster that {variable_of('cluster')} names.",
            [Advice("", Remedy.EXPORT_AS_SETUP)],
        )
    if request.session:
        cwd = sessions.get(request.session).cwd
        if request.cwd not in ("", cwd):
            where = repr(cwd) if cwd else "a temporary folder"
            raise invalid(
                f"cwd is {request.cwd!r}, but session {request.session!r} works in {where}."
            )
        request = structs.replace(request, cwd=cwd)
    if request.retry and not request.output:
        raise invalid("retry needs output, the file whose failed rows are to be run again.")
    path = places.chosen(request, settings) if request.output else None
    if sum(job.call.tool == Map.tool.name for job in scheduler.jobs) >= _MAX_SWEEPS:
        message = f"{_MAX_SWEEPS} sweeps are running, which is the most at once."
        raise Failure("busy", message, hint=[Advice("", Remedy.END_A_JOB)])
    job = new_job()
    fork = functools.partial(sessions.copy_for, job) if request.session else template.spares.take
    return job, Sweep(job, request, path, settings, fork, scheduler.cores, template).run
