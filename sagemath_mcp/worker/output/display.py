"""Print values as Sage's prompt does, and make their LaTeX."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import Any, NoReturn

from sage.repl.rich_output import get_display_manager
from sage.repl.rich_output.backend_base import BackendBase
from sage.repl.rich_output.output_basic import OutputPlainText
from sage.repl.rich_output.output_graphics import OutputImagePng
from sage.structure.element import Element, Matrix

from .. import files
from ..patching import when_imported
from .pictures import Gallery

_DRAWN_BY_TEX = ("Graphics", "MultiGraphics", "Graphics3d", "GenericGraph", "Animation", "Figure")


class Display(BackendBase):  # type: ignore[misc]
    """A back end for Sage's display manager that offers text and PNG, so no viewer ever starts."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        get_display_manager().switch_backend(self)
        sys.displayhook = self._echo
        when_imported("sage.plot.plot3d.base", _render_3d_without_java)
        when_imported("sage.plot.animate", self._show_frames_of_animations)

    def text_of(self, value: object) -> str:
        """Return the value's text; if it is a picture, add it to the gallery too."""
        self._gallery.add_if_picture(value)
        text: str = get_display_manager().displayhook(value)
        if "<repr(" in text:
            repr(value)  # The pretty printer hides a failure in the text. It should be an error.
        return text

    def _echo(self, value: object) -> None:
        if value is not None:
            print(self.text_of(value))

    def _repr_(self) -> str:
        return "SageMath MCP"

    def supported_output(self) -> set[type]:
        return {OutputPlainText, OutputImagePng}

    def set_underscore_variable(self, value: object) -> None:
        pass

    def plain_text_formatter(self, value: object, **options: Any) -> Any:
        # Sage's pretty printer gives these their repr, and importing it takes a third of a second.
        if (isinstance(value, Element) and not isinstance(value, Matrix)) or type(value) in (
            bool,
            int,
        ):
            return OutputPlainText(_encodable(repr(value)))
        return super().plain_text_formatter(value, **options)

    def _apply_pretty_printer(self, printer: type, value: object) -> str:
        return _encodable(super()._apply_pretty_printer(printer, value))

    def displayhook(self, plain_text: Any, rich_output: Any) -> str:
        if isinstance(rich_output, OutputImagePng):
            self._gallery.add(rich_output.png.get())
        text: str = plain_text.text.get_str()
        return text

    def display_immediately(self, plain_text: Any, rich_output: Any) -> None:
        text = self.displayhook(plain_text, rich_output)
        if not isinstance(rich_output, OutputImagePng):
            print(text)

    def _show_frames_of_animations(self, module: Any) -> None:
        def first_frame(animation: Any, manager: Any, **options: Any) -> Any:
            if OutputImagePng not in manager.supported_output():
                return None
            self._gallery.notes.append("Only the animation's first frame is shown.")
            return animation[0]._rich_repr_(manager)

        module.Animation._rich_repr_ = first_frame


def _encodable(text: str) -> str:
    return text.encode("utf-8", "backslashreplace").decode()


def _render_3d_without_java(module: Any) -> None:
    module.SHOW_DEFAULTS["viewer"] = "tachyon"


def has_latex(value: object) -> bool:
    """The LaTeX of a plot or a graph is a drawing, which only TeX can make sense of."""
    items = value[:100] if type(value) in (list, tuple) else [value]  # type: ignore[index]
    return not any(kind.__name__ in _DRAWN_BY_TEX for item in items for kind in type(item).__mro__)


def latex_of(value: object) -> str:
    from sage.misc.latex import latex

    with _no_output_and_no_programs():
        return str(latex(value))


@contextlib.contextmanager
def _no_output_and_no_programs() -> Iterator[None]:
    def refuse(*arguments: object, **keywords: object) -> NoReturn:
        raise RuntimeError("this value's LaTeX needs an external program")

    popen: Any = subprocess.Popen
    originals = popen._execute_child, os.system
    saved = {number: os.dup(number) for number in (1, 2)}
    files.silence(1, 2)
    popen._execute_child = os.system = refuse
    try:
        yield
    finally:
        popen._execute_child, os.system = originals
        for number, copy in saved.items():
            os.dup2(copy, number)
            os.close(copy)
