"""What goes into a check, and what comes out."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any, NamedTuple

CLAIM_FILE = "<claim>"
MATRIX, POLYNOMIAL, PROGRAM, PIECEWISE = "matrix", "polynomial", "program", "piecewise"  # Families.


class Answer(NamedTuple):
    """One use of an operation by the caller's code."""

    line: int
    operation: str
    arguments: list[Any]
    keywords: dict[str, Any]
    value: Any
    assumptions: list[Any]  # Those of that moment.
    is_operand: bool = False  # Whether the code goes straight on to compute with the value.
    family: str = ""  # Tells apart operations of one name, such as the two kinds of `solve`.
    obstacle: str = ""  # Why its operands were not kept.
    built_on: tuple[Answer, ...] = ()  # Relations that were taken for False on the way to it.


class LinearProgram(NamedTuple):
    """As its solver holds it. A missing bound is None."""

    rows: list[tuple[Any, ...]]  # The variables' indices, their coefficients, and two bounds.
    bounds: list[tuple[Any, Any]]
    whole: list[int]
    objective: list[Any]
    constant: Any
    is_maximum: bool
    point: list[Any]  # The solution that was found.
    may_stop_early: bool


class Finding(NamedTuple):
    line: int
    operation: str
    verdict: str  # agrees, disagrees, doubtful or unchecked
    evidence: str
    correction: str = ""

    @property
    def is_alarm(self) -> bool:
        return self.verdict in ("disagrees", "doubtful")


class Judgement(NamedTuple):
    verdict: str  # proved, refuted, supported or undecided
    reading: str
    latex: str
    method: str
    evidence: str
    counterexample: dict[str, str] | None
    trusts: list[str]
    proof: list[str]


class Source(NamedTuple):
    """Where a claim is read."""

    namespace: dict[str, Any]
    prompt_names: dict[str, Any]
    # Runs the set-up, and has the tree of each file that it loads rewritten too.
    run_setup: Callable[[Callable[[ast.Module, str], ast.Module]], object]
    tree_of: Callable[[str], ast.Module]  # By the file name of one of the session's calls.
