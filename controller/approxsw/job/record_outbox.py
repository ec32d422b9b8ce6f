"""The paper's format: no combiner, and one record a packet with its key announced."""

import math
import re
import zlib

from approxsw.job.outbox import Batch, Outbox, fragments
from approxsw.policy.sampling import EVERY_KEY
from approxsw.wire.constants import Flag

_MAX_HELD_RECORDS = 1 << 14
_MAX_HELD_BYTES = 4 << 20


class RecordOutbox(Outbox):
    def __init__(self) -> None:
        super().__init__(EVERY_KEY)
        self._held = bytearray()

    def add_words(self, text: str) -> None:
        self.add_lines("".join([f"{word}\t1\n" for word in re.findall(r"\w+", text)]).encode())

    def add_lines(self, block: bytes) -> None:
        super().add_lines(block)  # Checks the values.
        self._held += block + b"\n"

    @property
    def full(self) -> bool:
        return self.held_records >= _MAX_HELD_RECORDS or len(self._held) >= _MAX_HELD_BYTES

    @property
    def due_at(self) -> float:
        return -math.inf if self._held else math.inf

    def flush(self, now: float) -> list[Batch]:
        self._drain(now)
        lines = filter(bytes.strip, bytes(self._held).split(b"\n"))
        self._held.clear()
        return [
            part
            for line in lines
            for part in fragments(
                Batch(line + b"\n", 1, Flag.KEYED, zlib.crc32(line.partition(b"\t")[0]))
            )
        ]
