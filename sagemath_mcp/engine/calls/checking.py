"""Have a process that will be thrown away check the answers that its code got from Sage."""

import asyncio

from ...protocol import messages as m
from ..process.process import Process

CHECK_SECONDS = 1.5
_ROUND_SECONDS = CHECK_SECONDS + 0.5  # A check stops itself in time, unless it is stuck in C.
MOST_SECONDS = 2 * _ROUND_SECONDS


async def check_answers(process: Process, findings: list[m.Finding]) -> None:
    """Replace each of the pending `findings` as its verdict comes, so a timeout keeps the first.

    If an answer is wrong, they come a second time, with corrections.
    """
    process.send(m.CheckAnswers(CHECK_SECONDS))
    count = 0
    async with asyncio.timeout(_ROUND_SECONDS) as limit:
        while isinstance(found := await process.receive(m.Finding, m.Ready), m.Finding):
            findings[count % len(findings)] = found
            count += 1
            if count == len(findings):
                limit.reschedule(asyncio.get_running_loop().time() + _ROUND_SECONDS)
