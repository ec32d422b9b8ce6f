import struct
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from approxsw.wire.frames import Frame, Station, pack_frame, unpack_frame
from approxsw.wire.layers import ApproxSW
from approxsw.wire.messages import Demand, GroupState, Open
from approxsw.wire.packet import MalformedPacketError, Packet, pack, unpack
from approxsw.wire.settings import Settings
from tests.support.frames import udp

PACKET = Packet(*range(1, 15), payload=b"end")
OPEN = Open(
    GroupState(b"\n\0\0\4", True, 1, 2, 3, 4, 5, 6),
    Settings(seed=7),
    (8, 9),
    Demand(2, 3, 4, 5),
    6,
    (b"\n\0\0\3",),
)


def test_the_header_is_laid_out_as_documented():
    assert pack(PACKET) == bytes.fromhex(
        "4153 01 01 0000000000000002 0003 04 05 06 07 0008 00000009 000000000000000a"
        "0000000b 0000000c 0000000d 000e 0003 656e64"
    )


def test_frames_agree_with_scapy():
    source = Station(0x0200_0000_0002, ("10.0.0.2", 40000))
    frame = Frame(source, Station(0x0200_0000_0004, ("10.0.0.4", 0x6A07)), PACKET)
    fields = PACKET._asdict()
    built = udp() / ApproxSW(**{k: v for k, v in fields.items() if k != "payload"}) / b"end"
    assert unpack_frame(bytes(built)) == frame
    built["IP"].id = built["UDP"].chksum = 0
    assert pack_frame(frame) == bytes(built)


def test_an_open_survives_fields_that_a_later_version_appends():
    assert Open.unpack(OPEN.pack() + b"later") == OPEN


def test_an_open_from_before_admission_asks_for_one_bank():
    earlier = struct.pack("!B2Q", 2, *OPEN.sizes) + OPEN.state.pack() + OPEN.settings.pack()
    assert Open.unpack(earlier) == Open(OPEN.state, OPEN.settings, OPEN.sizes, Demand(tasks=2))


@given(st.integers(0, 200), st.integers(0, 200), st.binary(max_size=8))
def test_damage_is_refused_or_read_faithfully(place, size, junk):
    def damaged(data):
        return (data[:place] + junk + data[place + len(junk) :])[:size]

    with suppress(MalformedPacketError):
        datagram = damaged(pack(PACKET))
        assert pack(unpack(datagram)) == datagram
    with suppress(MalformedPacketError):
        opening = Open.unpack(damaged(OPEN.pack()))
        assert Open.unpack(opening.pack()) == opening
