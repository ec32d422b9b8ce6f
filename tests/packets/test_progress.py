import pytest

from tests.support.frames import ack, message, output, read_slot, watch

STARTED, DONE = 1 << 62, 1 << 63


@pytest.fixture(autouse=True)
def watched(rig):
    rig.insert(watch(rig.last_bank))


def test_output_passes_unchanged_and_is_counted(rig):
    packet = output(5, records=1234, age_ms=250, consumed=0x8000, reducer=2)
    assert rig.exchange(2, packet) == {4: [bytes(packet)]}
    assert rig.outcomes() == {"MAP_OUTPUT": 1}
    assert read_slot(rig, rig.last_bank, 5) == (1 << 50 | 1234, STARTED | 250 << 24 | 0x8000 << 8)
    assert read_slot(rig, rig.last_bank, 4) == read_slot(rig, rig.last_bank, 6) == (0, 0)


def test_resends_and_reordering_change_nothing(rig):
    early, late = output(0, records=10, age_ms=1), output(0, records=30, age_ms=3)
    rig.exchange(2, late, early, late, early)
    assert read_slot(rig, rig.last_bank, 0) == (1 << 48 | 30, STARTED | 3 << 24)


def test_a_heartbeat_ends_at_the_switch(rig):
    assert rig.exchange(2, message("HEARTBEAT", task=1, age_ms=900, flags="CONGESTED")) == {}
    assert rig.outcomes() == {"HEARTBEAT": 1}
    assert read_slot(rig, rig.last_bank, 1) == (0, STARTED | 900 << 24 | 1)


def test_a_completion_passes_and_outlasts_late_heartbeats(rig):
    completion = message("COMPLETION", records=7, age_ms=40, flags="DONE")
    assert rig.exchange(2, completion, message("HEARTBEAT", age_ms=50)) == {4: [bytes(completion)]}
    assert read_slot(rig, rig.last_bank, 0) == (7, DONE | STARTED | 40 << 24)


def test_an_ack_settles_what_its_reducer_owes(rig):
    rig.exchange(2, output(0, records=4, reducer=0), output(0, records=5, reducer=15))
    answer = ack(0, reducer=15, records=(1 << 64) - 1)
    assert rig.exchange(4, answer) == {2: [bytes(answer)]}
    assert read_slot(rig, rig.last_bank, 0)[0] == 1 << 48 | 5
