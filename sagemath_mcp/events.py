"""What an Executor tells its subscribers. Times are seconds since the epoch."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from .results import Result


@dataclass(frozen=True, kw_only=True)
class ExecutorChanged:
    kind: Literal["executor"] = "executor"
    id: str
    pid: int
    client: str
    workers: int
    template: str  # stopped, starting, warming, ready, restarting or failed
    sage_version: str = ""


@dataclass(frozen=True, kw_only=True)
class SessionsChanged:
    kind: Literal["sessions"] = "sessions"
    folders: dict[str, str]  # Each open session's `cwd`.


@dataclass(frozen=True, kw_only=True)
class CallQueued:
    kind: Literal["queued"] = "queued"
    id: str
    at: float
    client: str
    code: str
    timeout_seconds: float | None = None
    include_latex: bool = False
    session: str = ""
    cwd: str = ""
    background: bool = False
    is_refused: bool = False  # Then only the start of its code is known, and no argument.
    settings: dict[str, Any]  # The limits and confinement in force, by their keys.


@dataclass(frozen=True, kw_only=True)
class CallStarted:
    kind: Literal["started"] = "started"
    id: str
    at: float


@dataclass(frozen=True, kw_only=True)
class CallSampled:
    kind: Literal["sampled"] = "sampled"
    id: str
    pid: int
    cpu_percent: float = 0
    memory_bytes: int = 0
    stdout_bytes: int = 0
    stderr_bytes: int = 0


@dataclass(frozen=True, kw_only=True)
class CallOutput:
    kind: Literal["output"] = "output"
    id: str
    stream: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Phases:
    """Where a call's time went, in seconds."""

    queue: float = 0
    start: float = 0
    evaluation: float = 0
    formatting: float = 0


@dataclass(frozen=True, kw_only=True)
class CallFinished:
    kind: Literal["finished"] = "finished"
    call: CallQueued
    result: Result
    phases: Phases


CallEvent = CallQueued | CallStarted | CallSampled | CallOutput | CallFinished
Event = ExecutorChanged | SessionsChanged | CallEvent
Subscriber = Callable[[Event], None]


class Events:
    def __init__(self) -> None:
        self._subscribers: list[Subscriber] = []

    def subscribe(self, subscriber: Subscriber) -> None:
        self._subscribers.append(subscriber)

    def emit(self, event: Event, also_to: Subscriber | None = None) -> None:
        for subscriber in filter(None, (*self._subscribers, also_to)):
            try:
                subscriber(event)
            except Exception:
                logging.getLogger(__name__).exception("A subscriber failed")
