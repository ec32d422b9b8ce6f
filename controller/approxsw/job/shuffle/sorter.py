"""An external sort: sorted runs are spilled, and then merged through the read pool."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from approxsw.job.records.keys import KeyFormat
from approxsw.job.records.sums import Sums
from approxsw.job.shuffle.log import BLOCK_BYTES, Log, LogStore
from approxsw.job.shuffle.memory import SMALLEST_BUFFER_BYTES
from approxsw.job.shuffle.merge import Cursor, Rank, ranges

_LEAST_SLICE_BYTES = 4096


class Sorter(ABC):
    def __init__(self, store: LogStore) -> None:
        self._store = store
        self._runs: deque[Log] = deque()
        self._longest_line = 0

    def add(self, blocks: Iterable[bytes]) -> None:
        for block in blocks:
            self._hold(block)
            self._longest_line = max(self._longest_line, _long_line_bytes(block))
            if self._held_bytes >= self._store.memory.write_bytes:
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

    @abstractmethod
    def rank(self, line: bytes) -> Rank: ...

    @property
    @abstractmethod
    def _held_bytes(self) -> int: ...

    @abstractmethod
    def _hold(self, block: bytes) -> None: ...

    @abstractmethod
    def _sorted_held(self) -> bytes:
        """Empties the write buffer."""

    def _spill(self, blocks: Iterable[bytes]) -> None:
        run = Log(self._store, blocks)
        run.evict()
        self._runs.append(run)

    def _merge(self, runs: Sequence[Log]) -> Iterator[bytes]:
        buffers = (self._store.pool.buffers - 1) // len(runs)
        size = max(BLOCK_BYTES // len(runs), _LEAST_SLICE_BYTES)
        for lines in ranges(Cursor(run.blocks(size, buffers), self.rank, size) for run in runs):
            self._hold(lines)
            yield self._sorted_held()


class LineSorter(Sorter):
    """Keeps every line as it is."""

    def __init__(self, store: LogStore, keys: KeyFormat) -> None:
        super().__init__(store)
        self._keys = keys
        self._held = bytearray()

    def rank(self, line: bytes) -> Rank:
        return self._keys.rank(line)

    @property
    def _held_bytes(self) -> int:
        return len(self._held)

    def _hold(self, block: bytes) -> None:
        self._held += block

    def _sorted_held(self) -> bytes:
        lines, self._held = bytes(self._held), bytearray()
        return self._keys.sort(lines)


class SumSorter(Sorter):
    """Leaves one line for each key, with the sum of its values."""

    def __init__(self, store: LogStore) -> None:
        super().__init__(store)
        self._sums = Sums()

    def rank(self, line: bytes) -> Rank:
        return key_rank(line)

    @property
    def _held_bytes(self) -> int:
        return self._sums.used_bytes

    def _hold(self, block: bytes) -> None:
        self._sums.add_lines(block)

    def _sorted_held(self) -> bytes:
        sums, self._sums = self._sums, Sums()
        return sums.sorted_lines()


def key_rank(line: bytes) -> Rank:
    return (line.partition(b"\t")[0],)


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
