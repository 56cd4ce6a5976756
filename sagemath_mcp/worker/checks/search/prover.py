"""What a method may ask of the prover that tries it. Each request raises Unknown if it finds nothing."""

from __future__ import annotations

from typing import Protocol

from ..kernel.certificates import Step
from ..kernel.facts import Facts
from ..kernel.statements import Formula, Relation


class Proving(Protocol):
    descending: set[str]  # The variables whose step of induction is being sought.
    residues: set[str]  # Those that came from a split into residues.

    def prove(self, facts: Facts, goal: Formula, depth: int) -> Step:
        """Rule out the goal's denial."""

    def against(self, facts: Facts, fact: Relation, depth: int) -> Step:
        """Contradict one of the facts."""

    def either_way(self, facts: Facts, case: Relation, fact: Relation, depth: int) -> Step:
        """Contradict it where the case holds, and where it doesn't."""

    def holds(self, facts: Facts, step: Step) -> bool:
        """Say whether the kernel takes the step."""
