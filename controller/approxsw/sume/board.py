"""Access to a programmed board: its tables, its counters, its frames and its lock."""

import fcntl
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from approxsw.errors import InputError
from approxsw.pipeline.entities import Count, Entry
from approxsw.wire.constants import MAGIC, VERSION, Outcome

REGISTERS = {"packets": len(Outcome), "bytes": len(Outcome), "copies": 1}

# The digest is little-endian, its last field first.
_DIGEST = struct.Struct("<IBBH24x")
_COUNTER_RANGE = 1 << 32


class Board(Protocol):
    """A board's tables and registers. A failed access raises `SwitchError`."""

    def add(self, entry: Entry) -> None: ...

    def delete(self, entry: Entry) -> None: ...

    def holds(self, entry: Entry) -> bool: ...

    def read_register(self, name: str) -> Sequence[int]: ...


def without_digest(data: bytes) -> bytes | None:
    """Returns the frame behind the digest in data from nf0, or None if it is not our program's."""
    if len(data) < _DIGEST.size:
        return None
    size, _, version, magic = _DIGEST.unpack_from(data)
    frame = data[_DIGEST.size :][:size]
    return frame if (magic, version, size) == (MAGIC, VERSION, len(frame)) else None


class Counters:
    """Totals of the board's 32-bit counters, which must be read before they wrap a second time."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._offsets = {name: [0] * size for name, size in REGISTERS.items()}
        self._totals = {name: [0] * size for name, size in REGISTERS.items()}

    def read(self) -> list[Count]:
        """Returns the counts by outcome. Copies have no bytes, since the reducer makes them."""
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


@contextmanager
def holding_board(folder: Path) -> Iterator[None]:
    """Locks the board for one controller or programmer, since a board has no elections."""
    with (folder / "sume.lock").open("wb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError("another controller has the board. End it first") from None
        yield
