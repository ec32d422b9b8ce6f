import pytest
from scapy.layers.inet import ICMP, IP, TCP, UDP, IPOption_NOP
from scapy.layers.l2 import ARP, Ether

from tests.support.frames import SERVICE_PORT, udp
from tests.support.rig import host_mac

ETHER = Ether(src=host_mac(2), dst=host_mac(4))
ADDRESSES = {"src": "10.0.0.2", "dst": "10.0.0.4"}
OTHER_TRAFFIC = {
    "ping": ETHER / IP(**ADDRESSES) / ICMP() / b"ping",
    "tcp on our port": ETHER / IP(**ADDRESSES) / TCP(dport=SERVICE_PORT) / b"data",
    "udp on another port": udp(dport=53) / b"query",
    "udp from our port": udp(sport=SERVICE_PORT, dport=53) / bytes(100),
    "later fragment": ETHER / IP(**ADDRESSES, frag=9, proto=17) / bytes(UDP(dport=SERVICE_PORT)),
    "ip options": ETHER / IP(**ADDRESSES, options=[IPOption_NOP()] * 4) / UDP(dport=53),
    "bad ip checksum": ETHER / IP(**ADDRESSES, chksum=1) / ICMP(),
    "unknown ether type": Ether(src=host_mac(2), dst=host_mac(4), type=0x1234) / b"x",
}


@pytest.mark.parametrize("name", OTHER_TRAFFIC)
def test_other_traffic_passes_unchanged(rig, name):
    assert rig.exchange(2, OTHER_TRAFFIC[name]) == {4: [bytes(OTHER_TRAFFIC[name])]}
    assert rig.outcomes() == {"FORWARDED": 1}


@pytest.mark.parametrize("destination", ["ff:ff:ff:ff:ff:ff", "02:00:00:00:00:99"])
def test_broadcasts_and_unknown_addresses_reach_every_other_port(rig, destination):
    arp = ARP(hwsrc=host_mac(2), psrc="10.0.0.2", pdst="10.0.0.4")
    frame = bytes(Ether(src=host_mac(2), dst=destination) / arp)
    assert rig.exchange(2, frame) == {1: [frame], 3: [frame], 4: [frame]}
    assert rig.outcomes() == {"FLOODED": 1}


def test_a_frame_never_returns_to_its_own_port(rig):
    assert rig.exchange(4, OTHER_TRAFFIC["ping"]) == {}
    assert rig.outcomes() == {"FILTERED": 1}
