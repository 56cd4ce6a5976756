"""The names that a notebook's code takes for granted: `display`, `@interact` and its controls."""

from __future__ import annotations

import builtins
import functools
import sys
from collections.abc import Callable
from typing import Any

from sage.misc.lazy_import import LazyImport

from ..patching import when_imported
from .evaluate import Evaluator

_CONTROLS = (
    "checkbox color_selector input_box input_grid range_slider selector slider text_control".split()
)


def install(evaluator: Evaluator) -> dict[str, Any]:
    """Return the names that take the place of Sage's. The others become builtins."""

    @functools.cache
    def get_ipython() -> Any:
        """Return a shell that runs magics."""
        from .shell import Shell

        return Shell(evaluator)

    def interact(function: Any = None, /, **controls: Any) -> Any:
        """Run the function once, with each control at its default."""
        if function is None:
            return functools.partial(interact, **controls)
        arguments = _defaults(function, controls)
        evaluator.cautions.add(
            f"There are no controls here, so @interact ran {function.__name__} once, with its "
            "defaults. Call it for other values."
        )
        sys.displayhook(function(**arguments))
        return function

    def replace_interact(module: Any) -> None:
        module.interact = module.interact_manual = interact

    widgets = "sage.repl.ipython_kernel.widgets_sagenb"
    vars(builtins).update({name: LazyImport(widgets, name) for name in _CONTROLS})
    vars(builtins).update(get_ipython=get_ipython, display=display)
    when_imported("ipywidgets", replace_interact)
    when_imported("IPython.display", lambda module: setattr(module, "display", display))
    return {"interact": interact}


def display(*values: Any, **options: object) -> None:
    """Show each value, as the prompt would."""
    for value in values:
        sys.displayhook(value)


def _defaults(function: Callable[..., Any], controls: dict[str, Any]) -> dict[str, Any]:
    """Sage knows what each default stands for: (1, 10) is a slider, and a list is a menu."""
    from sage.repl.ipython_kernel.interact import sage_interactive

    class Controls(sage_interactive):  # type: ignore[misc]
        def update(self, *changes: object) -> None:
            """This would run the function, and hide its errors."""

    widgets = Controls(function, **controls).kwargs_widgets
    return {
        widget._kwarg: getattr(widget, "get_interact_value", lambda w=widget: w.value)()
        for widget in widgets
    }
