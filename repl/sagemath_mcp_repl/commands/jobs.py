"""Commands for background jobs."""

import asyncio
import re

from sagemath_mcp.syntax import lexer
from sagemath_mcp.values.request import Request
from sagemath_mcp.values.requests import Map
from sagemath_mcp.values.results import JobSummary, Result, outcome_of
from sagemath_mcp.values.text import duration, one_line

from ..calls import job_number
from ..display import advance
from ..shell import CommandError, Shell

_OUTPUT = re.compile(r"\s>\s*([^>]+\.(?:csv|jsonl))$")
_FUNCTION_AND_INPUTS = re.compile(r"(lambda\b[^:]*:[^,]+(?=,)|(?!lambda\b)[^\s,]+)[\s,]+(\S.*)")
_NO_JOBS = "There are no jobs. :bg CODE starts one."


async def start(shell: Shell, code: str) -> None:
    code = code or shell.last_entry().code
    # :timeout is for calls that one waits for; a job gets the default for jobs.
    request = shell.request(code, background=True, timeout_seconds=None)
    shell.report(code, await shell.calls.execute(request, code))


async def sweep(shell: Shell, typed: str) -> None:
    output = ""
    if found := _OUTPUT.search(lexer.mask(typed)):
        typed, output = typed[: found.start()], str(shell.path(typed[found.start(1) :].strip()))
    outline = lexer.flatten(lexer.mask(typed))
    if not (parts := _FUNCTION_AND_INPUTS.fullmatch(outline)):
        raise CommandError(":map takes a function and its inputs, as in :map factor [1..100]")
    function, inputs = (typed[slice(*parts.span(group))] for group in (1, 2))
    options = shell.request("")
    request = Map(
        function,
        inputs,
        session=options.session if options.session in shell.calls.session_folders else "",
        cwd=options.cwd,
        output=output,
        item_timeout_seconds=options.timeout_seconds or 60,
        wait_seconds=0,
    )
    await start_and_follow(shell, request, request.spelled_out())


async def start_and_follow(shell: Shell, request: Request[Result], code: str) -> None:
    result = await shell.calls.execute(request, code, is_entry=False)
    if result.job and result.job.state != "finished":
        return await wait(shell, result.job.id)
    shell.report(code, result)


async def _known(shell: Shell) -> dict[str, JobSummary]:
    """Return the jobs by number, oldest first."""
    jobs = {job.id: job for job in (await shell.executor.list_jobs()).jobs}
    return {job_number(id): jobs[id] for id in shell.calls.jobs if id in jobs}


async def list_all(shell: Shell, _: str) -> None:
    rows = []
    for number, job in (await _known(shell)).items():
        state, seconds = job.outcome or job.state, duration(job.elapsed_seconds)
        if progress := shell.calls.jobs[job.id].progress:
            state += f" ({advance(progress)})"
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
