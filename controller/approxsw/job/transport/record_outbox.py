"""Outboxes that send each record as it is."""

import math
import zlib

from approxsw.job.pipes.interfaces import LineBuffer, word_lines
from approxsw.job.transport.outbox import DIRECT, Outbox, Route
from approxsw.policy.sampling import EVERY_KEY

_MAX_SINGLE_RECORDS = 1 << 14


class LineOutbox(Outbox):
    """For lines that a user's reducer will read, or that are the result."""

    def __init__(
        self, hash_threshold: int, *, announce_again: bool = False, route: Route = DIRECT
    ) -> None:
        super().__init__(hash_threshold, announce_again=announce_again, route=route)
        self._held = LineBuffer()

    def add_words(self, text: str) -> None:
        self.add_lines(word_lines(text))

    def add_lines(self, block: bytes) -> None:
        self._held.add_lines(block)
        self.held_records = self._held.records - self.flushed_records

    @property
    def _held_bytes(self) -> int:
        return self._held.size

    def _drain(self) -> tuple[bytes, bytes]:
        return self._held.take(), b""


class RecordOutbox(LineOutbox):
    """The paper's format: one record a packet, with its key announced."""

    def __init__(self, route: Route = DIRECT, *, numbers: bool = True) -> None:
        super().__init__(EVERY_KEY, route=route)
        self._numbers = numbers

    def add_lines(self, block: bytes) -> None:
        if self._numbers:
            self._sums.add_lines(block)  # Checks the values.
            self._sums.drain()
            block = b"".join(line + b"\n" for line in block.split(b"\n") if line.strip())
        super().add_lines(block)

    @property
    def full(self) -> bool:
        return self.held_records >= _MAX_SINGLE_RECORDS or super().full

    @property
    def due_at(self) -> float:
        return -math.inf if self._held.size else math.inf

    def _cut(self, lines: bytes, counts: bytes, threshold: int) -> list[tuple[bytes, int, int]]:
        records = lines.split(b"\n")[:-1]
        return [(line + b"\n", 1, zlib.crc32(line.partition(b"\t")[0])) for line in records]
