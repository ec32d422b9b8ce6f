import pytest
from scapy.layers.inet import IP, UDP

from approxsw.wire.layers import ApproxSW, Probe
from tests.support.frames import keyed, message, probe, read_page, read_row, read_slot, udp, watch
from tests.support.rig import CPU


def test_a_probe_returns_as_a_well_formed_page(rig):
    page = (
        udp() / ApproxSW(kind="PAGE", sequence=77) / Probe(store="PROGRESS", page=15) / bytes(512)
    )
    page[UDP].chksum = 0
    assert page[IP].len is None  # scapy works out the lengths and the checksum.
    assert rig.exchange(CPU, probe("PROGRESS", 15)) == {CPU: [bytes(page)]}
    assert rig.outcomes() == {"PROBED": 1}


def test_clearing_empties_one_page_of_one_store(rig):
    rig.insert(watch(0))
    rig.exchange(2, keyed(0, 1, records=3), keyed(32, 1, records=4))
    assert read_page(rig, "PROGRESS", 0, clear=1) != bytes(512)
    assert read_page(rig, "PROGRESS", 0) == bytes(512)
    assert read_slot(rig, 0, 32)[0] == 1 << 48 | 4
    assert read_row(rig, 0, 0)[0] == 1

    read_page(rig, "SIMILARITY", 0, clear=1)
    assert not any(read_row(rig, 0, 0))
    assert read_row(rig, 0, 32)[0] == 1


@pytest.mark.parametrize(
    "packet",
    [probe("PROGRESS", 16), probe("SIMILARITY", 128), probe(3, 0), message("PROBE", b"\1")],
    ids=["past progress", "past similarity", "unknown store", "cut short"],
)
def test_a_probe_out_of_range_is_dropped(rig, packet):
    assert rig.exchange(CPU, packet) == {}
    assert rig.outcomes() == {"MALFORMED": 1}
