"""Which inputs have a row already, at about two bits for each."""

import dataclasses

from ...protocol.sweeping import mark_of
from ...results import Row

BLOCK = 4096


@dataclasses.dataclass
class Block:
    """Bit k of a mask is about the block's k-th input."""

    seen: int = 0  # It has a row in the file.
    done: int = 0  # That row is to stay.
    marked: int = 0  # The row has its input's text, which is in the checksum.
    checksum: int = 0


class Ledger:
    def __init__(self) -> None:
        self.end = 0  # No row has this index, or a later one.
        self._blocks: dict[int, Block] = {}

    def add(self, row: Row, *, stays: bool) -> None:
        block, bit = self._blocks.setdefault(row.index // BLOCK, Block()), 1 << row.index % BLOCK
        if block.seen & bit:
            raise ValueError(f"index {row.index} is there twice")
        block.seen |= bit
        block.done |= bit if stays else 0
        if row.input:
            block.marked |= bit
            block.checksum = (block.checksum + mark_of(row.index, row.input)) % (1 << 63)
        self.end = max(self.end, row.index + 1)

    def block_at(self, start: int) -> Block:
        return self._blocks.get(start // BLOCK) or Block()
