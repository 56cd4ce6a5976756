"""Keep the caller's code from running while its objects are looked at.

Clients run sage_help without asking. Yet looking at an object can call a property, `__getattr__`,
`__dir__` or a metaclass, and an import can find a module in the session's folder.
"""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from types import FrameType

import sage

# Taken as Sage starts, before any call can add its own folder.
_INSTALLED = tuple(
    os.path.join(folder, "")
    for folder in (*sys.path, *sage.__path__, __file__.rsplit(os.sep, 3)[0])
    if os.path.isabs(folder) and folder != os.getcwd()
)


class Refused(AttributeError):
    """To the code that looks, what would have run the caller's code is simply missing."""


def _refuse_callers_code(frame: FrameType, event: str, argument: object) -> None:
    if event != "call":
        return
    file = frame.f_globals.get("__file__")
    is_elsewhere = type(file) is str and not file.startswith(_INSTALLED)
    if is_elsewhere or frame.f_globals.get("__name__") == "__main__":
        # Python removes a hook that raises, so the two kinds of hook take turns.
        (sys.setprofile if sys.gettrace() else sys.settrace)(_refuse_callers_code)
        raise Refused(f"looking it up would run {frame.f_code.co_name}")


@contextlib.contextmanager
def without_callers_code() -> Iterator[None]:
    """For a throwaway process: hooks that the caller had set are not put back."""
    sys.setprofile(None)
    sys.settrace(_refuse_callers_code)
    try:
        yield
    finally:
        sys.settrace(None)
        sys.setprofile(None)
