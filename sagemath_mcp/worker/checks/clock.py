"""Keep one slow step from using up the time of the others."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, TypeVar

from cysignals.alarm import alarm, cancel_alarm  # type: ignore[import-not-found]

T = TypeVar("T")
_deadlines: list[float] = []  # Of the steps that are running, the innermost last.


class OutOfTime(BaseException):
    """No `except Exception`, of Sage's or the caller's, may take this for a failure of its own."""


def within(seconds: float, action: Callable[..., T], *arguments: Any) -> T:
    """An interrupt may leave a library in a bad state, so this is for throwaway processes only.

    It is no context manager, since an alarm that C code held up could go off inside `__exit__`.
    """
    depth, deadline = len(_deadlines), min([time.monotonic() + seconds, *_deadlines])
    if deadline <= time.monotonic():
        raise OutOfTime
    try:
        try:
            _deadlines.append(deadline)
            _set_alarm()
            return action(*arguments)
        finally:
            cancel_alarm()
            _take_late_alarm()
    except (
        KeyboardInterrupt
    ):  # An AlarmInterrupt, or what a child program's interface makes of one.
        raise OutOfTime from None
    finally:
        del _deadlines[depth:]
        _set_alarm()


def seconds_left() -> float:
    return _deadlines[-1] - time.monotonic() if _deadlines else 60


def _set_alarm() -> None:
    if _deadlines:
        alarm(max(_deadlines[-1] - time.monotonic(), 0.001))


def _take_late_alarm() -> None:
    """Python handles a waiting signal as it enters a function."""
