"""Combines a task's records, and decides when they leave and in which packets."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from approxsw.job._packing import cut
from approxsw.job.sums import Sums
from approxsw.wire.constants import KEY_CELL_BITS, MAX_PAYLOAD_BYTES, Flag

_FLUSH_SECONDS = 0.02
_MAX_HELD_RECORDS = 1 << 20
_MAX_HELD_BYTES = 4 << 20
# Each announcement can cost a packet, and a crowded key table makes all tasks look alike.
_MAX_ANNOUNCED_KEYS = 4096


class Batch(NamedTuple):
    """What one packet carries."""

    payload: bytes
    records: int
    flags: int = 0
    key_hash: int = 0


class Outbox:
    """Early flushes are small, so the switch soon sees a task's pace and keys."""

    def __init__(self, hash_threshold: int, *, announce_again: bool = False) -> None:
        self._sums = Sums()
        self._threshold = hash_threshold
        self._announce_again = announce_again
        self._announced = bytearray(1 << KEY_CELL_BITS)
        self._announced_keys = 0
        self._flushed_at = -math.inf
        self.flushed_records = 0
        self.held_records = 0

    def add_words(self, text: str) -> None:
        self.held_records += self._sums.add_words(text)

    def add_lines(self, block: bytes) -> None:
        self.held_records += self._sums.add_lines(block)

    @property
    def full(self) -> bool:
        return self.held_records >= _MAX_HELD_RECORDS or self._sums.used_bytes >= _MAX_HELD_BYTES

    @property
    def due_at(self) -> float:
        if not self.held_records:
            return math.inf
        if self.full or 4 * self.held_records >= self.flushed_records:
            return -math.inf
        return self._flushed_at + _FLUSH_SECONDS

    def flush(self, now: float) -> list[Batch]:
        if self._announce_again:
            self._announced, self._announced_keys = bytearray(len(self._announced)), 0
        threshold = self._threshold if self._announced_keys < _MAX_ANNOUNCED_KEYS else 0

        batches: list[Batch] = []
        lines, counts = self._drain(now)
        for payload, records, key in cut(
            lines, counts, MAX_PAYLOAD_BYTES, threshold, self._announced
        ):
            batch = Batch(payload, records) if key < 0 else Batch(payload, records, Flag.KEYED, key)
            self._announced_keys += key >= 0
            batches += fragments(batch)
        return batches

    def _drain(self, now: float) -> tuple[bytes, bytes]:
        self._flushed_at = now
        self.flushed_records += self.held_records
        self.held_records = 0
        return self._sums.drain()


def fragments(batch: Batch) -> Iterator[Batch]:
    """A long line in parts. The last, which ends in the newline, counts its records."""
    if len(batch.payload) <= MAX_PAYLOAD_BYTES:
        yield batch
        return
    *starts, last = range(0, len(batch.payload), MAX_PAYLOAD_BYTES)
    for start in starts:
        yield Batch(batch.payload[start : start + MAX_PAYLOAD_BYTES], 0, Flag.FRAGMENT)
    yield batch._replace(payload=batch.payload[last:], flags=batch.flags | Flag.FRAGMENT)
