"""Commands for background jobs."""

import asyncio

from sagemath_mcp.results import JobSummary, outcome_of
from sagemath_mcp.text import duration, one_line

from ..calls import job_number
from ..journal import Entry
from ..shell import CommandError, Shell

_NO_JOBS = "There are no jobs. :bg CODE starts one."


async def start(shell: Shell, code: str) -> None:
    code = code or shell.last_entry().code
    # :timeout is for calls that one waits for; a job gets the default for jobs.
    result = await shell.calls.execute(shell.request(code, background=True, timeout_seconds=None))
    if result.job is None:
        return shell.report(code, result)
    shell.last = Entry(code, result)
    number = job_number(result.job.id)
    shell.display.remark(f"Job {number} is {result.job.state}; :wait {number} follows it.")


async def _known(shell: Shell) -> dict[str, JobSummary]:
    """Return the jobs by number, oldest first."""
    jobs = {job.id: job for job in (await shell.executor.list_jobs()).jobs}
    return {job_number(id): jobs[id] for id in shell.calls.jobs if id in jobs}


async def list_all(shell: Shell, _: str) -> None:
    rows = []
    for number, job in (await _known(shell)).items():
        state, seconds = job.outcome or job.state, duration(job.elapsed_seconds)
        rows.append((number, state, seconds, job.session or "fresh", one_line(job.code, 50)))
    shell.display.table(rows, empty=_NO_JOBS)


async def _chosen(shell: Shell, typed: str) -> JobSummary:
    jobs = await _known(shell)
    if not jobs:
        raise CommandError(_NO_JOBS)
    if not typed:
        unfinished = [job for job in jobs.values() if not job.outcome]
        return (unfinished or list(jobs.values()))[-1]
    if (job := jobs.get(job_number(typed))) and typed in (job.id, job_number(job.id)):
        return job
    raise CommandError(f"There is no job {typed!r}. The jobs are: {', '.join(jobs)}.")


async def wait(shell: Shell, typed: str) -> None:
    job = await _chosen(shell, typed)
    try:
        result = await shell.calls.wait(job.id)
    except asyncio.CancelledError:
        number = job_number(job.id)
        if shell.display.is_terminal:
            shell.display.remark(f"Job {number} goes on; :cancel {number} ends it.")
        raise
    shell.report(shell.calls.jobs[job.id].code, result)


async def cancel(shell: Shell, typed: str) -> None:
    job = await _chosen(shell, typed)
    shell.calls.jobs[job.id].is_finished = True  # Its end is then no news.
    number, result = job_number(job.id), await shell.executor.cancel_job(job.id)
    if job.outcome or outcome_of(result) != "cancelled":
        shell.display.remark(f"Job {number} had finished; :wait {number} shows it.")
    else:
        shell.display.remark(" ".join([f"Job {number} is cancelled.", *result.notes]))
