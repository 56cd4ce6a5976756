"""A request's arguments: how they are declared, checked and shown."""

import enum
import functools
import itertools
import os
import reprlib
from collections.abc import Collection, Iterable
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct, structs

from . import declared, sandbox
from .remedies import Advice, Remedy
from .results import encodable, invalid
from .settings import Settings, variable_of

_MAX_SHOWN = 20
_SHORT = reprlib.Repr()
_SHORT.maxstring, _SHORT.maxlevel = 200, 2


class Is(enum.Enum):
    """What an argument's annotation may say beyond its type and its range."""

    FILLED = enum.auto()  # It has more than blanks.
    CODE = enum.auto()  # Settings bound its length.
    FOLDER = enum.auto()  # It exists, code may read it, and it becomes its real path.
    TIMEOUT = enum.auto()  # Settings give its range and its default.
    INTERNAL = enum.auto()  # No caller gives it.
    # The fields of a request's Target.
    SESSION, JOB, KEEP, NEW_SESSION = "session", "job", "keep", "new_session"


class Argument(NamedTuple):
    hint: Any
    default: object
    is_required: bool
    marks: frozenset[Is]


@functools.cache
def of(kind: type[Struct]) -> dict[str, Argument]:
    found = {}
    for field in structs.fields(kind):
        notes = getattr(field.type, "__metadata__", ())
        marks = frozenset(note for note in notes if isinstance(note, Is))
        if Is.INTERNAL not in marks:
            found[field.name] = Argument(field.type, field.default, field.required, marks)
    return found


def refuse_unknown(given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            allowed = f"The arguments are: {', '.join(known)}." if known else "There are none."
            hint = declared.suggestion(name, known)
            raise invalid(f"Unknown argument {declared.shown(name)}. {allowed}", hint)


def spelled_out(given: dict[str, Any]) -> str:
    pairs = itertools.islice(given.items(), _MAX_SHOWN)
    return encodable(", ".join(f"{name[:50]}={_SHORT.repr(value)}" for name, value in pairs))


def checked(
    name: str, value: object, argument: Argument, settings: Settings, *, is_job: bool
) -> object:
    """Return the value as it will be used, or raise the Failure that refuses it."""
    if Is.TIMEOUT in argument.marks:
        return None if value is None else _timeout(name, value, settings, is_job=is_job)
    try:
        value = declared.read(name, value, argument.hint)
    except ValueError as error:
        raise invalid(str(error)) from None
    if not isinstance(value, str):
        return value
    if Is.FILLED in argument.marks and not value.strip():
        raise invalid(f"{name} is empty.")
    if Is.CODE in argument.marks and len(value) > settings.max_code_chars:
        raise invalid(
            f"{name} has {len(value):,} characters; at most {settings.max_code_chars:,} are allowed "
            f"({variable_of('max_code_chars')})."
        )
    if "\0" in value or encodable(value) != value:
        raise invalid(f"{name} holds a NUL or a lone surrogate, which is not text.")
    return _folder(name, value, settings) if Is.FOLDER in argument.marks and value else value


def _timeout(name: str, value: object, settings: Settings, *, is_job: bool) -> object:
    key = "max_background_seconds" if is_job else "max_timeout_seconds"
    longest: float = getattr(settings, key)
    try:
        return declared.read(name, value, Annotated[float, Meta(gt=0, le=longest)])
    except ValueError as error:
        hint = [Advice("", Remedy.ASK_FOR_A_JOB, f"{settings.max_background_seconds:g}")]
        raise invalid(
            f"{str(error).rstrip('.')} ({variable_of(key)}).",
            hint if settings.max_background_seconds > longest else None,
        ) from None


def _folder(name: str, path: str, settings: Settings) -> str:
    if not os.path.isabs(path) or not os.path.isdir(path):
        raise invalid(
            f"{name} is {path[:500]!r}, but must be the absolute path of an existing folder."
        )
    real = os.path.realpath(path)
    sandbox.check(settings, name, path, real, to_write=False)
    return real
