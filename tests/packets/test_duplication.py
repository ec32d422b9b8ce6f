from collections import Counter
from itertools import combinations

import pytest
from scapy.layers.inet import UDP
from scapy.layers.l2 import Ether

from approxsw.pipeline.entities import Update, Verb
from tests.support.frames import donor, keyed, lanes, message, output, read_row, read_slot, watch


@pytest.fixture(autouse=True)
def watched(rig):
    rig.insert(watch(rig.last_bank))


def copies_made(rig, packets, burst):
    """Each copy's straggler and sequence number."""
    frames = []
    for start in range(0, len(packets), burst):
        frames += rig.exchange(2, *packets[start : start + burst])[4]
    headers = [Ether(frame)["ApproxSW"] for frame in frames if frame[45] == 0x26]
    assert len(frames) == len(packets) + len(headers)
    return {(header.task, header.sequence) for header in headers}


def test_a_copy_bears_the_stragglers_name_and_leaves_no_trace(rig):
    rig.insert(*lanes(rig.last_bank, {6: 9}), donor(1, {6: 1.0}))
    original = keyed(1, 10, sequence=3, records=8, batch=2)
    copy = keyed(9, 10, sequence=3, records=8, batch=2, donor=1)
    copy.kind = "COPY"
    copy[UDP].chksum = 0

    assert Counter(rig.exchange(2, original)[4]) == {bytes(original): 1, bytes(copy): 1}
    assert rig.outcomes() == {"MAP_OUTPUT": 1, "COPIED": 1}
    assert read_slot(rig, rig.last_bank, 9) == (0, 0)
    assert not any(read_row(rig, rig.last_bank, 9))


def test_all_eight_lanes_can_copy_one_packet(rig):
    rig.insert(
        *lanes(rig.last_bank, {n: 8 + n for n in range(8)}), donor(1, dict.fromkeys(range(8), 1.0))
    )
    assert copies_made(rig, [output(1)], 1) == {(task, 0) for task in range(8, 16)}


@pytest.mark.parametrize(
    "packet",
    [output(2), output(1, flags="FRAGMENT"), output(1, attempt=1), message("COMPLETION", task=1)],
    ids=["no donor", "a fragment", "a later attempt", "a completion"],
)
def test_nothing_else_is_copied(rig, packet):
    rig.insert(*lanes(rig.last_bank, {0: 9}), donor(1, {0: 1.0}))
    assert rig.exchange(2, packet) == {4: [bytes(packet)]}


def test_a_lane_without_a_straggler_makes_no_copy(rig):
    group, _ = lanes(rig.last_bank, {0: 9})
    rig.insert(group, donor(1, {0: 1.0}))
    assert rig.exchange(2, output(1)) == {4: [bytes(output(1))]}


def test_lanes_draw_their_own_shares_independently(rig):
    shares = {0: 0.5, 1: 0.5, 3: 0.0, 4: 0.5, 7: 0.125}
    rig.insert(*lanes(rig.last_bank, {lane: 8 + lane for lane in shares}), donor(1, shares))
    made = copies_made(rig, [output(1, sequence=n) for n in range(800)], 10)
    drawn = {lane: {n for task, n in made if task == 8 + lane} for lane in shares}

    def expect(count, share):
        assert abs(count - 800 * share) <= 4 * (800 * share * (1 - share)) ** 0.5

    for lane, share in shares.items():
        expect(len(drawn[lane]), share)
    for one, other in combinations(shares, 2):
        expect(len(drawn[one] & drawn[other]), shares[one] * shares[other])


def test_draws_repeat_under_one_seed_and_differ_under_another(rig):
    packets = [output(1, sequence=n) for n in range(40)]
    rig.insert(*lanes(rig.last_bank, {0: 9}), donor(1, {0: 0.5}, seed=1))
    first = copies_made(rig, packets, 20)
    assert copies_made(rig, packets, 20) == first
    rig.driver.write([Update(Verb.MODIFY, donor(1, {0: 0.5}, seed=2))])
    assert copies_made(rig, packets, 20) != first
