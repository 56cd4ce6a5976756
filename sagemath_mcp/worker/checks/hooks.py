"""Put a watcher on Sage's functions and methods, without changing what a caller can see."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from ..patching import when_imported, wrap_method

Function = Callable[..., Any]
Wrap = Callable[[Function], Function]
# Gets the operation, the calling frame, the arguments, the keywords and the value.
Watcher = Callable[[str, FrameType, Any, Any, Any], None]

# `warnings` skips frames whose file has such a name, so a warning still names the caller's line.
_UNSEEN_FILE = "<checks, skipped like importlib._bootstrap>"
_EXPORTERS = ("sage.all", "sage.all_cmdline", "sage.calculus.all", "sage.symbolic.all")
_TP_AS_NUMBER, _NB_BOOL = 12, 9  # Positions, in pointers, in CPython's type and number structures.


def watched_by(watcher: Watcher, operation: str) -> Wrap:
    calling_frame = sys._getframe

    def wrap(function: Function) -> Function:
        def hook(*arguments: Any, **keywords: Any) -> Any:
            try:
                value = function(*arguments, **keywords)
            except BaseException as error:
                if error.__traceback__:
                    error.__traceback__ = error.__traceback__.tb_next  # Leave this frame out.
                raise
            caller = calling_frame().f_back
            if caller is not None:
                watcher(operation, caller, arguments, keywords, value)
            return value

        hook.__code__ = hook.__code__.replace(co_filename=_UNSEEN_FILE)
        return hook

    return wrap


def wrap_function(module_name: str, name: str, wrap: Wrap, namespace: dict[str, Any]) -> None:
    """Replace a function under all its names: in its module, Sage's exports and the namespace."""
    from sage.misc.decorators import sage_wraps

    def replace(module: Any) -> None:
        function = getattr(module, name)
        wrapped = sage_wraps(function)(wrap(function))
        aliases = [key for key, value in vars(module).items() if value is function]
        exporters = [vars(sys.modules[key]) for key in _EXPORTERS if key in sys.modules]
        for names in (vars(module), namespace, *exporters):
            for key in (*aliases, "integral_numerical"):
                if names.get(key) is function:
                    names[key] = wrapped

    when_imported(module_name, replace)


def wrap_truth(owner: type, wrap: Wrap) -> None:
    """Replace `__bool__`. Python calls a Cython type's through a slot, and not by its name."""

    class ByName:
        def __bool__(self) -> bool:
            return True

    def slot(of: type) -> ctypes.c_void_p:
        size = ctypes.sizeof(ctypes.c_void_p)
        numbers = ctypes.c_size_t.from_address(id(of) + _TP_AS_NUMBER * size).value
        return ctypes.c_void_p.from_address(numbers + _NB_BOOL * size)

    wrap_method(owner, "__bool__", wrap)
    slot(owner).value = slot(ByName).value
