"""Check a call's arguments. Nothing is coerced, and nothing is ignored."""

import difflib
import os
import reprlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from pathlib import Path

from ..results import Failure, encodable
from ..settings import Settings, variable_of

DEFAULT_TIMEOUT_SECONDS = 30
MAX_NAME_CHARS = 64


@dataclass(frozen=True)
class Request:
    code: str
    timeout_seconds: float
    include_latex: bool = True
    session: str = ""
    cwd: str = ""
    background: bool = False


ARGUMENTS = tuple(field.name for field in fields(Request))


def default_timeout(settings: Settings) -> float:
    return min(DEFAULT_TIMEOUT_SECONDS, settings.max_timeout_seconds)


def validate(arguments: Mapping[str, object], settings: Settings) -> Request:
    refuse_unknown(arguments, ARGUMENTS)
    code = text("code", arguments.get("code", ""), settings.max_code_chars, "max_code_chars")
    if not code.strip():
        raise invalid(
            f"code is empty: give 1 to {settings.max_code_chars:,} characters of Sage code."
        )
    background = _flag("background", arguments.get("background", False))
    if background and not settings.max_background_seconds:
        raise invalid(f"Background jobs are off: {variable_of('max_background_seconds')} is 0.")
    key = "max_background_seconds" if background else "max_timeout_seconds"
    longest: float = getattr(settings, key)
    timeout = arguments.get("timeout_seconds", longest if background else default_timeout(settings))
    if (
        not isinstance(timeout, int | float)
        or isinstance(timeout, bool)
        or not 0 < timeout <= longest
    ):
        can_go_longer = not background and settings.max_background_seconds > longest
        raise invalid(
            f"timeout_seconds is {shown(timeout)}, but must be a number above 0 and at most "
            f"{longest:g} ({variable_of(key)}).",
            f"With background=true it may be up to {settings.max_background_seconds:g}."
            if can_go_longer
            else None,
        )
    return Request(
        code,
        timeout,
        _flag("include_latex", arguments.get("include_latex", True)),
        session_name(arguments.get("session", "")),
        _folder(text("cwd", arguments.get("cwd", ""), 4096), settings),
        background,
    )


def invalid(message: str, hint: str | None = None) -> Failure:
    return Failure("invalid", message, hint=hint)


def shown(value: object) -> str:
    try:
        return reprlib.repr(value)
    except ValueError:  # Python refuses to print an int of thousands of digits.
        return "a huge number"


def refuse_unknown(arguments: Collection[str], known: Collection[str]) -> None:
    for name in arguments:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            allowed = f"The arguments are: {', '.join(known)}." if known else "There are none."
            hint = f"Did you mean {close[0]}?" if close else None
            raise invalid(f"Unknown argument {shown(name)}. {allowed}", hint)


def text(name: str, value: object, max_chars: int, setting: str = "") -> str:
    if not isinstance(value, str):
        raise invalid(f"{name} is {shown(value)}, but must be a string.")
    if len(value) > max_chars:
        source = f" ({variable_of(setting)})" if setting else ""
        raise invalid(
            f"{name} has {len(value):,} characters; at most {max_chars:,} are allowed{source}."
        )
    if "\0" in value or encodable(value) != value:
        raise invalid(f"{name} holds a NUL or a lone surrogate, which is not text.")
    return value


def session_name(value: object, argument: str = "session") -> str:
    return text(argument, value, MAX_NAME_CHARS)


def _flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise invalid(f"{name} is {shown(value)}, but must be true or false.")
    return value


def _folder(cwd: str, settings: Settings) -> str:
    if not cwd:
        return ""
    if not os.path.isabs(cwd) or not os.path.isdir(cwd):
        raise invalid(f"cwd is {cwd!r}, but must be the absolute path of an existing folder.")
    real = os.path.realpath(cwd)
    listed = (*settings.sandbox_read, *settings.sandbox_write)
    if settings.sandbox == "strict" and not any(map(Path(real).is_relative_to, listed)):
        raise invalid(
            f"cwd is {cwd!r}, but in strict mode it must lie in a folder that "
            f"{variable_of('sandbox_read')} or {variable_of('sandbox_write')} lists."
        )
    return real
