"""Change a library when it is loaded, without loading it early."""

from __future__ import annotations

import ctypes
import gc
import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Patch = Callable[[Any], None]


class _Finder:
    def __init__(self) -> None:
        self.patches: dict[str, list[Patch]] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        patches = self.patches.pop(name, None)
        spec = importlib.util.find_spec(name) if patches else None
        if not patches or spec is None or spec.loader is None:
            return None
        self.patches[name] = patches  # Finding a module is not yet loading it.
        load = spec.loader.exec_module

        def load_and_patch(module: ModuleType) -> None:
            load(module)
            for patch in self.patches.pop(name, ()):
                patch(module)

        spec.loader.exec_module = load_and_patch  # type: ignore[method-assign]
        return spec


_finder = _Finder()


def when_imported(name: str, patch: Patch) -> None:
    if name in sys.modules:
        patch(sys.modules[name])
        return
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    _finder.patches.setdefault(name, []).append(patch)


def before_first_use(owner: type, methods: Sequence[str], action: Callable[[], None]) -> None:
    """Run `action` once, just before any of the methods is first called."""
    originals = {name: vars(owner)[name] for name in methods}

    def intercept(name: str) -> Callable[..., Any]:
        def method(*arguments: Any, **keywords: Any) -> Any:
            if vars(owner)[name] is not originals[name]:
                for restored, original in originals.items():
                    setattr(owner, restored, original)
                action()
            return getattr(arguments[0], name)(*arguments[1:], **keywords)

        return method

    for name in methods:
        setattr(owner, name, intercept(name))


def wrap_method(owner: type, name: str, wrap: Callable[[Any], Callable[..., Any]]) -> None:
    """Replace a method by `wrap(method)`, keeping its documentation and its source for help.

    A Cython type refuses `setattr`, so this writes to the dictionary behind its `__dict__`.
    """
    from sage.misc.decorators import sage_wraps

    method = getattr(owner, name)
    (members,) = gc.get_referents(vars(owner))
    members[name] = sage_wraps(method)(wrap(method))
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))
