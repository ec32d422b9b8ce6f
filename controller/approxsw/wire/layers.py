"""scapy layers for ApproxSW packets. scapy is slow to import, so jobs never use them."""

from typing import Any, ClassVar

from scapy.fields import (
    ByteEnumField,
    ByteField,
    FlagsField,
    IntField,
    LenField,
    LongField,
    ShortField,
    XByteField,
    XIntField,
    XLongField,
    XShortField,
)
from scapy.layers.inet import UDP
from scapy.packet import Packet, bind_bottom_up, bind_layers

from approxsw.wire.constants import MAGIC, SERVICE_PORTS, VERSION, Flag, Kind, Store


class ApproxSW(Packet):
    name = "ApproxSW"
    fields_desc: ClassVar[list[Any]] = [
        XShortField("magic", MAGIC),
        ByteField("version", VERSION),
        ByteEnumField("kind", Kind.MAP_OUTPUT, {kind.value: kind.name for kind in Kind}),
        XLongField("job", 0),
        ShortField("task", 0),
        ByteField("attempt", 0),
        ByteField("reducer", 0),
        FlagsField("flags", 0, 8, [flag.name for flag in Flag]),
        XByteField("lanes", 0),
        ShortField("donor", 0),
        IntField("sequence", 0),
        LongField("records", 0),
        IntField("batch", 0),
        XIntField("key_hash", 0),
        IntField("age_ms", 0),
        ShortField("consumed", 0),
        LenField("payload_bytes", None),
    ]


class Probe(Packet):
    name = "ApproxSW probe"
    fields_desc: ClassVar[list[Any]] = [
        ByteEnumField("store", Store.PROGRESS, {store.value: store.name for store in Store}),
        ByteField("clear", 0),
        ShortField("page", 0),
    ]


for _port in SERVICE_PORTS:
    bind_bottom_up(UDP, ApproxSW, dport=_port)
    bind_bottom_up(UDP, ApproxSW, sport=_port)
bind_bottom_up(ApproxSW, Probe, kind=Kind.PAGE)
bind_layers(ApproxSW, Probe, kind=Kind.PROBE)
