"""Test Sage's answers, and people's claims, by means that don't depend on how Sage got there.

Anything may search; only the kernel decides. kernel/ and rules/ verify certificates, which search/
proposes. estimate/ has the numbers that prove nothing. claims/ reads a claim and reports on it, and
answers/ has a file for each kind of answer. All that runs in a process that is thrown away, and loads
at its first use. recording/ runs inside the caller's call, and only takes notes.
"""

from __future__ import annotations

from .recording.recorder import Recorder
from .records import Finding, Judgement, Source

__all__ = ["Finding", "Judgement", "Recorder", "Source", "judge", "warm_up"]


def warm_up() -> None:
    """Load the checks, and build the fields and tables that each fork would otherwise build."""
    from . import answers, claims

    answers.warm_up()
    claims.warm_up()


def judge(claim: str, given: str, source: Source, seconds: float) -> Judgement:
    """Run the set-up and decide the claim. This changes Sage for good, so the process must end."""
    from . import claims

    return claims.judge(claim, given, source, seconds)
