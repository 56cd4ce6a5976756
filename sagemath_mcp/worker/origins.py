"""Tell the caller's own functions and modules from those of installed libraries."""

from __future__ import annotations

import functools
import os
import site
import sys
import sysconfig
from types import FunctionType, ModuleType

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def is_callers(value: object) -> bool:
    """Say whether a function or a module is the caller's work, and not an installed library's."""
    if not isinstance(value, (FunctionType, ModuleType)):
        return False
    names = value.__globals__ if isinstance(value, FunctionType) else vars(value)
    name = str(names.get("__name__", "__main__"))
    path = names.get("__file__") or next(iter(names.get("__path__", ())), "")
    return name == "__main__" or is_callers_file(name, path)


def is_callers_file(module: str, path: str | None) -> bool:
    if not path or not os.path.isabs(path) or module.partition(".")[0] == "sage":
        return False
    return not path.startswith(_installed_in())


@functools.cache
def _installed_in() -> tuple[str, ...]:
    folders = [_PACKAGE, sysconfig.get_path("stdlib"), os.path.dirname(os.__file__)]
    folders += [*site.getsitepackages(), os.path.join(sys.prefix, "lib")]
    return tuple(os.path.join(folder, "") for folder in folders)
