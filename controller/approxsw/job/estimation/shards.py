"""Reads many tasks' sums side by side, a range of keys at a time, so that estimates fit memory."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from approxsw.job import _lines
from approxsw.job.records.aggregates import Rank, key_rank
from approxsw.job.records.sums import Number, sums_of
from approxsw.job.shuffle.log import Log, LogStore
from approxsw.job.shuffle.memory import MIB
from approxsw.job.shuffle.sorter import Cursor, Sorter

# Lines take about twenty times as much room once they are Python's objects.
_RECEIVED_BYTES = 2 * MIB
_PANEL_BYTES = 4 * MIB
_ALL_PANELS_BYTES = 32 * MIB
_LEAST_READ_BYTES = 1024


class Shard(NamedTuple):
    """The received sums of one range of keys, which ends at the rank `last`."""

    sums: Mapping[bytes, Number]
    last: Rank
    share: float
    """Its part of the magnitude of all the sums, which stands for its part of the records."""
    is_last: bool
    """If true, its range has no end."""


def count_shards(received_bytes: int, panel_bytes: Iterable[int]) -> int:
    """Returns how many shards it takes for each to fit in memory."""
    panels = list(panel_bytes)
    loads = (
        received_bytes / _RECEIVED_BYTES,
        max(panels, default=0) / _PANEL_BYTES,
        sum(panels) / _ALL_PANELS_BYTES,
    )
    return max(math.ceil(max(loads)), 1)


def shards_of(received: Log, count: int) -> Iterator[Shard]:
    """Cuts sorted sums into about `count` shards."""
    whole = sum(map(_lines.magnitude, received))
    blocks = received.blocks(-(-received.size // count)) if count > 1 else [b"".join(received)]
    left = received.size
    for lines in blocks:
        left -= len(lines)
        last = key_rank(lines[lines.rfind(b"\n", 0, -1) + 1 :])
        share = _lines.magnitude(lines) / whole if whole else 1 / count
        yield Shard(sums_of(lines), last, share, is_last=not left)


def summed(blocks: Iterable[bytes], store: LogStore) -> Log:
    """Returns the lines summed by key, and sorted."""
    sorter = Sorter(store)
    sorter.add(blocks)
    return Log(store, sorter.finish())


class Reader:
    """Reads one task's sums a shard at a time. Each shard must be read, and in order."""

    def __init__(self, lines: Log, shards: int) -> None:
        size = max(lines.size // shards, _LEAST_READ_BYTES)
        self._cursor = Cursor(lines.blocks(size), key_rank, size)

    def sums_in(self, shard: Shard) -> Mapping[bytes, Number]:
        blocks = [self._cursor.take(shard.last)]
        while shard.is_last and (last := self._cursor.look_ahead()):
            blocks.append(self._cursor.take_held(last))
        return sums_of(b"".join(blocks))
