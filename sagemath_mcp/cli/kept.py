"""A shell command's way to the keeper. It imports no engine, and so starts quickly."""

import asyncio
import signal
import sys

from msgspec import structs

from ..api.client import Client, Sender
from ..router import Router
from ..values.requests import Execute, RunNotebook
from ..values.results import Result
from ..values.settings import Settings

SIGNALS = (signal.SIGINT,)  # Ctrl-C cancels kept work. Any other signal ends only the command.


async def run(request: Execute | RunNotebook, settings: Settings) -> Result:
    """A call with more time than the foreground allows runs as a job, which is waited for."""
    is_long = (request.timeout_seconds or 0) > settings.max_timeout_seconds
    is_job = is_long and settings.max_background_seconds > settings.max_timeout_seconds
    if isinstance(request, Execute):
        request = structs.replace(request, background=is_job)
    async with Router(settings, Sender("run")) as keeper:
        result = await keeper.ask(request)
        if not result.job:
            return result
        news = f"sagemath-mcp: this is job {result.job.id} in the keeper."
        print(news, file=sys.stderr, flush=True)
        return await to_its_end(keeper, result)


async def to_its_end(client: Client, result: Result) -> Result:
    """If it is a job's first reply, wait for the last. Giving up cancels the job."""
    while result.job and result.job.state != "finished":
        try:
            result = await client.wait_job(result.job.id, wait_seconds=120)
        except asyncio.CancelledError:
            assert result.job is not None
            await client.cancel_job(result.job.id)
            raise
    return result
