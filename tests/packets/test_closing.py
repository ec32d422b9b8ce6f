import pytest
from scapy.layers.inet import UDP

from approxsw.pipeline.entities import Entry
from approxsw.wire.layers import ApproxSW
from tests.support.frames import JOB, SERVICE_PORT, message, output, read_slot, udp, watch


@pytest.fixture(autouse=True)
def closed(rig):
    rig.insert(watch(0), Entry("closed_tasks", (JOB, 3), "discard"))


def test_late_output_and_completions_are_dropped_uncounted(rig):
    assert rig.exchange(2, output(3, records=5), message("COMPLETION", task=3)) == {}
    assert rig.outcomes() == {"LATE_OUTPUT": 2}
    assert read_slot(rig, 0, 3) == (0, 0)


def test_a_heartbeat_returns_as_the_order_to_terminate(rig):
    order = udp(4, 2, sport=SERVICE_PORT, dport=40000) / ApproxSW(kind="TERMINATE", job=JOB, task=3)
    order[UDP].chksum = 0
    assert rig.exchange(2, message("HEARTBEAT", task=3)) == {2: [bytes(order)]}
    assert rig.outcomes() == {"TERMINATED": 1}


def test_other_tasks_other_jobs_and_the_verdict_still_pass(rig):
    frames = [bytes(p) for p in (output(4), output(3, job=1), message("VERDICT", task=3))]
    assert rig.exchange(2, *frames) == {4: frames}
