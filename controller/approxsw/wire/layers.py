"""scapy layers for ApproxSW packets. scapy is slow to import, so jobs never use them."""

from typing import Any, ClassVar

from scapy import fields
from scapy.layers.inet import UDP
from scapy.packet import Packet, bind_bottom_up, bind_layers

from approxsw.wire.constants import MAGIC, SERVICE_PORTS, VERSION, Flag, Kind, Store


class ApproxSW(Packet):
    """The ApproxSW header, as a scapy layer."""

    name = "ApproxSW"
    fields_desc: ClassVar[list[Any]] = [
        fields.XShortField("magic", MAGIC),
        fields.ByteField("version", VERSION),
        fields.ByteEnumField("kind", Kind.MAP_OUTPUT, {kind.value: kind.name for kind in Kind}),
        fields.XLongField("job", 0),
        fields.ShortField("task", 0),
        fields.ByteField("attempt", 0),
        fields.ByteField("reducer", 0),
        fields.FlagsField("flags", 0, 8, [flag.name for flag in Flag]),
        fields.XByteField("lanes", 0),
        fields.ShortField("donor", 0),
        fields.IntField("sequence", 0),
        fields.LongField("records", 0),
        fields.IntField("batch", 0),
        fields.XIntField("key_hash", 0),
        fields.IntField("age_ms", 0),
        fields.ShortField("consumed", 0),
        fields.LenField("payload_bytes", None),
    ]


class Probe(Packet):
    """The start of a PROBE's or a PAGE's payload, as a scapy layer."""

    name = "ApproxSW probe"
    fields_desc: ClassVar[list[Any]] = [
        fields.ByteEnumField("store", Store.PROGRESS, {store.value: store.name for store in Store}),
        fields.ByteField("clear", 0),
        fields.ShortField("page", 0),
    ]


for _port in SERVICE_PORTS:
    bind_bottom_up(UDP, ApproxSW, dport=_port)
    bind_bottom_up(UDP, ApproxSW, sport=_port)
bind_bottom_up(ApproxSW, Probe, kind=Kind.PAGE)
bind_layers(ApproxSW, Probe, kind=Kind.PROBE)
