"""The messages of a sweep. engine/sweeps/ tells which process gets which."""

from __future__ import annotations

import re
import zlib
from dataclasses import dataclass, field
from typing import Literal

from .messages import Done, Message

_INCIDENTAL = re.compile(r"\s+|0x[0-9a-f]{6,}")


def without_incidentals(text: str) -> bytes:
    """Line ends change when a file is saved, and an object's address with every run."""
    return _INCIDENTAL.sub("", text).encode("utf-8", "backslashreplace")


def mark_of(index: int, text: str) -> int:
    """The sum of these over some rows tells, in any order, whether they had the same inputs."""
    return zlib.crc32(without_incidentals(text), index & 0xFFFFFFFF) * (2 * index + 1)


class SweepRequest(Message):
    pass


@dataclass
class Prepare(SweepRequest):
    """Answered by Prepared, or NotPrepared."""

    function: str
    inputs: str
    pickles: list[str]  # On a cluster, the inputs themselves.
    max_chars: int


@dataclass
class Prepared(Message):
    digest: str  # Of the function, and the caller's definitions that it uses.
    total: int | None


@dataclass
class NotPrepared(Message):
    part: Literal["function", "inputs"]
    done: Done


@dataclass
class ReadInputs(SweepRequest):
    """Answered by InputsRead. Bit k of each mask, in hex, is about the k-th input to be read."""

    count: int
    begins_window: bool
    done: str = ""  # These are not kept. With this mask, time and memory don't end the reading.
    marked: str = "0"  # These go into the checksum.


@dataclass
class InputsRead(Message):
    count: int
    checksum: int
    has_ended: bool
    error: str


class LetOrphansPass(SweepRequest):
    """For those above the lanes: what a lost lane started must reach the guardian. Answered by Ready."""


@dataclass
class RunItems(SweepRequest):
    """Answered by ItemBegun and ItemDone for each, and BatchOver, which may come before the last."""

    indexes: list[int]


class ItemNews(Message):
    pass


@dataclass
class ItemBegun(ItemNews):
    input: str


@dataclass
class ItemDone(ItemNews):
    seconds: float
    result: str | None = None
    error: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    advice: str = ""  # With a fork's first error: its traceback and hint.
    is_corrupt: bool = False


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
    pickle: str = ""  # In base 64. Only Sage ever opens it.
    error: str = ""


@dataclass
class PackedItems(Message):
    items: list[PackedItem]
