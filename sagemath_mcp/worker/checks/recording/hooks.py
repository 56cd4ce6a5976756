"""Put a watcher on Sage's functions and methods, without changing what a caller can see."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from ...patching import when_imported

Function = Callable[..., Any]
Wrap = Callable[[Function], Function]
# Gets the calling frame, the arguments, the keywords and the value.
Watcher = Callable[[FrameType, Any, Any, Any], None]

# `warnings` skips frames whose file has such a name, so a warning still names the caller's line.
_UNSEEN_FILE = "<checks, skipped like importlib._bootstrap>"
_EXPORTERS = ("sage.all", "sage.all_cmdline", "sage.calculus.all", "sage.symbolic.all")
# In pointers: where CPython's type structure has the table, its length, and the slot's place in it.
_SLOTS = {"__bool__": (12, 36, 9), "__invert__": (12, 36, 10), "__contains__": (13, 10, 7)}
_own_tables: list[Any] = []  # Types point into these.


def watched_by(watcher: Watcher) -> Wrap:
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
                watcher(caller, arguments, keywords, value)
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


class MethodHook:
    """A hook that can be taken off, so that a tight loop runs at Sage's own speed."""

    def __init__(self, owner: type, name: str, wrap: Callable[[MethodHook], Wrap]) -> None:
        from sage.misc.decorators import sage_wraps

        self._owner, self._name = owner, name
        self._own = vars(owner).get(name)  # None if the method is inherited.
        method = getattr(owner, name)
        self._wrapped = sage_wraps(method)(wrap(self)(method))
        self._own_slot = _slot(owner, name).value if name in _SLOTS else 0
        self.put_on()

    def put_on(self) -> None:
        self._set(self._wrapped)
        if self._name in _SLOTS:
            _call_by_name(self._owner, self._name)

    def take_off(self) -> None:
        self._set(self._own)
        if self._name in _SLOTS:
            _slot(self._owner, self._name).value = self._own_slot

    def _set(self, method: Function | None) -> None:
        """A Cython type refuses `setattr`, so there this writes to the dictionary behind it."""
        with contextlib.suppress(TypeError):
            if method is None:
                return delattr(self._owner, self._name)
            return setattr(self._owner, self._name, method)
        (members,) = gc.get_referents(vars(self._owner))
        if method is None:
            members.pop(self._name, None)
        else:
            members[self._name] = method
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(self._owner))


class _ByName:
    """Its slots hold CPython's functions that look a special method up by its name."""

    def __bool__(self) -> bool:
        return True

    def __invert__(self) -> None:
        return None

    def __contains__(self, item: object) -> bool:
        return False


def _slot(owner: type, name: str) -> ctypes.c_size_t:
    """Python calls a Cython type's special method through this, and not by its name."""
    position, length, index = _SLOTS[name]
    size = ctypes.sizeof(ctypes.c_size_t)
    own, inherited = (
        ctypes.c_size_t.from_address(id(each) + position * size) for each in (owner, owner.__base__)
    )
    if own.value == inherited.value:  # A change to its base's table would reach other types.
        _own_tables.append(ctypes.create_string_buffer(ctypes.string_at(own.value, length * size)))
        own.value = ctypes.addressof(_own_tables[-1])
    return ctypes.c_size_t.from_address(own.value + index * size)


def _call_by_name(owner: type, name: str) -> None:
    _slot(owner, name).value = _slot(_ByName, name).value
    subclasses: list[type] = type.__subclasses__(owner)
    for subclass in subclasses:
        _call_by_name(subclass, name)
