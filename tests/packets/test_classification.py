import random

import pytest
from scapy.layers.inet import IP, UDP

from tests.support.frames import message, output, probe, udp, watch
from tests.support.rig import CPU


def changed(layer, **fields):
    packet = output(0)
    for name, value in fields.items():
        setattr(packet[layer], name, value)
    return packet


MALFORMED = {
    "wrong magic": output(0, magic=1),
    "later version": output(0, version=2),
    "unknown kind": message(0x0B),
    "kind zero": message(0),
    "payload longer than stated": output(0, payload_bytes=3),
    "payload shorter than stated": output(0, payload_bytes=300),
    "payload over the limit": output(0, bytes(1425)),
    "wrong udp length": changed(UDP, len=9),
    "wrong ip length": changed(IP, len=1000),
    "wrong ip checksum": changed(IP, chksum=1),
    "no header": udp(),
    "shorter than ethernet": b"\x02\x00\x00",
}


@pytest.mark.parametrize("name", MALFORMED)
def test_malformed_packets_are_counted_and_dropped(rig, name):
    rig.insert(watch(0))
    assert rig.exchange(2, MALFORMED[name]) == {}
    assert rig.outcomes() == {"MALFORMED": 1}


def test_a_packet_cut_anywhere_after_its_udp_header_is_dropped(rig):
    whole = bytes(output(0))
    cuts = [whole[:size] for size in range(42, len(whole))]
    assert rig.exchange(2, *cuts) == {}
    assert rig.outcomes() == {"MALFORMED": len(cuts)}


def test_random_datagrams_to_our_port_are_dropped(rig):
    rng = random.Random(1)
    assert rig.exchange(2, *(udp() / rng.randbytes(rng.randrange(200)) for _ in range(50))) == {}
    assert rig.outcomes() == {"MALFORMED": 50}


@pytest.mark.parametrize(
    "packet",
    [
        *(message(kind) for kind in ("GRANT", "MARK", "PROXY_COMPLETION", "PAGE", "COPY")),
        probe("PROGRESS", 0, clear=1),
        output(0, lanes=1),
    ],
    ids=lambda packet: packet.sprintf("%ApproxSW.kind%"),
)
def test_a_host_cannot_speak_for_the_controller_or_the_switch(rig, packet):
    assert rig.exchange(2, packet) == {}
    assert rig.outcomes() == {"FORGED": 1}


@pytest.mark.parametrize("kind", ["GRANT", "MARK", "PROXY_COMPLETION"])
def test_the_controller_reaches_a_host(rig, kind):
    assert rig.exchange(CPU, message(kind)) == {4: [bytes(message(kind))]}
    assert rig.outcomes() == {"FROM_CONTROLLER": 1}


@pytest.mark.parametrize("kind", ["ECHO", "PROGRESS", "DONORS"])
def test_hosts_reach_each_other(rig, kind):
    assert rig.exchange(2, message(kind)) == {4: [bytes(message(kind))]}
    assert rig.outcomes() == {"RELAYED": 1}


@pytest.mark.parametrize("kind", ["OPEN", "CLOSE"])
def test_a_master_reaches_only_the_controller(rig, kind):
    packet = message(kind, b"body")
    packet.dst = "ff:ff:ff:ff:ff:ff"
    assert rig.exchange(1, packet) == {CPU: [bytes(packet)]}
    assert rig.outcomes() == {"TO_CONTROLLER": 1}


def test_ethernet_padding_and_the_largest_payload_pass(rig):
    frames = [bytes(output(0)) + bytes(7), bytes(output(0, bytes(1424)))]
    assert rig.exchange(2, *frames) == {4: frames}
