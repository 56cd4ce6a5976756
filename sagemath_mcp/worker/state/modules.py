"""Which modules the template has imported ahead, and which it could."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator

from ...protocol import stages

_loaded_ahead: set[str] = set()  # Packages.
_still_to_load = list(stages.HEAVY_MODULES)


def _packages() -> set[str]:
    return {name.partition(".")[0] for name in sys.modules}


@contextlib.contextmanager
def loading_ahead() -> Iterator[None]:
    earlier = _packages()
    yield
    _loaded_ahead.update(_packages() - earlier)
    _still_to_load[:] = [name for name in _still_to_load if name not in sys.modules]


def give_way_to(folder: str) -> None:
    """Let an import find a sympy.py in the folder, as it would in a new Sage."""
    try:
        entries = os.listdir(folder)
    except OSError:  # Then nothing can be imported from it either.
        return
    hidden = {
        name
        for name in _loaded_ahead.intersection(entry.removesuffix(".py") for entry in entries)
        if os.path.isfile(os.path.join(folder, name + ".py"))
        or os.path.isfile(os.path.join(folder, name, "__init__.py"))
    }
    if hidden:
        for name in [name for name in sys.modules if name.partition(".")[0] in hidden]:
            del sys.modules[name]


def worth_loading() -> list[str]:
    return [name for name in _still_to_load if name in sys.modules]
