"""A shell command's way to the keeper. It imports no engine, and so starts quickly."""

import asyncio
import signal
import sys

from msgspec import structs

from ..api.client import Sender
from ..router import Router
from ..values.requests import Execute
from ..values.results import Result
from ..values.settings import Settings

SIGNALS = (signal.SIGINT,)  # Ctrl-C cancels kept work. Any other signal ends only the command.


async def run(request: Execute, settings: Settings) -> Result:
    """A call with more time than the foreground allows runs as a job, which is waited for."""
    is_long = (request.timeout_seconds or 0) > settings.max_timeout_seconds
    is_job = is_long and settings.max_background_seconds > settings.max_timeout_seconds
    async with Router(settings, Sender("run")) as keeper:
        result = await keeper.ask(structs.replace(request, background=is_job))
        if not result.job:
            return result
        job_id = result.job.id
        print(f"sagemath-mcp: this is job {job_id} in the keeper.", file=sys.stderr, flush=True)
        try:
            while result.job and result.job.state != "finished":
                result = await keeper.wait_job(job_id, wait_seconds=120)
        except asyncio.CancelledError:
            await keeper.cancel_job(job_id)
            raise
        return result
