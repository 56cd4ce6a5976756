"""The messages of a sweep. engine/sweeps/ tells which process gets which."""

from __future__ import annotations

import re
import zlib
from dataclasses import dataclass, field
from typing import Literal

from .messages import Done, Finding, Message

_INCIDENTAL = re.compile(r"\s+|0x[0-9a-f]{6,}")


def without_incidentals(text: str) -> bytes:
    """Line ends change when a file is saved, and an object's address with every run."""
    return _INCIDENTAL.sub("", text).encode("utf-8", "backslashreplace")


def text_mark(text: str) -> int:
    return zlib.crc32(without_incidentals(text))


class SweepRequest(Message):
    pass


@dataclass
class Seed(SweepRequest):
    """For every generator of random numbers. Answered by Ready."""

    number: int


@dataclass
class Prepare(SweepRequest):
    """Answered by Prepared, or NotPrepared."""

    function: str
    inputs: str
    max_chars: int
    pickles: list[str]  # On a cluster's worker, the inputs themselves.
    wants_definitions: bool
    wants_first_digest: bool
    room_to_travel: int  # For `variables`, in bytes. 0 without a cluster.


@dataclass
class Prepared(Message):
    total: int | None = None
    definitions: dict[str, str] = field(default_factory=dict)  # Digests of what the function uses.
    first_digest: str = ""  # Of all that, as version 1 of NAME.sweep has it.
    variables: dict[str, str] = field(default_factory=dict)  # Some of the definitions, pickled.
    inputs_define: bool = False  # The code of `inputs` defined something that items may need.


@dataclass
class NotPrepared(Message):
    part: Literal["function", "inputs"]
    done: Done


@dataclass
class Adopt(SweepRequest):
    """Makes a cluster's worker agree with the sender's Prepared. Answered by Adopted."""

    definitions: dict[str, str]
    variables: dict[str, str]


@dataclass
class Adopted(Message):
    differing: list[str]


@dataclass
class ReadInputs(SweepRequest):
    """Answered by InputsRead."""

    count: int
    begins_window: bool
    wants_marks: bool
    wants_text_marks: bool = False
    done: str = ""  # 1 for each that is not to be kept. With it, time and memory don't end reading.


@dataclass
class InputsRead(Message):
    count: int = 0
    marks: list[int] = field(default_factory=list)  # A fingerprint for each.
    text_marks: list[int] = field(default_factory=list)
    has_ended: bool = False
    error: str = ""


class LetOrphansPass(SweepRequest):
    """For those above the lanes: what a lost lane started must reach the guardian. Answered by Ready."""


@dataclass
class LoadAhead(SweepRequest):
    """For a window, so that its forks need not each load these. It has no answer."""

    libraries: list[str]


@dataclass
class RunItems(SweepRequest):
    """Answered by ItemBegun and ItemDone for each, and BatchOver, which may come before the last."""

    indexes: list[int]
    may_check: bool
    wants_advice: bool


class ItemNews(Message):
    pass


@dataclass
class ItemBegun(ItemNews):
    input: str


@dataclass
class ItemDone(ItemNews):
    seconds: float = 0
    result: str | None = None
    error: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    advice: str = ""  # An error's traceback and hint.
    unchecked: list[Finding] = field(default_factory=list)  # One for each answer to check.
    is_last: bool = False  # No other item may run in this fork. No BatchOver follows.
    libraries: list[str] = field(default_factory=list)  # With the last: the slow ones that it has.


class BatchOver(ItemNews):
    pass


@dataclass
class PackItems(SweepRequest):
    """Answered by PackedItems, with as many of the first as fit."""

    indexes: list[int]
    max_bytes: int


@dataclass
class PackedItem:
    input: str
    pickle: str = ""
    error: str = ""


@dataclass
class PackedItems(Message):
    items: list[PackedItem]
