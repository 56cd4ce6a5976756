"""The steps that made a session's state: undo shortens them, fork copies them, export prints them."""

from dataclasses import dataclass

from ..results import Result


@dataclass(frozen=True)
class Step:
    """A call whose effects were kept, whether it ended with a value or with an exception."""

    id: str
    code: str
    result: Result  # In a long session, the oldest steps keep only their `error`.


@dataclass(frozen=True)
class Journal:
    session: str
    cwd: str
    seeding: str  # Sage code that gives a new Sage the random state that the first step began with.
    steps: tuple[Step, ...]
