"""The read pool: the only memory through which spilled lines come back."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager

from approxsw.errors import JobError
from approxsw.job.shuffle.memory import SMALLEST_BUFFER_BYTES


class ReadPool:
    """It is mapped when a buffer is first borrowed, and unmapped when the last comes back."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.buffers = size // SMALLEST_BUFFER_BYTES
        self._memory: mmap.mmap | None = None
        self._lent = bytearray()
        """A flag for each smallest buffer."""

    @property
    def allocated(self) -> bool:
        return self._memory is not None

    @contextmanager
    def borrow(self, buffers: int) -> Iterator[memoryview]:
        """That many of the smallest buffers in one piece, or fewer if no such piece is free."""
        memory = self._memory or self._allocate()
        while (first := self._lent.find(bytes(buffers))) < 0:
            buffers //= 2
        assert buffers, "more readers than the pool has buffers"
        self._lent[first : first + buffers] = b"\1" * buffers
        start, end = (n * SMALLEST_BUFFER_BYTES for n in (first, first + buffers))
        try:
            with memoryview(memory) as whole, whole[start:end] as piece:
                yield piece
        finally:
            self._lent[first : first + buffers] = bytes(buffers)
            if 1 not in self._lent:
                self._memory = None

    def _allocate(self) -> mmap.mmap:
        try:
            self._memory = mmap.mmap(-1, self.size, mmap.MAP_PRIVATE)
        except OSError as error:
            raise JobError(
                f"cannot allocate the shuffle pool: {error.strerror}. "
                "Lower --shuffle-memory, or give the job the memory that --memory-limit says"
            ) from None
        self._lent = bytearray(self.buffers)
        return self._memory
