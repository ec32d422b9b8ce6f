"""Captures, one's own policy, and the doctor."""

import pytest

from tests.support.jobs import held_job, wait_for_donors
from tests.support.tools import ROOT

BROKEN_POLICY = """
from approxsw.policy.policy import Policy

class Broken(Policy):
    def is_behind(self, pace, peers):
        return 1 / 0
"""


def test_a_capture_decodes_to_what_the_job_did(shell):
    job = shell.start(*held_job(shell), "--pcap", "captures")
    wait_for_donors(shell)
    shell.write("go", "")
    shell.finish(job)

    to_reducer = shell("decode", "captures/s1-eth4_out.pcap")[0].decode()
    assert to_reducer.count(" COPY ") >= shell.report()["copies"] > 0
    assert "task 1  donor 5" in to_reducer and "topic1word0\\t" in to_reducer
    to_master = shell("decode", "captures/s1-eth1_out.pcap", "--full")[0].decode()
    assert all(
        text in to_master for text in ("WATCHED", "marked [1", "PROXY_COMPLETION", "key_hash")
    )


def test_decode_refuses_what_is_no_capture(shell):
    assert "is not a pcap" in shell("decode", shell.write("text", "hello"), status=2)[1]
    assert "cannot read missing" in shell("decode", "missing", status=2)[1]


def test_the_example_policy_takes_one_donor(shell):
    shell.write("nearest_twin.py", (ROOT / "examples/nearest_twin.py").read_text())
    job = shell.start(*held_job(shell), "--policy", "nearest_twin:NearestTwin", "--exponent", 0)
    assert wait_for_donors(shell)["donors"] == {"5": 1.0}
    shell.write("go", "")
    shell.finish(job)
    assert list(shell.report()["task_details"][1]["stand_ins"]) == ["5"]


@pytest.mark.parametrize(
    ("policy", "status", "message"),
    [
        ("nowhere:Policy", 2, "No module named 'nowhere'"),
        ("mine:print", 2, "has no attribute"),
        ("os:getcwd", 2, "is not a subclass"),
        ("mine:Broken", 1, "ZeroDivisionError"),
    ],
)
def test_a_faulty_policy_is_named(shell, policy, status, message):
    shell.write("mine.py", BROKEN_POLICY)
    process = shell.start(*held_job(shell), "--policy", policy)
    stderr = process.communicate()[1].decode()
    assert process.returncode == status and policy in stderr and message in stderr


def test_missing_programs_are_named_with_where_to_get_them(shell):
    shell.environment["PATH"] = ""
    lines = shell("doctor")[0].decode().splitlines()
    assert any(
        "simple_switch_grpc" in line and "missing" in line and "p4lang" in line for line in lines
    )
    _, message = shell("run", shell.write("in", ""), "-o", "out", "--switch", "bmv2", status=2)
    assert "apt install mininet" in message and "install p4lang-bmv2" in message
