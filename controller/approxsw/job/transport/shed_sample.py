"""What a reducer notes of the packets that had to pass a shedding draw."""

import math
from contextlib import suppress
from typing import NamedTuple

from approxsw.job.shuffle.log import Log, LogStore
from approxsw.wire.constants import DRAW_BITS, Flag
from approxsw.wire.packet import Packet

CERTAIN = 1 << DRAW_BITS


class Moments(NamedTuple):
    """Sums over the kept packets, each with its records n and its total y, kept at a chance p."""

    packets: float = 0
    # Weighted by (1 - p) / p, the packets that each stands for.
    n: float = 0
    y: float = 0
    # Weighted by (1 - p) / p², for the variance.
    nn: float = 0
    ny: float = 0
    yy: float = 0


class ShedSample:
    """The packets that survived shedding, and the count of records that did not."""

    def __init__(self, store: LogStore) -> None:
        self.lines = Log(store)
        """The kept lines, each with its chance as a third field."""
        self.shed_records = 0
        self.moments = Moments()

    def add(self, packet: Packet) -> None:
        if packet.flags & Flag.SHED:
            self.shed_records += packet.batch
            return
        p, n = min(packet.donor / CERTAIN, 1), packet.batch
        with suppress(ValueError):  # Not every job's values are numbers.
            y = sum(map(float, packet.payload.replace(b"\n", b"\t").split(b"\t")[1::2]))
            self.lines.append(packet.payload.replace(b"\n", b"\t%d\n" % packet.donor))
            w, v = (1 - p) / p, (1 - p) / p**2
            self._count(Moments(1, w * n, w * y, v * (n * n), v * (n * y), v * (y * y)))

    def extend(self, other: "ShedSample") -> None:
        self.lines.extend(other.lines)
        self.shed_records += other.shed_records
        self._count(other.moments)

    def shed_total(self) -> tuple[float, float]:
        """Returns the estimated sum of all that was shed, and its standard error.

        The notices say how many records those were, so only their mean value is estimated.
        """
        _, n, y, nn, ny, yy = self.moments
        mean = y / n if n else 0.0
        return mean * self.shed_records, math.sqrt(max(yy - 2 * mean * ny + mean * mean * nn, 0))

    def _count(self, more: Moments) -> None:
        self.moments = Moments._make(map(sum, zip(self.moments, more, strict=True)))
