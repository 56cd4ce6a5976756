"""Words and thresholds that claims with and without variables share."""

from __future__ import annotations

from ..numeric.balls import Doubts, scale_in_bits, sharp, show, show_apart
from ..numeric.domain import Relation
from ..numeric.functions import Ball
from ..numeric.operations import Calculator

BALLS, ALGEBRA = "ball arithmetic", "exact algebra"
REDUCES = "The difference of the sides reduces to 0."


def method_of(doubts: Doubts) -> str:
    return "numerical evidence" if doubts.is_estimate else BALLS


def digits_needed(relation: Relation) -> int:
    """Agreement shows little unless it goes beyond the finest constant in the claim."""
    return 8 + scale_in_bits(relation.excess) * 3 // 10


def sides_of(relation: Relation, gap: Ball) -> str:
    texts = show_apart(
        *(sharp(side, {}, Calculator(128)) for side in (relation.left, relation.right))
    )
    if texts[0] == texts[1] or len(texts[0]) > 24:
        return f"the sides differ by {show(gap).lstrip('-')}"
    return f"the left side is {texts[0]} and the right is {texts[1]}"
