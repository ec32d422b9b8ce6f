"""An external sort: sorted runs are spilled, and then merged through the read pool."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from approxsw.job.records.aggregates import SUM, Aggregate, Identity
from approxsw.job.records.keys import KeyFormat
from approxsw.job.shuffle.log import BLOCK_BYTES, Log, LogStore
from approxsw.job.shuffle.memory import SMALLEST_BUFFER_BYTES
from approxsw.job.shuffle.merge import Cursor, ranges

_LEAST_SLICE_BYTES = 4096


class Sorter:
    """Sorts any amount of lines in bounded memory, and applies an aggregate on the way."""

    def __init__(self, store: LogStore, aggregate: Aggregate = SUM) -> None:
        self._aggregate = aggregate
        self._held = aggregate.accumulator()
        self._store = store
        self._runs: deque[Log] = deque()
        self._longest_line = 0

    def add(self, blocks: Iterable[bytes]) -> None:
        for block in blocks:
            self._held.add_lines(block)
            self._longest_line = max(self._longest_line, _long_line_bytes(block))
            if self._held.used_bytes >= self._store.memory.write_bytes:
                self._spill([self._sorted_held()])

    def add_sorted(self, run: Log) -> None:
        self._runs.append(run)

    def finish(self) -> Iterator[bytes]:
        """All the lines in order, as blocks. It leaves the sorter empty."""
        if not self._runs:
            yield from _in_blocks(self._sorted_held())
            return
        self._runs.append(Log(self._store, [self._sorted_held()]))
        # A merge holds a whole line of each run. One buffer is left for readers that take turns.
        pool = self._store.pool
        width = max(min(pool.buffers - 1, pool.size // max(self._longest_line, 1)), 2)
        while len(self._runs) > width:
            count = min(width, len(self._runs) - width + 1)
            self._spill(self._merge([self._runs.popleft() for _ in range(count)]))
        runs, self._runs = self._runs, deque()
        yield from self._merge(runs)

    def _sorted_held(self) -> bytes:
        held, self._held = self._held, self._aggregate.accumulator()
        return held.sorted_lines()

    def _spill(self, blocks: Iterable[bytes]) -> None:
        run = Log(self._store, blocks)
        run.evict()
        self._runs.append(run)

    def _merge(self, runs: Sequence[Log]) -> Iterator[bytes]:
        buffers = (self._store.pool.buffers - 1) // len(runs)
        size = max(BLOCK_BYTES // len(runs), _LEAST_SLICE_BYTES)
        rank = self._aggregate.rank
        for lines in ranges(Cursor(run.blocks(size, buffers), rank, size) for run in runs):
            self._held.add_lines(lines)
            yield self._sorted_held()


class LineSorter(Sorter):
    """Sorts lines, and keeps every one as it is."""

    def __init__(self, store: LogStore, keys: KeyFormat) -> None:
        super().__init__(store, Identity(keys))


def _in_blocks(lines: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(lines):
        end = lines.find(b"\n", start + BLOCK_BYTES) + 1 or len(lines)
        yield lines[start:end]
        start = end


def _long_line_bytes(block: bytes) -> int:
    """The longest line's size, to within one buffer."""
    starts = range(0, len(block), SMALLEST_BUFFER_BYTES)
    return max((block.find(b"\n", start) - start for start in starts), default=0)
