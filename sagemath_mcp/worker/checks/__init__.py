"""Test Sage's answers, and people's claims, by means that don't depend on how Sage got there.

hooks and recorder run inside the caller's call, and only take notes. The rest runs in a process
that is thrown away: answers/ has a file for each kind of answer, and claims/ judges a claim. Both
rest on exact/, which proves, and on numeric/, which evaluates in Arb's balls. Those four load at
their first use.
"""

from __future__ import annotations

import time
from typing import Any

from .recorder import Recorder
from .records import Finding, Judgement

__all__ = ["Finding", "Judgement", "Recorder", "judge", "warm_up"]


def warm_up() -> None:
    """Load the checks, and build the fields and tables that each fork would otherwise build."""
    from . import answers, claims  # noqa: F401

    answers.warm_up()


def judge(
    claim: str, namespace: dict[str, Any], seconds: float, setup: Recorder | None = None
) -> Judgement:
    """Decide a claim. This changes Sage for good, so the process must be thrown away.

    `setup` has recorded the answers that the claim may be built on.
    """
    from . import claims

    deadline, fault = time.monotonic() + seconds, ""
    if setup and setup.end():
        wrong = (
            found
            for found in setup.check(min(seconds / 4, 3))
            if found.verdict in ("disagrees", "doubtful")
        )
        fault = next((f"Line {x.line}, {x.operation}: {x.evidence}" for x in wrong), "")
        setup.begin("")
    return claims.judge(claim, namespace, deadline - time.monotonic(), fault)
