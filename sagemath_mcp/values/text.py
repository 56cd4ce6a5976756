"""Text for people, shared by the front ends."""

import itertools
import re
from collections.abc import Iterable

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out control characters, so that a terminal shows them instead of obeying them."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str, width: int = 200) -> str:
    return printable(" ⏎ ".join(line.strip() for line in text[:width].strip().split("\n")))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Iterable[str], most: int) -> str:
    first = list(itertools.islice(names, most + 1))
    return ", ".join(first[:most]) + (" and more" if len(first) > most else "")


def duration(seconds: float) -> str:
    if seconds < 0.01:
        return f"{seconds * 1000:.1f} ms"
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{int(seconds // 60)}m {int(seconds % 60):02}s"
