"""The disk's side of the shuffle."""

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

_PUNCH_HOLE_AND_KEEP_SIZE = 0x03


class Extent(NamedTuple):
    start: int
    size: int


class SpillFile:
    """It is made on first use, and has no name, so not even SIGKILL can leave it behind."""

    def __init__(self) -> None:
        self.written_bytes = 0
        self._end = 0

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
        """A file system that cannot punch holes gets the room back when the job ends."""
        span = map(ctypes.c_int64, (extent.start, _whole_pages(extent.size)))
        self._libc.fallocate(self._descriptor, _PUNCH_HOLE_AND_KEEP_SIZE, *span)

    @cached_property
    def _descriptor(self) -> int:
        with tempfile.TemporaryFile(prefix="approxsw-spill-") as file:
            descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, descriptor).atexit = False
        return descriptor

    @cached_property
    def _libc(self) -> ctypes.CDLL:
        return ctypes.CDLL(None)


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
