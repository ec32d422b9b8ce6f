"""What the host can do to a programmed board, and what it gets from one."""

import struct
from collections.abc import Sequence
from typing import Protocol

from approxsw.pipeline.entities import Count, Entry
from approxsw.wire.constants import MAGIC, VERSION, Outcome

REGISTERS = {"packets": len(Outcome), "bytes": len(Outcome), "copies": 1}

# The digest is little-endian, its last field first.
_DIGEST = struct.Struct("<IBBH24x")
_COUNTER_RANGE = 1 << 32


class Board(Protocol):
    """A failure raises `SwitchError`."""

    def add(self, entry: Entry) -> None: ...

    def delete(self, entry: Entry) -> None: ...

    def holds(self, entry: Entry) -> bool: ...

    def read_register(self, name: str) -> Sequence[int]: ...


def without_digest(data: bytes) -> bytes | None:
    """The frame that the program has sent to nf0, or None if this is not from our program."""
    if len(data) < _DIGEST.size:
        return None
    size, _, version, magic = _DIGEST.unpack_from(data)
    frame = data[_DIGEST.size :][:size]
    return frame if (magic, version, size) == (MAGIC, VERSION, len(frame)) else None


class Counters:
    """The board counts in 32 bits. Totals stay right if they are read before a second wrap."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._offsets = {name: [0] * size for name, size in REGISTERS.items()}
        self._totals = {name: [0] * size for name, size in REGISTERS.items()}

    def read(self) -> list[Count]:
        """By outcome. A copy has no bytes, since it is made by the reducer."""
        packets, bytes_, [copies] = map(self._since_reset, REGISTERS)
        packets[Outcome.COPIED] = copies
        return list(map(Count, packets, bytes_))

    def reset(self) -> None:
        self.read()
        self._offsets = dict(self._totals)

    def _since_reset(self, name: str) -> list[int]:
        pairs = zip(self._totals[name], self._board.read_register(name), strict=True)
        totals = self._totals[name] = [old + (new - old) % _COUNTER_RANGE for old, new in pairs]
        return [total - offset for total, offset in zip(totals, self._offsets[name], strict=True)]
