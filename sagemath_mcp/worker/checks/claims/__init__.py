"""Judge a claim: `proved` by exact arithmetic or rigorous enclosures, and by nothing else."""

from __future__ import annotations

import time
from typing import Any

from ..records import Judgement
from .logic import Claim


def judge(text: str, namespace: dict[str, Any], seconds: float) -> Judgement:
    claim = Claim(text, namespace, time.monotonic() + seconds)
    outcome = claim.decide()
    return Judgement(
        outcome.verdict,
        claim.reading,
        claim.latex,
        outcome.method,
        outcome.evidence,
        outcome.counterexample if outcome.verdict == "refuted" else None,
    )
