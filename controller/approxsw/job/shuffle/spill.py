"""The disk's side of the shuffle: the spill file, and the pool through which it is read back."""

import ctypes
import mmap
import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

from approxsw.errors import JobError
from approxsw.job.shuffle.memory import SMALLEST_BUFFER_BYTES

_PUNCH_HOLE_AND_KEEP_SIZE = 0x03


class Extent(NamedTuple):
    """A range of bytes in the spill file."""

    start: int
    size: int


class SpillFile:
    """A temporary file, made on first use. It has no name, so even SIGKILL leaves nothing."""

    def __init__(self) -> None:
        self.written_bytes = 0
        self._end = 0
        self._libc = ctypes.CDLL(None)

    def write(self, data: bytearray) -> Extent:
        extent, rest = Extent(self._end, len(data)), memoryview(data)
        with _spilling():
            while rest:
                offset = extent.start + extent.size - len(rest)
                rest = rest[os.pwrite(self._descriptor, rest, offset) :]
        self._end += _whole_pages(extent.size)
        self.written_bytes += extent.size
        return extent

    def read_into(self, buffer: memoryview, start: int) -> int:
        with _spilling():
            return os.preadv(self._descriptor, [buffer], start)

    def free(self, extent: Extent) -> None:
        """Punches a hole. Where that is unsupported, the space comes back when the job ends."""
        span = map(ctypes.c_int64, (extent.start, _whole_pages(extent.size)))
        self._libc.fallocate(self._descriptor, _PUNCH_HOLE_AND_KEEP_SIZE, *span)

    @cached_property
    def _descriptor(self) -> int:
        with tempfile.TemporaryFile(prefix="approxsw-spill-") as file:
            descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, descriptor).atexit = False
        return descriptor


def _whole_pages(size: int) -> int:
    return size + -size % mmap.PAGESIZE


@contextmanager
def _spilling() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise JobError(
            f"cannot spill the shuffle to {tempfile.gettempdir()}: {error.strerror}. "
            "Set TMPDIR to a folder with more room"
        ) from None


class ReadPool:
    """The buffers for reading spilled lines. They are mapped only while one is borrowed."""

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
        """Lends that many adjacent buffers as one, or fewer if so many are not free."""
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
