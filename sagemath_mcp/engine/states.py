"""A job's life, as a table."""

import enum


class State(enum.Enum):
    QUEUED = enum.auto()
    RUNNING = enum.auto()  # It holds a worker slot.
    STOPPING = enum.auto()  # It still does, until its processes have gone.
    FINISHED = enum.auto()


class Step(enum.Enum):
    START = enum.auto()
    STOP = enum.auto()  # A cancellation, a timeout or a limit. The first one is the reason.
    ANSWER = enum.auto()


_TRANSITIONS = {
    (State.QUEUED, Step.START): State.RUNNING,
    (State.QUEUED, Step.STOP): State.STOPPING,
    (State.RUNNING, Step.STOP): State.STOPPING,
    (State.RUNNING, Step.ANSWER): State.FINISHED,
    (State.STOPPING, Step.ANSWER): State.FINISHED,
}


def after(state: State, step: Step) -> State | None:
    """Return the next state, or None if the step has no effect."""
    return _TRANSITIONS.get((state, step))
