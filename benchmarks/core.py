"""The embedded core on one thread, in memory."""

import random
from collections.abc import Iterator

from approxsw.pipeline.entities import Entry
from approxsw.softswitch.core import Core, label_frames
from approxsw.wire.constants import SERVICE_PORTS, Flag, Kind, Outcome
from approxsw.wire.frames import Frame, Station, pack_frame
from approxsw.wire.packet import Packet
from benchmarks.measure import Figure, check, seconds_for

_BATCH_PACKETS = 2000
_BATCHES = 100
_JOB = 1
_WORKER = Station(2, ("10.0.0.2", 40000))
_REDUCER = Station(4, ("10.0.0.4", SERVICE_PORTS[0]))


def figures(repeats: int) -> Iterator[Figure]:
    for name, flags, payload in (
        ("one record and a key hash", Flag.KEYED, b"word\t1\n"),
        ("full packets", 0, b"word\t1\n" * 203),
    ):
        batches = _batches(flags, payload)
        rates = [_packets_a_second(batches) / 1e6 for _ in range(repeats)]
        yield Figure(f"Embedded core, {name}", "M packets/s", rates)


def _batches(flags: int, payload: bytes) -> list[bytes]:
    """16 tasks draw on the whole key table, so most keyed packets also update similarity."""
    rng = random.Random(0)
    blank = Packet(Kind.MAP_OUTPUT, _JOB, flags=flags, batch=1, payload=payload)

    def frame(number: int) -> tuple[int, bytes]:
        packet = blank._replace(task=number % 16, records=number, key_hash=rng.getrandbits(32))
        return 2, pack_frame(Frame(_WORKER, _REDUCER, packet))

    starts = range(0, _BATCHES * _BATCH_PACKETS, _BATCH_PACKETS)
    return [label_frames(map(frame, range(start, start + _BATCH_PACKETS))) for start in starts]


def _packets_a_second(batches: list[bytes]) -> float:
    core = Core()
    core.put(Entry("hosts", (_REDUCER.mac,), "forward", (4,)))
    core.put(Entry("banks", (_JOB, 0), "watch", (0, 1)))
    sizes: list[int] = []
    seconds = seconds_for(lambda: sizes.extend(len(core.process_batch(b)) for b in batches))
    packets = core.read_counter("outcomes")[Outcome.MAP_OUTPUT].packets
    check(packets == _BATCHES * _BATCH_PACKETS and sizes == list(map(len, batches)), "lost packets")
    return packets / seconds
