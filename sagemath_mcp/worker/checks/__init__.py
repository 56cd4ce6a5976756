"""Test Sage's answers, and people's claims, by means that don't depend on how Sage got there.

hooks and recorder run inside the caller's call, and only take notes. The rest runs in a process
that is thrown away: answers/ has a file for each kind of answer, claims/ judges a claim, and both
rest on numeric/, which evaluates expressions in Arb's balls. Those three load at their first use.
"""

from __future__ import annotations

from typing import Any

from .recorder import Recorder
from .records import Finding, Judgement

__all__ = ["Finding", "Judgement", "Recorder", "judge", "warm_up"]


def warm_up() -> None:
    """Load the checks, and build the fields and tables that each fork would otherwise build."""
    from . import answers, claims  # noqa: F401

    answers.warm_up()


def judge(claim: str, namespace: dict[str, Any], seconds: float) -> Judgement:
    """Decide a claim. This changes Sage for good, so the process must be thrown away."""
    from . import claims

    return claims.judge(claim, namespace, seconds)
