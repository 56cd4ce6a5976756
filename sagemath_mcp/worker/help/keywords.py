"""The keyword arguments that a function takes."""

from __future__ import annotations

import contextlib
import inspect
import re
from typing import Any

_DOCUMENTED = re.compile(r"(?m)^\s*[-*] +``([a-z_]\w*)``(?:,| +(?:-|\(|and))")


def maker_of(value: Any) -> Any:
    """What takes the arguments of a class of parents. Sage's inspection gives those of a parent's call."""
    from sage.structure.parent import Parent

    if not (inspect.isclass(value) and issubclass(value, Parent)):
        return value
    maker = vars(value).get("__classcall_private__", value.__init__)
    return getattr(maker, "__func__", maker)


def of(function: Any) -> list[str]:
    """Behind **kwds, Sage declares options in a decorator, or only in the docstring."""
    from sage.misc.sageinspect import sage_getargspec, sage_getdoc_original

    names, takes_more = [], True
    with contextlib.suppress(Exception):  # Some compiled functions don't say.
        spec = sage_getargspec(maker_of(function))
        names, takes_more = [*spec[0], *(getattr(spec, "kwonlyargs", None) or ())], bool(spec[2])
    with contextlib.suppress(Exception):  # Sage 9 leaves out keyword-only ones.
        parameters = inspect.signature(function).parameters.values()
        names += [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]
    if takes_more:
        if isinstance(options := getattr(function, "options", None), dict):
            names += options
        names += _DOCUMENTED.findall(sage_getdoc_original(function) or "")
        if (
            str(getattr(function, "__module__", "")).startswith("sage.plot.")
            and "3d" not in function.__module__
        ):
            from sage.plot.graphics import Graphics

            names += Graphics.SHOW_OPTIONS  # Every 2D plot passes these on.
    return [name for name in dict.fromkeys(names) if name not in ("self", "cls")]
