"""Whole jobs through the SUME program and its driver, under the virtual clock."""

import random

import pytest

from approxsw.lab.simulation.board import BoardNetwork
from approxsw.lab.simulation.cluster import Cluster
from approxsw.lab.simulation.network import Faults
from approxsw.pipeline.entities import Entry, Update, Verb
from approxsw.sume.board import Counters
from approxsw.sume.driver import SumeDriver
from approxsw.sume.emulation import EmulatedBoard
from approxsw.wire.settings import Method, Settings
from tests.simulation.workloads import exact_sums, with_stragglers
from tests.support.frames import donor, lanes, watch


@pytest.mark.parametrize(
    "settings",
    [
        *(Settings(method, seed=7) for method in Method if method is not Method.WAIT),
        Settings(seed=8, paper=True),
        Settings(window_seconds=0.5),
    ],
    ids=lambda s: f"{s.method}{'-paper' * s.paper}{'-window' * (s.window_seconds < 9)}",
)
def test_a_job_with_stragglers_gives_the_same_result_as_on_v1model(settings):
    scripts = with_stragglers(16, {3, 12}, topics=8, words=600, bursts=100)
    v1model, sume = Cluster().run(scripts, settings, 16), on_board().run(scripts, settings, 16)
    assert sume.proxied_tasks == v1model.proxied_tasks == [3, 12] * settings.method.proxies
    assert (sume.sums, sume.report.copies) == (v1model.sums, v1model.report.copies)
    assert (sume.report.copies > 0) == settings.method.copies


def on_board(faults=None, seed=0):
    return Cluster(faults, seed, network=BoardNetwork)


@pytest.mark.parametrize("seed", range(6))
def test_with_faults_a_job_is_exact_but_for_its_proxied_tasks(seed):
    slow = random.Random(seed).randrange(12)
    scripts = with_stragglers(12, {slow}, words=100, seconds=1)
    result = on_board(Faults(0.05, 0.05, 0.05), seed).run(scripts, Settings(Method.DROP), 12)
    assert result.proxied_tasks == [slow]
    others = exact_sums(scripts[:slow] + scripts[slow + 1 :])
    assert {key: result.sums[key] for key in others} == others


def test_a_job_with_more_tasks_than_slots_is_pushed_back():
    scripts = with_stragglers(17, {16}, seconds=0.3)
    result = on_board().run(scripts, Settings(), 17)
    assert (result.proxied_tasks, result.report.pushback.status) == ([16], "too_many_tasks")
    assert not any(task.watched for task in result.report.task_details)


def test_a_new_driver_keeps_the_lent_bank_and_deletes_all_else(tmp_path):
    board, journal = EmulatedBoard(), tmp_path / "journal"
    initial = Entry("closed_tasks", (1, 1), "discard")
    board.add(initial)
    rules = [watch(0, group=3), *lanes(0, {2: 9}), donor(1, {2: 0.5})]
    SumeDriver(board, print, journal).write([Update(Verb.INSERT, rule) for rule in rules])

    driver = SumeDriver(board, print, journal)
    driver.recover([initial])
    assert driver.read_entities() == [watch(0, group=3)]
    assert [table for table, _ in board.core.entities] == ["multicast group", "banks"]

    reprogrammed = SumeDriver(EmulatedBoard(), print, journal)
    reprogrammed.recover([])
    assert reprogrammed.read_entities() == []


def test_counters_go_on_past_32_bits():
    class Wrapping:
        value = 0

        def read_register(self, name):
            return [self.value % 2**32] * (1 if name == "copies" else 16)

    board = Wrapping()
    counters = Counters(board)
    for board.value in (3 << 30, 5 << 30, 8 << 30):
        assert counters.read()[0] == (board.value, board.value)
