"""Each promise in docs/architecture.md, on the real pipeline under the virtual clock."""

from dataclasses import replace

import pytest

from approxsw.lab.simulation.cluster import Cluster
from approxsw.lab.simulation.network import Faults
from approxsw.wire.constants import Kind
from approxsw.wire.settings import Method, Settings
from tests.simulation.workloads import exact_sums, task, with_stragglers

PROXYING = [method for method in Method if method.proxies]
SIMILARITY = Settings(Method.SIMILARITY)


def run(scripts, settings, workers=16, faults=None):
    return Cluster(faults).run(scripts, settings, workers)


@pytest.fixture(params=[Method.SIMILARITY, Method.MEDIAN], ids=str)
def proxying(request):
    """The paper's method, which copies, and ours, which estimates."""
    return Settings(request.param)


@pytest.fixture(params=[Method.DROP, Method.MEDIAN], ids=str)
def copyless(request):
    return Settings(request.param)


def marked(result):
    return [t.id for t in result.report.task_details if t.marked is not None]


@pytest.mark.parametrize("method", PROXYING)
def test_stragglers_are_proxied_as_their_peers_finish(method):
    report = run(with_stragglers(16, {3, 12}), Settings(method)).report
    assert (report.exact, report.proxied_tasks) == (False, [3, 12])
    assert 2.0 < report.seconds < 2.1
    assert report.seconds_saved == pytest.approx(38, rel=0.05)
    assert (report.copies > 0) == method.copies


def test_wait_waits():
    scripts = with_stragglers(8, {3})
    result = run(scripts, Settings(Method.WAIT))
    assert result.exact and result.report.seconds > 40
    assert result.sums == exact_sums(scripts)


@pytest.mark.parametrize(
    ("settings", "twin_share"),
    [(SIMILARITY, (0.7, 1)), (Settings(Method.RANDOM), (0, 0.2)), (Settings(exponent=0), (0, 0.2))],
)
def test_similarity_picks_the_twin(settings, twin_share):
    scripts = with_stragglers(16, {3}, topics=8, words=2000, bursts=100)
    stand_ins = run(scripts, settings).report.task_details[3].stand_ins
    assert twin_share[0] <= stand_ins.get(11, 0) / sum(stand_ins.values()) <= twin_share[1]


def test_copies_for_a_task_that_then_finishes_are_discarded():
    scripts = [*with_stragglers(7, ()), task(7, seconds=5), task(8, words=4000, seconds=8)]
    result = run(scripts, SIMILARITY)
    assert marked(result) == [7] and result.report.copies > 0
    assert result.exact and result.sums == exact_sums(scripts)


@pytest.mark.parametrize(
    "odd_one",
    [
        task(words=8000, seconds=40),
        task(words=4, seconds=2),
        task(seconds=3.6),
        task(seconds=5, bursts=1),
    ],
    ids=["larger", "smaller", "a little slow", "silent for under three durations"],
)
def test_healthy_tasks_are_waited_for(copyless, odd_one):
    assert run([*with_stragglers(99, ()), odd_one], replace(copyless, max_proxied=1), 100).exact


def test_theta_sets_how_slow_is_late(copyless):
    scripts = [*with_stragglers(7, ()), task(seconds=3.6)]
    assert run(scripts, replace(copyless, theta=0.8)).proxied_tasks == [7]


def test_a_task_that_is_nearly_done_is_waited_for(copyless):
    scripts = [*with_stragglers(7, (), seconds=0.15, bursts=400), task(seconds=0.8, bursts=400)]
    result = run(scripts, copyless)
    assert marked(result) == [7] and result.exact


def test_tasks_that_have_not_started_are_not_late(proxying):
    assert marked(run(with_stragglers(12, ()), proxying, workers=2)) == []


def test_buffering_mappers_are_late_only_after_three_durations(copyless):
    report = run(with_stragglers(8, {2}, bursts=1), copyless).report
    assert report.proxied_tasks == [2]
    assert 6 < report.seconds < 7


def test_short_silent_tasks_get_a_second(copyless):
    scripts = [*with_stragglers(7, (), seconds=0.05, bursts=1), task(seconds=0.95, bursts=1)]
    assert marked(run(scripts, copyless)) == []


def test_a_reducer_that_stands_still_makes_nobody_late(copyless):
    def paused(now, host, _packet):
        return host[0] == "127.0.0.14" and 0.5 < now < 4

    scripts = [task(n, seconds=0.4 if n < 7 else 2, words=400 if n < 7 else 2000) for n in range(8)]
    result = run(scripts, replace(copyless, max_proxied=1), faults=Faults(blocked=paused))
    assert result.exact and result.report.seconds > 4


def test_a_bad_link_of_its_own_makes_a_task_late(proxying):
    def cut(now, host, packet):
        return (
            host[0] != "127.0.0.14"
            and packet.task == 5
            and packet.kind == Kind.MAP_OUTPUT
            and now > 0.2
        )

    assert run(with_stragglers(8, ()), proxying, faults=Faults(blocked=cut)).proxied_tasks == [5]


@pytest.mark.parametrize(("share", "proxied"), [(0.0, []), (0.24, []), (0.25, [1, 2])])
def test_no_more_than_max_proxied_is_given_up(copyless, share, proxied):
    assert (
        run(with_stragglers(8, {1, 2}), replace(copyless, max_proxied=share)).proxied_tasks
        == proxied
    )


def test_a_deadline_counts_from_the_first_completion(copyless):
    scripts = [*with_stragglers(7, {3}), task(words=2000, seconds=10)]
    details = run(scripts, replace(copyless, deadline_seconds=1.5)).report.task_details
    assert [t.id for t in details if t.proxied] == [3]
    assert details[3].ended == pytest.approx(3.5, abs=0.1)


def test_a_straggler_gives_up_its_place(proxying):
    report = run(with_stragglers(11, {0}), proxying, workers=2).report
    assert report.proxied_tasks == [0]
    assert report.seconds < 12  # Ten tasks of 2 s on the other worker alone would take 20.


def test_at_most_twice_the_workers_run():
    details = run(
        with_stragglers(24, range(1, 24, 3)), Settings(Method.WAIT), 2
    ).report.task_details
    assert max(sum(o.started <= t.started < o.ended for o in details) for t in details) == 4


def test_later_waves_do_not_overshoot():
    straggler = run(with_stragglers(40, {0}), Settings(Method.RANDOM), 4).report.task_details[0]
    assert straggler.proxied and straggler.expected_records == 400
    assert 380 <= straggler.records + sum(straggler.stand_ins.values()) <= 400


@pytest.mark.parametrize(("method", "proxied"), [(Method.DROP, 9), (Method.RANDOM, 0)])
def test_a_ninth_straggler_gets_no_copies_and_is_waited_for(method, proxied):
    scripts = with_stragglers(40, range(9), words=40, seconds=1)
    assert len(run(scripts, Settings(method), 40).proxied_tasks) == proxied


def test_a_straggler_outlives_its_bank(proxying):
    slow = range(5, 640, 64)
    scripts = with_stragglers(640, (), words=8, seconds=0.5, bursts=4)
    scripts = [replace(s, slowdown=1000) if n in slow else s for n, s in enumerate(scripts)]
    report = run(scripts, proxying, workers=64).report
    assert report.proxied_tasks == list(slow)
    assert all(t.watched for t in report.task_details)


def test_without_a_controller_the_job_is_exact_only_later(proxying):
    cluster, scripts = Cluster(), with_stragglers(8, {3}, seconds=0.5)
    cluster.kill_controller()
    result = cluster.run(scripts, proxying, 8)
    assert result.exact and result.sums == exact_sums(scripts)
    assert not any(t.watched for t in result.report.task_details)


def test_a_restarted_controller_carries_on_and_leaves_nothing_behind(proxying):
    cluster = Cluster()
    before = set(cluster.network.read_entities())
    cluster.clock.at(0.8, cluster.kill_controller)
    cluster.clock.at(0.9, cluster.start_controller)
    assert cluster.run(with_stragglers(8, {3}), proxying, 8).proxied_tasks == [3]
    cluster.clock.run(lambda: set(cluster.network.read_entities()) == before, cluster.clock.now + 1)


def test_two_jobs_on_one_switch_leave_each_other_alone(proxying):
    cluster, healthy = Cluster(), with_stragglers(8, ())
    jobs = [cluster.submit(scripts, proxying, 8) for scripts in (with_stragglers(8, {3}), healthy)]
    first, second = (job.finish() for job in jobs)
    assert first.proxied_tasks == [3]
    assert second.sums == exact_sums(healthy) and second.report.copies == 0
