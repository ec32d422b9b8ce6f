"""Lines in the order of their writing: in memory while there is room, and otherwise on disk."""

from collections.abc import Iterable, Iterator
from weakref import WeakSet

from approxsw.job.shuffle.memory import MIB, SMALLEST_BUFFER_BYTES, Memory
from approxsw.job.shuffle.spill import Extent, ReadPool, SpillFile

BLOCK_BYTES = MIB


class LogStore:
    """One process's write buffers, spill file and read pool, which all its logs share."""

    def __init__(self, memory: Memory | None = None) -> None:
        self.memory = memory or Memory()
        self.spill = SpillFile()
        self.pool = ReadPool(self.memory.pool_bytes)
        self.held_bytes = 0
        self.holders: WeakSet[Log] = WeakSet()

    def make_room(self) -> None:
        """Spills the largest logs if the buffers are full, until they are half empty."""
        if self.held_bytes > 2 * self.memory.write_bytes:
            for log in sorted(self.holders, key=lambda log: -log.held_bytes):
                log.evict()
                if self.held_bytes <= self.memory.write_bytes:
                    return


class Log:
    """An append-only run of lines. Its memory and disk space are freed with its last reference."""

    def __init__(self, store: LogStore, blocks: Iterable[bytes] = ()) -> None:
        self.size = 0
        self._store = store
        self._extents: list[Extent] = []
        self._held = bytearray()
        self.extend(blocks)

    def __del__(self) -> None:
        self._store.held_bytes -= len(self._held)
        for extent in self._extents:
            self._store.spill.free(extent)

    def __iter__(self) -> Iterator[bytes]:
        return self.blocks()

    @property
    def held_bytes(self) -> int:
        return len(self._held)

    def append(self, data: bytes) -> None:
        if not self._held:
            self._store.holders.add(self)
        self._held += data
        self.size += len(data)
        self._store.held_bytes += len(data)
        self._store.make_room()

    def extend(self, blocks: Iterable[bytes]) -> None:
        for block in blocks:
            self.append(block)

    def evict(self) -> None:
        """Moves the lines that are in memory to the spill file."""
        if self._held:
            self._extents.append(self._store.spill.write(self._held))
            self._store.held_bytes -= len(self._held)
            self._store.holders.discard(self)
            self._held = bytearray()

    def blocks(self, block_bytes: int = BLOCK_BYTES, buffers: int = 0) -> Iterator[bytes]:
        """Yields whole lines in blocks of about that size. An unfinished last line is left out.

        A reader can keep some `buffers` of the pool to read ahead in. Otherwise it borrows for
        one block at a time, so that any number of such readers can take turns.
        """
        if buffers:
            return _whole_lines(self._read_ahead(block_bytes, buffers))
        return _whole_lines(self._read(block_bytes, 0, self.size))

    def between(self, start: int, end: int) -> Iterator[bytes]:
        return _whole_lines(self._read(BLOCK_BYTES, start, end))

    def _read(self, block_bytes: int, position: int, end: int) -> Iterator[bytes]:
        while size := min(block_bytes, end - position):
            if (offset := position - self.size + len(self._held)) >= 0:
                piece = bytes(memoryview(self._held)[offset : offset + size])
            else:
                with self._store.pool.borrow(-(-size // SMALLEST_BUFFER_BYTES)) as buffer:
                    piece = bytes(buffer[: self._fill(buffer[:size], position)])
            position += len(piece)
            yield piece

    def _read_ahead(self, block_bytes: int, buffers: int) -> Iterator[bytes]:
        position = 0
        if self._extents:
            with self._store.pool.borrow(buffers) as buffer:
                while filled := self._fill(buffer, position):
                    position += filled
                    for start in range(0, filled, block_bytes):
                        yield bytes(buffer[start : min(start + block_bytes, filled)])
        yield from self._read(block_bytes, position, self.size)

    def _fill(self, buffer: memoryview, position: int) -> int:
        for start, size in self._extents:
            if position < size:
                return self._store.spill.read_into(buffer[: size - position], start + position)
            position -= size
        return 0


def _whole_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    unfinished: list[bytes] = []
    for piece in pieces:
        if end := piece.rfind(b"\n") + 1:
            yield b"".join([*unfinished, piece[:end]])
            unfinished.clear()
        unfinished.append(piece[end:])
