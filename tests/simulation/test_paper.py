"""`--paper` and `--similarity-window`, on the real pipeline under the virtual clock."""

from dataclasses import replace

import pytest

from approxsw.lab.paced_mapper import bursts_of
from approxsw.lab.simulation.cluster import Cluster
from approxsw.lab.simulation.network import Faults
from approxsw.lab.simulation.scripts import Script
from approxsw.wire.constants import Flag, Kind
from approxsw.wire.settings import Settings
from tests.simulation.workloads import exact_sums, task, with_stragglers

PAPER = Settings(max_proxied=1, paper=True)


def test_each_record_has_a_packet_that_announces_its_key():
    seen = {}

    def note(_now, _host, packet):
        if packet.kind == Kind.MAP_OUTPUT:
            seen[packet.task, packet.sequence] = packet

    scripts = with_stragglers(2, (), bursts=1)
    assert Cluster(Faults(blocked=note)).run(scripts, PAPER, 2).sums == exact_sums(scripts)
    assert len(seen) == 800
    assert all(packet.batch == 1 and packet.flags & Flag.KEYED for packet in seen.values())


def test_a_task_is_marked_when_the_mean_reaches_16_and_proxied_a_quarter_after_the_first_end():
    scripts = with_stragglers(8, {3}, words=100, bursts=100, seconds=4)
    straggler = Cluster().run(scripts, PAPER, 8).report.task_details[3]
    assert straggler.marked == pytest.approx(4 * 0.16 * 8 / 7, abs=0.06)
    assert straggler.proxied and straggler.ended == pytest.approx(5, abs=0.06)


def test_the_safeguards_are_off():
    """A short silent task, with under 250 ms left, which is a third of the input."""
    scripts = [task(seconds=0.2), task(seconds=0.2), task(seconds=0.4, bursts=1)]
    assert Cluster().run(scripts, Settings(), 3).exact
    assert Cluster().run(scripts, PAPER, 3).proxied_tasks == [2]


def test_copies_have_no_budget():
    scripts = [*with_stragglers(7, (), topics=1), replace(task(slowdown=20), size=240)]
    straggler = Cluster().run(scripts, PAPER, 8).report.task_details[7]
    assert sum(straggler.stand_ins.values()) > 5 * straggler.expected_records


@pytest.mark.parametrize("settings", [Settings(), PAPER], ids=["combined", "paper"])
def test_a_window_counts_only_keys_that_are_sent_at_about_the_same_time(settings):
    """Task 1 says the straggler's words early and once. Task 2 keeps saying half of them."""
    own = [f"own{n}" for n in range(40)]
    filler = [f"other{n}" for n in range(4000)]
    scripts = [
        Script(9000, bursts_of(own * 100, 100), 4.0, 4),
        Script(9000, bursts_of(own + filler[40:], 100), 4.0),
        Script(9000, bursts_of(own[:20] * 200, 100), 4.0),
    ]

    def main_donor(window):
        chosen = replace(settings, max_proxied=1, window_seconds=window)
        stand_ins = Cluster().run(scripts, chosen, 3).report.task_details[0].stand_ins
        return max(stand_ins, key=stand_ins.get)

    assert (main_donor(float("inf")), main_donor(0.4)) == (1, 2)
