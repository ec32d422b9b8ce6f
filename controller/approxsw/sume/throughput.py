"""The board's throughput, from its counters every 500 ms, as the paper measured it."""

import time
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from approxsw.sume.board import Board, Counters
from approxsw.wire.constants import Outcome

# At the 40 Gbit/s of four ports, a 32-bit count of bytes lasts 0.86 s.
INTERVAL_SECONDS = 0.5


class Throughput(NamedTuple):
    """The rates over one interval, which ended `seconds` after the start."""

    seconds: float
    packets_a_second: float
    bits_a_second: float


def readings(board: Board) -> Iterator[Throughput]:
    """Yields the rates of all arriving frames each interval, without preambles and checksums."""
    counters = Counters(board)
    counters.reset()
    began_at = then = time.monotonic()
    packets = bytes_ = 0
    for turn in count(1):
        time.sleep(max(began_at + turn * INTERVAL_SECONDS - time.monotonic(), 0))
        counts, now = counters.read(), time.monotonic()
        del counts[Outcome.COPIED]
        all_packets, all_bytes = map(sum, zip(*counts, strict=True))
        rates = (all_packets - packets) / (now - then), 8 * (all_bytes - bytes_) / (now - then)
        yield Throughput(now - began_at, *rates)
        packets, bytes_, then = all_packets, all_bytes, now
