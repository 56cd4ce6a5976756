"""Call one of the user's own tools. Its arguments arrive as data, and never become code."""

from __future__ import annotations

import builtins
import json
import os
import sys
import typing
from collections.abc import Callable
from typing import Any

import sage.all

from ..protocol.messages import Evaluate
from .help.inspection import unwrapped


class ArgumentError(ValueError):
    pass


def tool(function: Any = None) -> Any:
    """Mark a function as an MCP tool. It takes effect in a .sage file of a tool folder."""
    return tool if function is None else function


vars(builtins)["tool"] = tool  # So that a tool's file can also be loaded and tried.


def prepare(request: Evaluate, namespace: dict[str, Any]) -> str:
    """Return the file's code with a last line that calls the tool, so that it runs as any call."""
    from sage.repl.attach import load_attach_path

    folder = os.path.dirname(request.path)
    sys.path.append(folder)
    if os.access(folder, os.R_OK):
        load_attach_path(folder)
    namespace["__file__"] = request.path
    vars(builtins).update({name: getattr(typing, name) for name in _TYPING})
    if not request.arguments:
        return f"{request.code}\npass"
    given = json.loads(request.arguments)
    namespace["__arguments__"] = {name: _value(name, value) for name, value in given.items()}
    return f"{request.code}\n{request.function}(**__arguments__)"


def _value(label: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_value(f"{label}[{index}]", each) for index, each in enumerate(value)]
    if not isinstance(value, dict):
        return value
    ((kind, text),) = value.items()
    try:
        return _READERS[kind](text)
    except Exception as error:
        reason = str(getattr(error, "msg", error))[:200]
        raise ArgumentError(f"{label} is {text[:200]!r}, which can't be read: {reason}") from None


def _integer(text: str) -> Any:
    return sage.all.Integer(text.lstrip("+"), 10)


def _rational(text: str) -> Any:
    whole, point, decimals = text.partition(".")
    above, _, below = (whole + decimals).replace(" ", "").partition("/")
    return _integer(above) / _integer("1" + "0" * len(decimals) if point else below or "1")


def _expression(text: str) -> Any:
    """Sage's parser for formulas knows no attributes, strings or statements."""
    from sage.misc.parser import Parser

    parser = Parser(_integer, sage.all.RealNumber, _symbol, _function)
    return sage.all.SR(parser.parse(" ".join(text.split())))


def _symbol(name: str) -> Any:
    is_constant = name in (
        "pi",
        "e",
        "I",
        "oo",
        "infinity",
        "euler_gamma",
        "golden_ratio",
        "catalan",
    )
    return sage.all.SR(getattr(sage.all, name)) if is_constant else sage.all.SR.var(name)


def _function(name: str) -> Any:
    """SR("x(x + 1)") and SR("sine(x)") would silently make up a function."""
    from sage.symbolic.function import Function

    name += "_symbolic" if name in ("abs", "max", "min") else ""
    found = unwrapped(getattr(sage.all, name, None))
    if isinstance(found, Function) or name in ("sqrt", "log", "ln", "gamma", "psi"):
        return found
    raise ValueError(f"{name} is not a mathematical function of Sage's; a product needs its *")


_TYPING = ("Annotated", "List", "Literal", "Optional", "Sequence")
_READERS: dict[str, Callable[[str], Any]] = {
    "int": _integer,
    "Rational": _rational,
    "Expression": _expression,
}
