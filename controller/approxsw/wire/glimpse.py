"""What the switch has seen of a task's first moments."""

import math
import struct
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass

from approxsw.wire.constants import MAX_PAYLOAD_BYTES, Kind
from approxsw.wire.messages import items_in
from approxsw.wire.packet import MalformedPacketError, Packet

_ENTRY = struct.Struct("!HffQfffHHff")
_ENTRIES_A_PACKET = MAX_PAYLOAD_BYTES // _ENTRY.size - 1


@dataclass(frozen=True)
class Glimpse:
    """Measurements of a task's first moments, from which its duration is predicted."""

    seconds: float
    """The task's age."""
    first_output: float
    """Its age at its first output, or `seconds` if there has been none."""
    records: int
    rate: float
    """Records a second since its first output."""
    peer_rate: float
    """The median of its group's records a second, each since its own start."""
    consumed: float
    keys: int
    new_keys: int
    """Those of its sampled keys that the most similar task has not sent."""
    similarity: float
    """The share of its sampled keys that the most similar finished task has sent."""
    twin_seconds: float
    """How long that task took."""

    def __post_init__(self) -> None:
        if not all(0 <= value < math.inf for value in vars(self).values()):
            raise ValueError("a glimpse holds no negative or infinite number")


def glimpse_packets(job: int, glimpses: Mapping[int, Glimpse]) -> Iterator[Packet]:
    """Yields the GLIMPSE packets that carry these tasks' glimpses."""
    entries = [_ENTRY.pack(task, *astuple(glimpse)) for task, glimpse in glimpses.items()]
    for first in range(0, len(entries), _ENTRIES_A_PACKET):
        yield Packet(Kind.GLIMPSE, job, payload=b"".join(entries[first:][:_ENTRIES_A_PACKET]))


def glimpses_in(packet: Packet) -> dict[int, Glimpse]:
    """Returns the glimpses in a GLIMPSE packet, by task."""
    try:
        return {
            task: Glimpse(*(round(value, 4) for value in values))
            for task, *values in items_in(packet.payload, _ENTRY)
        }
    except ValueError as error:
        raise MalformedPacketError(f"bad Glimpse: {error}") from None
