"""Which inputs have a row already, and what they were, at some bytes for each."""

import enum
from array import array
from collections.abc import Iterator

_BLOCK = 4096


class Numbers:
    """A number for each index, which is 0 until it is set."""

    def __init__(self, typecode: str) -> None:
        self._empty = array(typecode, [0]) * _BLOCK
        self._blocks: dict[int, array[int]] = {}

    def __getitem__(self, index: int) -> int:
        return self._blocks.get(index // _BLOCK, self._empty)[index % _BLOCK]

    def __setitem__(self, index: int, number: int) -> None:
        if index // _BLOCK not in self._blocks:
            self._blocks[index // _BLOCK] = self._empty[:]
        self._blocks[index // _BLOCK][index % _BLOCK] = number

    def indexes(self) -> Iterator[int]:
        """Yield those whose number isn't 0, in order."""
        for block, numbers in sorted(self._blocks.items()):
            yield from (block * _BLOCK + k for k, number in enumerate(numbers) if number)


class Known(enum.IntEnum):
    NOT = 0
    BY_MARK = 1
    BY_TEXT = 2


class Ledger:
    def __init__(self) -> None:
        self.end = 0  # No row has this index, or a later one.
        self.needs_texts = False
        self._done, self._known, self._marks = Numbers("B"), Numbers("B"), Numbers("q")

    def add(self, index: int, known: Known, mark: int, *, stays: bool) -> None:
        self._done[index], self._known[index], self._marks[index] = stays, known, mark
        self.needs_texts |= known is Known.BY_TEXT
        self.end = max(self.end, index + 1)

    def done_from(self, start: int, count: int) -> str:
        return "".join("01"[self._done[index]] for index in range(start, start + count))

    def first_difference(self, start: int, marks: list[int], text_marks: list[int]) -> int | None:
        for k, mark in enumerate(marks):
            known = self._known[start + k]
            given = text_marks[k : k + 1] if known == Known.BY_TEXT else [mark]
            if known and given != [self._marks[start + k]]:
                return start + k
        return None
