"""The fixed header that starts every ApproxSW datagram. See docs/wire-format.md."""

import struct
from typing import NamedTuple

from approxsw.wire.constants import HEADER_BYTES, MAGIC, VERSION

Address = tuple[str, int]

_HEADER = struct.Struct("!HBBQHBBBBHIQIIIHH")


class Packet(NamedTuple):
    kind: int
    job: int
    task: int = 0
    attempt: int = 0
    reducer: int = 0
    flags: int = 0
    lanes: int = 0
    donor: int = 0
    sequence: int = 0
    records: int = 0
    batch: int = 0
    key_hash: int = 0
    age_ms: int = 0
    consumed: int = 0
    payload: bytes = b""


Outgoing = tuple[Address, Packet]


class MalformedPacketError(ValueError):
    """Bytes from the network are not what they claim to be. Receivers count and drop them."""


def pack(packet: Packet) -> bytes:
    return _HEADER.pack(MAGIC, VERSION, *packet[:-1], len(packet.payload)) + packet.payload


def unpack(datagram: bytes) -> Packet:
    if len(datagram) < HEADER_BYTES:
        raise MalformedPacketError("shorter than the header")
    fields = _HEADER.unpack_from(datagram)
    if fields[0] != MAGIC or fields[1] != VERSION:
        raise MalformedPacketError("unknown magic or version")
    if fields[-1] != len(datagram) - HEADER_BYTES:
        raise MalformedPacketError("the payload's length differs from the header's")
    return Packet._make((*fields[2:-1], datagram[HEADER_BYTES:]))
