"""Check the answers that items got from Sage, within a share of the sweep's time."""

import contextlib
import dataclasses
import time
from collections.abc import Iterator

from ...protocol import messages as m
from ...values.results import Check
from ..calls import checking, reply
from ..process.process import Process, ProcessLost

FREE_SECONDS = 2 * checking.CHECK_SECONDS  # So that a short sweep is checked too.
_SHARE = 0.05  # It costs about as much again, as the next item begins in a new fork.
_MAX_CHECKS = 5  # Of one row.
_MAX_EVIDENCE_CHARS = 300
WORST_FIRST = ("disagrees", "doubtful", "unchecked", "agrees")


class Checker:
    def __init__(self, lanes: int, free_seconds: float) -> None:
        self._lanes, self._seconds_left = lanes, free_seconds
        self._began = time.monotonic()

    @property
    def has_time(self) -> bool:
        return self._seconds_left + _SHARE * self._lanes * (time.monotonic() - self._began) > 0

    @contextlib.contextmanager
    def paying(self) -> Iterator[None]:
        began = time.monotonic()
        try:
            yield
        finally:
            self._seconds_left -= time.monotonic() - began


async def check(process: Process, findings: list[m.Finding]) -> None:
    """The process is spent afterwards. Whatever goes wrong costs only the verdicts."""
    with contextlib.suppress(TimeoutError, ProcessLost):
        await checking.check_answers(process, findings)


def for_a_row(findings: list[m.Finding]) -> tuple[Check, ...] | None:
    checks = sorted(map(reply.check, findings), key=lambda each: WORST_FIRST.index(each.verdict))
    cut = (dataclasses.replace(c, evidence=c.evidence[:_MAX_EVIDENCE_CHARS]) for c in checks)
    return tuple(dict.fromkeys(cut))[:_MAX_CHECKS] or None
