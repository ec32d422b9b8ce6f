"""Describes captured packets."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from scapy.error import Scapy_Exception
from scapy.layers.inet import IP
from scapy.packet import Packet
from scapy.utils import PcapReader

from approxsw.errors import InputError
from approxsw.wire.constants import MAGIC, Flag, Kind
from approxsw.wire.layers import ApproxSW
from approxsw.wire.messages import Grant, Mark, Open, PartsVerdict, Proxy, tasks_in
from approxsw.wire.packet import MalformedPacketError

_SHOWN_PAYLOAD_BYTES = 40


def describe_capture(path: Path, *, full: bool) -> Iterator[str]:
    """Yields a line for each packet of a pcap file, and with `full` all its fields too."""
    try:
        with PcapReader(str(path)) as packets:
            first_time = None
            for packet in packets:
                first_time = float(packet.time) if first_time is None else first_time
                yield f"{float(packet.time) - first_time:10.6f}  {_summary(packet)}"
                if full:
                    yield str(packet.show(dump=True))
    except (Scapy_Exception, EOFError, zlib.error):
        raise InputError(f"{path} is not a pcap or pcapng file") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


def _summary(packet: Packet) -> str:
    if ApproxSW not in packet or IP not in packet or packet[ApproxSW].magic != MAGIC:
        return packet.summary()
    header = packet[ApproxSW]
    route = packet.sprintf("%IP.src% > %IP.dst%  %ApproxSW.kind%")
    body = "malformed"
    with suppress(MalformedPacketError):
        body = _body(header, bytes(header.payload)[: header.payload_bytes])
    return f"{route}  job {header.job:016x} task {header.task}  {body}".rstrip()


def _body(header: Packet, payload: bytes) -> str:
    flags = "".join(f" {flag.name}" for flag in Flag if int(header.flags) & flag)
    match header.kind:
        case Kind.MAP_OUTPUT | Kind.COPY:
            donor = f"donor {header.donor} " if header.kind == Kind.COPY else ""
            text = payload[:_SHOWN_PAYLOAD_BYTES].decode(errors="replace")
            records = f"records {header.records} (+{header.batch})"
            return f"{donor}#{header.sequence} {records}{flags} {text!r}"
        case Kind.HEARTBEAT | Kind.PROGRESS | Kind.COMPLETION:
            return f"records {header.records} at {header.age_ms} ms{flags}"
        case Kind.ACK:
            return f"next #{header.sequence}"
        case Kind.OPEN:
            opening = Open.unpack(payload)
            return f"{opening.settings.method}, {opening.state.open_tasks} tasks open"
        case Kind.GRANT:
            return Grant.unpack(payload).status.name
        case Kind.MARK:
            return f"marked {list(tasks_in(Mark.unpack(payload).marked, header.task))}"
        case Kind.VERDICT if int(header.flags) & Flag.KEYED:
            parts = PartsVerdict.unpack(payload)
            return f"by proxy, from a sample of {parts.sampled} of {parts.units} parts"
        case Kind.VERDICT if int(header.flags) & Flag.FRAGMENT:
            return f"won by {len(payload) + 1} parts"
        case Kind.PROXY_COMPLETION | Kind.VERDICT if payload:
            return f"by proxy, expecting {Proxy.unpack(payload).expected_records} records"
    return ""
