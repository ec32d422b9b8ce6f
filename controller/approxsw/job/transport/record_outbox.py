"""Outboxes that send each record as it is."""

import math
import zlib

from approxsw.job.records.aggregates import Identity
from approxsw.job.records.sums import Sums
from approxsw.job.transport.outbox import DIRECT, Outbox, Route
from approxsw.policy.sampling import EVERY_KEY

_MAX_SINGLE_RECORDS = 1 << 14


class LineOutbox(Outbox):
    """Combines no lines, whatever the job's aggregate."""

    def __init__(
        self, hash_threshold: int, *, announce_again: bool = False, route: Route = DIRECT
    ) -> None:
        route = route._replace(aggregate=Identity())
        super().__init__(hash_threshold, announce_again=announce_again, route=route)


class RecordOutbox(LineOutbox):
    """The paper's format: one record a packet, with its key announced."""

    def __init__(self, route: Route = DIRECT) -> None:
        super().__init__(EVERY_KEY, route=route)
        self._numbers = route.aggregate.numeric

    def add_lines(self, block: bytes) -> None:
        if self._numbers:
            Sums().add_lines(block)  # Checks the values.
            block = b"".join(line + b"\n" for line in block.split(b"\n") if line.strip())
        super().add_lines(block)

    @property
    def full(self) -> bool:
        return self.held_records >= _MAX_SINGLE_RECORDS or super().full

    @property
    def due_at(self) -> float:
        return -math.inf if self.held_records else math.inf

    def _cut(self, lines: bytes, counts: bytes, threshold: int) -> list[tuple[bytes, int, int]]:
        records = lines.split(b"\n")[:-1]
        return [(line + b"\n", 1, zlib.crc32(line.partition(b"\t")[0])) for line in records]
