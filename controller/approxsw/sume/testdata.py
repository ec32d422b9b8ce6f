"""Packets for the flow's simulations, each with what the program really makes of it."""

from collections.abc import Iterator
from typing import TypedDict

from approxsw.control.probes import probe_packet
from approxsw.pipeline.entities import Entry
from approxsw.sume.emulation import EmulatedBoard
from approxsw.sume.entries import PORT_BITS, on_board
from approxsw.topology.model import mac_for
from approxsw.wire.constants import CPU_PORT, FIRST_SERVICE_PORT, Flag, Kind, Store
from approxsw.wire.frames import Frame, Station, pack_frame
from approxsw.wire.packet import Packet

_JOB = 0x7E57
_DIGEST_BYTES = 32
_MASTER, _WORKER, _STRANGER, _REDUCER = 1, 2, 3, 4


def station(port: int) -> Station:
    """Returns the addresses of the test host on a port."""
    ip = f"192.0.2.{100 + port % 100}"
    return Station(mac_for(ip), (ip, FIRST_SERVICE_PORT))


def frame_to(port: int, packet: Packet, source: int = _WORKER) -> bytes:
    """Returns a frame that carries a packet from the host on `source` to the one on `port`."""
    return pack_frame(Frame(station(source), station(port), packet))


# The whole board's simulation is reported to fail with more than about eight entries.
INITIAL_ENTRIES = on_board(
    [
        *(Entry("hosts", (station(p).mac,), "forward", (p,)) for p in (_MASTER, _WORKER, _REDUCER)),
        Entry("banks", (_JOB, 0), "watch", (0, 1)),
        Entry("lanes", (0, 0), "stand_in", (9,)),
        Entry("donors", (_JOB, 1), "donate", (0, 0x4000, 0)),
        Entry("closed_tasks", (_JOB, 3), "discard"),
    ]
)


class FrameCase(TypedDict):
    """A test frame and its expected result. Frames are in hexadecimal, and ports one-hot."""

    frame: str
    src_port: int
    expected: str
    dst_port: int
    digest: str | None


def cases() -> Iterator[FrameCase]:
    """Yields each test frame with what the emulated board makes of it."""
    board = EmulatedBoard()
    for entry in INITIAL_ENTRIES:
        board.add(entry)
    for port, frame in _packets():
        outputs = dict(board.core.process(port, frame))
        # The program leaves a packet that it drops as it was.
        expected, digest = next(iter(outputs.values()), frame), None
        if CPU_PORT in outputs:
            digest, expected = expected[:_DIGEST_BYTES][::-1].hex(), expected[_DIGEST_BYTES:]
        yield FrameCase(
            frame=frame.hex(),
            src_port=PORT_BITS[port],
            expected=expected.hex(),
            dst_port=sum(PORT_BITS[out] for out in outputs),
            digest=digest,
        )


def _packets() -> Iterator[tuple[int, bytes]]:
    output = Packet(Kind.MAP_OUTPUT, _JOB, flags=Flag.KEYED, batch=1, payload=b"word\t1\n")
    for n in range(12):
        numbered = output._replace(task=n % 3, sequence=n, records=n + 1, key_hash=n // 4, age_ms=n)
        yield _WORKER, frame_to(_REDUCER, numbered)
    for packet in (
        output._replace(payload=b"k" * 1421 + b"\t1\n"),
        output._replace(task=3),
        output._replace(lanes=1),
        Packet(Kind.HEARTBEAT, _JOB, task=2, records=40, age_ms=100),
        Packet(Kind.HEARTBEAT, _JOB, task=3),
        probe_packet(Store.PROGRESS, 0, clear=True),
    ):
        yield _WORKER, frame_to(_REDUCER, packet)
    yield _REDUCER, frame_to(_WORKER, Packet(Kind.ACK, _JOB, task=1), _REDUCER)
    yield _WORKER, frame_to(_STRANGER, Packet(Kind.VERDICT, _JOB))
    yield _MASTER, frame_to(_STRANGER, Packet(Kind.CLOSE, _JOB), _MASTER)
    yield CPU_PORT, frame_to(_MASTER, Packet(Kind.PROXY_COMPLETION, _JOB), CPU_PORT)
    for store in Store:
        for clear in (True, False):
            yield CPU_PORT, frame_to(CPU_PORT, probe_packet(store, 1, clear=clear), CPU_PORT)
