"""Keep one slow step from using up the time of the others."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from cysignals.alarm import AlarmInterrupt, alarm, cancel_alarm  # type: ignore[import-not-found]

T = TypeVar("T")


class OutOfTime(Exception):
    pass


def within(seconds: float, action: Callable[..., T], *arguments: Any) -> T:
    """An interrupt may leave a library in a bad state, so this is for throwaway processes only.

    It is no context manager, since an alarm that C code held up could go off inside `__exit__`.
    """
    if seconds <= 0:
        raise OutOfTime
    try:
        try:
            alarm(max(seconds, 0.001))
            return action(*arguments)
        finally:
            cancel_alarm()
            _take_late_alarm()
    except AlarmInterrupt:
        raise OutOfTime from None


def _take_late_alarm() -> None:
    """Python handles a waiting signal as it enters a function."""
