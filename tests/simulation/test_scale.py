"""Several reducers, many jobs and dying workers, on the real pipeline under the virtual clock."""

from dataclasses import replace

import pytest

from approxsw.job.estimation import shards
from approxsw.lab.simulation.cluster import Cluster
from approxsw.lab.simulation.network import Faults
from approxsw.policy.pushback import Room, banks_for, refusal
from approxsw.policy.sampling import hash_threshold, most_announced
from approxsw.wire.geometry import SUME, V1MODEL
from approxsw.wire.messages import Demand, Status
from approxsw.wire.settings import Method, Settings
from tests.simulation.workloads import exact_sums, task, with_stragglers


def error(result, scripts):
    exact = exact_sums(scripts)
    return sum(abs(result.sums.get(key, 0) - count) for key, count in exact.items())


def full_cluster(faults=None):
    """Eight long jobs hold its eight banks."""
    cluster = Cluster(faults)
    holders = [cluster.submit([task(seconds=60, bursts=2)], Settings(), 1) for _ in range(8)]
    cluster.clock.run(lambda: all(job.master.leases.statuses for job in holders), 10)
    return cluster


def test_stragglers_in_three_waves_cost_no_time_with_three_reducers():
    scripts = with_stragglers(512, {5, 250, 500}, topics=16, words=25, seconds=1, bursts=25)
    report = Cluster().submit(scripts, Settings(Method.MEDIAN), 32, reducers=3).finish().report
    assert (report.proxied_tasks, report.reducers) == ([5, 250, 500], 3)
    assert all(task.watched for task in report.task_details)
    assert report.seconds < 1.15 * 16


@pytest.mark.parametrize("method", [Method.MEDIAN, Method.MEAN, Method.DROP, Method.BACKUP])
def test_three_reducers_give_what_one_gives(method):
    scripts = with_stragglers(16, {3, 12}, topics=8, words=1000)
    one, three = (
        Cluster().submit(scripts, Settings(method), 20, reducers=n).finish() for n in (1, 3)
    )
    assert list(one.sums.items()) == list(three.sums.items())
    assert (one.report.top_keys, one.report.total) == (three.report.top_keys, three.report.total)
    assert one.report.similarity[0][0][8] == three.report.similarity[0][0][8] == 200


def test_each_reducer_takes_its_share_of_the_copies():
    scripts = with_stragglers(40, {0}, topics=2)
    report = Cluster().submit(scripts, Settings(Method.RANDOM), 4, reducers=3).finish().report
    straggler = report.task_details[0]
    assert 370 <= straggler.records + sum(straggler.stand_ins.values()) <= 402


@pytest.mark.parametrize("method", [Method.MEDIAN, Method.MEAN])
def test_an_estimate_made_in_shards_is_as_good(method, monkeypatch):
    scripts = with_stragglers(16, {3, 12}, topics=8, words=1000)
    monkeypatch.setattr(shards, "_RECEIVED_BYTES", 2000)
    result = Cluster().submit(scripts, Settings(method), 16, intervals=True).finish()
    assert list(result.sums) == sorted(exact_sums(scripts)) and error(result, scripts) == 0
    total = result.report.total
    assert total.low <= 16_000 == total.value <= total.high


def test_the_master_hears_as_much_of_a_long_task_as_of_a_short_one():
    short, long = (Cluster().run([task(seconds=s)] * 4, Settings(), 4).report for s in (2, 200))
    assert short.master_packets == long.master_packets <= 12


@pytest.mark.parametrize("method", [m for m in Method if m is not Method.WAIT])
def test_a_job_that_is_pushed_back_still_leaves_its_stragglers_behind(method):
    scripts = with_stragglers(16, {3, 12}, topics=8, words=2000, bursts=100)
    on_switch, on_hosts = (
        cluster.submit(scripts, Settings(method), 20, reducers=2).finish()
        for cluster in (Cluster(), full_cluster())
    )
    report = on_hosts.report
    assert (on_switch.report.watched_by, on_switch.report.pushback) == ("switch", None)
    assert (report.watched_by, report.pushback.status, report.copies) == ("hosts", "no_slots", 0)
    assert report.proxied_tasks == on_switch.proxied_tasks == [3, 12] * method.proxies
    assert report.seconds < on_switch.report.seconds + 0.15
    assert error(on_hosts, scripts) <= 1.2 * error(on_switch, scripts)


@pytest.mark.parametrize("seed", range(4))
def test_more_jobs_than_the_switch_holds_all_end_correctly_with_loss(seed):
    cluster = Cluster(Faults(0.03, 0.03, 0.03), seed)
    workloads = [
        with_stragglers(8, {n} if n % 2 else (), words=60, seconds=1) for n in range(8)
    ] * 2
    jobs = [cluster.submit(scripts, Settings(Method.DROP), 8) for scripts in workloads]
    results = [job.finish() for job in jobs]
    assert sorted(result.report.watched_by for result in results) == ["hosts"] * 8 + ["switch"] * 8
    for scripts, result in zip(workloads, results, strict=True):
        assert result.proxied_tasks == [n for n, s in enumerate(scripts) if s.slowdown > 1]
        assert exact_sums(s for s in scripts if s.slowdown == 1).items() <= result.sums.items()
        assert result.report.seconds < 5


def test_a_greedy_job_cannot_take_the_banks_promised_to_another():
    cluster = Cluster()
    # One task of each group is long but healthy, and so pins that group's bank.
    pinning = [task(words=4, seconds=0.1, bursts=1)] * 63 + [task(words=800, seconds=20)]
    modest = with_stragglers(192, {130}, words=8, seconds=1, bursts=4)
    jobs = cluster.submit(modest, Settings(), 32), cluster.submit(pinning * 12, Settings(), 32)
    report = jobs[0].finish().report
    assert report.proxied_tasks == [130] and all(task.watched for task in report.task_details)


@pytest.mark.parametrize(
    ("demand", "settings", "geometry", "status"),
    [
        (Demand(65_536, 256, 4), Settings(), V1MODEL, None),
        (Demand(65_536, 256, 5), Settings(), V1MODEL, Status.OVERLOADED),
        (Demand(17, 2), Settings(), SUME, Status.TOO_MANY_TASKS),
        (Demand(keys=70_000), Settings(), V1MODEL, Status.NO_KEY_ROOM),
        (Demand(keys=70_000), Settings(Method.BACKUP), V1MODEL, None),
    ],
)
def test_admission_needs_only_metadata(demand, settings, geometry, status):
    assert refusal(demand, settings, geometry, Room(geometry.banks, 1024)) is status


def test_a_job_asks_for_what_it_can_use():
    demands = Demand(64, 256), Demand(65, 1), Demand(999, 64), Demand(999, 65)
    assert list(map(banks_for, demands)) == [1, 2, 2, 3]
    even, lopsided = [32 << 20] * 64, [100] * 33 + [32 << 20] * 31
    assert most_announced(even, hash_threshold(even)) < 20_000
    assert most_announced(lopsided, hash_threshold(lopsided)) > 100_000


@pytest.mark.parametrize("make_cluster", [Cluster, full_cluster])
@pytest.mark.parametrize("method", [Method.MEDIAN, Method.SIMILARITY, Method.BACKUP])
def test_a_task_whose_worker_dies_is_run_again_and_never_proxied(make_cluster, method):
    cluster, scripts = make_cluster(), with_stragglers(8, ())
    scripts[3] = replace(scripts[3], slowdown=20)
    job = cluster.submit(scripts, Settings(method), 10, reducers=2)
    cluster.clock.at(cluster.clock.now + 1.5, lambda: job.kill(3))
    result = job.finish()
    assert result.exact and result.sums == exact_sums(scripts)
    assert result.report.retries == 1 and result.report.seconds < 3.6
