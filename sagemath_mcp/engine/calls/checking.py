"""Have a process that will be thrown away check the answers that its code got from Sage."""

from ...protocol import messages as m
from ..process.process import Process

CHECK_SECONDS = 1.5
GRACE_SECONDS = 0.5  # A check stops itself in time, unless it is stuck in C.


async def check_answers(process: Process, findings: list[m.Finding]) -> None:
    """Replace each of the pending `findings` as its verdict comes, so a timeout keeps the first."""
    process.send(m.CheckAnswers(CHECK_SECONDS))
    index = 0
    while isinstance(found := await process.receive(m.Finding, m.Ready), m.Finding):
        if index < len(findings):
            findings[index] = found
        index += 1
