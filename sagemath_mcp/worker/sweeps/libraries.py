"""What takes Sage seconds at its first use. If it is not warm, each new fork would pay that again.

The warm-up loads all these too. Not just anything will do: some of Sage's modules break if they are
imported in another order.
"""

from __future__ import annotations

import contextlib
import importlib
import sys

import sage.features

from ...protocol import stages
from .. import checks
from ..state import gap

_MODULES = ("numpy", "sage.interfaces.maxima_lib", *stages.HEAVY_MODULES)
_GAP, _CHECKS = "GAP", "the checks"
# Sage looks for them when an optional database is missing.
_PACKAGE_SYSTEMS = "the package systems"


def in_use(*, will_check: bool) -> list[str]:
    others = {
        _GAP: gap.has_started(),
        _CHECKS: will_check,
        _PACKAGE_SYSTEMS: getattr(sage.features, "_cache_package_systems", None) is not None,
    }
    return [name for name in (*_MODULES, *others) if others.get(name, name in sys.modules)]


def load(names: list[str]) -> None:
    for name in names:
        with contextlib.suppress(Exception):  # Each fork will try for itself.
            if name == _GAP:
                importlib.import_module("sage.libs.gap.libgap").libgap.eval("1")
            elif name == _CHECKS:
                importlib.import_module(".answers", checks.__name__)
            elif name == _PACKAGE_SYSTEMS:
                sage.features.package_systems()
            elif name in _MODULES:
                importlib.import_module(name)
