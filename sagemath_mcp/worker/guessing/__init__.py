"""Guess a formula from terms or digits. It loads at its first use, in a process that is thrown away.

A guess is found without the last terms or digits, and must predict them. Its formula is a claim about
`a`, which sage_check decides once its set-up says what `a` is.
"""

from __future__ import annotations

from ...protocol.messages import Guessed
from . import data, reals, sequences


def guess(value: object, start: int) -> Guessed:
    read = data.read(value)
    if isinstance(read, data.Approximation):
        return reals.guess(read)
    return sequences.guess(read, start)
