"""Judge a claim: `proved` by exact arithmetic or rigorous enclosures, and by nothing else."""

from __future__ import annotations

import time
from typing import Any

from ..records import Judgement
from .logic import Claim
from .outcomes import undecided


def judge(text: str, namespace: dict[str, Any], seconds: float, fault: str) -> Judgement:
    claim = Claim(text, namespace, time.monotonic() + seconds)
    outcome = claim.decide()
    if fault:
        outcome = undecided(
            f"Sage gave a wrong answer in the setup: put that operation in the claim itself. {fault}"
        )
    return Judgement(
        outcome.verdict,
        claim.reading,
        claim.latex,
        outcome.method,
        outcome.evidence,
        outcome.counterexample if outcome.verdict == "refuted" else None,
    )
