import pytest
from scapy.layers.inet import UDP
from scapy.layers.l2 import Ether

from approxsw.pipeline.entities import Update, Verb
from tests.support.frames import (
    donor,
    keyed,
    lanes,
    message,
    output,
    read_row,
    read_slot,
    shedding,
    watch,
)

pytestmark = pytest.mark.v1model

NEVER = 1 / 32768


def stamped(packet, keep):
    packet.donor, packet[UDP].chksum = round(keep * 32768), 0
    return bytes(packet)


def kept(rig, packets):
    frames = []
    for start in range(0, len(packets), 40):
        frames += rig.exchange(2, *packets[start : start + 40])[4]
    assert len(frames) == len(packets)
    return {Ether(frame)["ApproxSW"].sequence for frame in frames if len(frame) > 90}


def test_a_shed_packet_goes_on_as_a_notice_and_still_counts_as_progress(rig):
    rig.insert(watch(0), *shedding(NEVER))
    fields = {"key_hash": 10, "sequence": 3, "records": 8, "batch": 2}
    notice = output(1, b"", flags="KEYED+SHED", **fields)
    assert rig.exchange(2, keyed(1, **fields)) == {4: [stamped(notice, NEVER)]}
    assert read_slot(rig, 0, 1)[0] & 0xFFFF == 8
    assert read_row(rig, 0, 1)[1] == 1


def test_a_notice_has_no_payload_when_it_is_replicated(rig):
    rig.insert(watch(0), *shedding(NEVER), *lanes(0, {0: 9}), donor(1, {0: 1.0}))
    assert [len(frame) for frame in rig.exchange(2, output(1))[4]] == [90, 90]


def test_a_kept_packet_bears_the_chance_that_it_had(rig):
    rig.insert(*shedding(1 - NEVER))
    assert rig.exchange(2, output(1, attempt=3)) == {4: [stamped(output(1, attempt=3), 1 - NEVER)]}


@pytest.mark.parametrize(
    "packet",
    [
        output(1, job=5),
        output(1, flags="FRAGMENT"),
        *(message(kind, b"1234", task=1) for kind in ("COMPLETION", "VERDICT", "PROGRESS", "ACK")),
    ],
    ids=["another job", "a fragment", "a completion", "a verdict", "progress", "an ack"],
)
def test_nothing_else_is_shed(rig, packet):
    rig.insert(*shedding(NEVER))
    assert rig.exchange(2, packet) == {4: [bytes(packet)]}


def test_only_the_switch_nearest_the_sender_draws(rig):
    rig.insert(*shedding(NEVER, ports=[3]))
    assert rig.exchange(2, output(1)) == {4: [bytes(output(1))]}
    assert not any(count.packets for count in rig.driver.read_counter("offered"))


def test_without_overload_packets_are_counted_and_left_as_they_are(rig):
    rig.insert(*shedding(1, slot=2))
    packets = [output(1), output(1), output(2, flags="BACKLOGGED"), output(1, flags="RESENT")]
    assert rig.exchange(2, *packets) == {4: list(map(bytes, packets))}
    size = len(packets[0])
    expected = [(0, 0)] * 4 + [(2, 2 * size), (1, size)] + [(0, 0)] * 2
    assert rig.driver.read_counter("offered") == expected


def test_draws_keep_their_share_repeat_under_one_seed_and_differ_under_another(rig):
    packets = [output(1, sequence=n) for n in range(400)]
    rig.insert(*shedding(0.25, seed=1))
    first = kept(rig, packets)
    assert abs(len(first) - 100) <= 4 * (400 * 0.25 * 0.75) ** 0.5
    assert kept(rig, packets[:80]) == {n for n in first if n < 80}
    rig.driver.write([Update(Verb.MODIFY, shedding(0.25, seed=2)[-1])])
    assert kept(rig, packets[:80]) != {n for n in first if n < 80}
