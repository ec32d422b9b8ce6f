"""What a release has stored still opens, and means the same.

The other formats' samples are used where their readers are tested: reports in test_complete.py,
predictors and shedding models in test_model_files.py, and results in test_reproduce.py.
"""

import pytest

from approxsw.topology.files import load_topology
from approxsw.topology.model import Host, Impairment, Port
from approxsw.wire.captures import describe_capture
from tests.support.tools import ROOT

FORMATS = ROOT / "tests/formats"


@pytest.mark.parametrize("name", ["eth1_in", "eth1_out", "eth4_out"])
def test_a_capture_of_wire_format_1_decodes_as_it_did(name):
    capture = FORMATS / "wire-1" / f"{name}.pcap"
    expected = capture.with_suffix(".txt").read_text().splitlines()
    assert list(describe_capture(capture, full=False)) == expected


def test_both_forms_of_topology_format_1_load():
    tutorials = load_topology(str(FORMATS / "topology-1/tutorials.json"))
    assert tutorials.hosts[0] == Host("h1", "10.0.1.1", 0x080000000111, Port("s1", 1), 24)
    assert tutorials.impairments == {Port("s1", 2): Impairment(delay_ms=2, megabits=10)}
    short = load_topology(str(FORMATS / "topology-1/short.json"))
    assert (len(short.switches), len(short.hosts), len(short.trunks)) == (5, 9, 6)
