import pytest

from tests.support.frames import JOB, message, output, read_page, read_slot, watch


@pytest.mark.parametrize(
    "packet",
    [
        output(0, job=JOB + 1, records=5),
        output(64, records=5),
        output(0, attempt=1, records=5),
        message("HEARTBEAT", job=JOB + 1),
        message("VERDICT"),
    ],
    ids=["another job", "another group", "a later attempt", "a heartbeat", "a verdict"],
)
def test_what_has_no_slot_is_only_relayed(rig, packet):
    rig.insert(watch(0))
    assert rig.exchange(2, packet) == {4: [bytes(packet)]}
    assert rig.outcomes() == {"RELAYED": 1}
    assert read_page(rig, "PROGRESS", 0) == bytes(rig.page_bytes)


@pytest.mark.v1model
def test_each_group_counts_in_its_own_bank(rig):
    rig.insert(watch(7, group=1023), watch(2, group=1023, job=1))
    rig.exchange(
        2, *(message("HEARTBEAT", job=job, task=65535, records=job % 99) for job in (JOB, 1))
    )
    assert read_slot(rig, 7, 63)[0] == JOB % 99
    assert read_slot(rig, 2, 63)[0] == 1


def test_the_last_group_has_its_own_slots(rig):
    rig.insert(watch(0, group=1023))
    rig.exchange(2, *(message("HEARTBEAT", task=task, records=task) for task in (65473, 65409, 1)))
    assert read_slot(rig, 0, 1)[0] == 65473


def test_a_bank_number_past_the_last_stays_in_range(rig):
    rig.insert(watch(255))
    rig.exchange(2, message("HEARTBEAT", task=1, records=9))
    assert read_slot(rig, rig.last_bank, 1)[0] == 9
