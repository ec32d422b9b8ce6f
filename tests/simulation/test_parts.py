"""Glimpses, and long tasks in parts, on the real pipeline under the virtual clock."""

import random
from functools import partial

import pytest

from approxsw.errors import JobError
from approxsw.job.spec.plan import Attempt
from approxsw.lab.simulation.cluster import Cluster
from approxsw.lab.simulation.network import Faults
from approxsw.wire.settings import Method, Settings
from tests.simulation.test_scale import full_cluster
from tests.simulation.workloads import exact_sums, task

SCRIPTS = [task(n, words=80, seconds=16 if n == 2 else 1, bursts=80) for n in range(12)]


def start(method=Method.BACKUP, parts=8, cluster=None, workers=8, **options):
    cluster = cluster or Cluster()
    job = cluster.submit(SCRIPTS, Settings(method), workers, **options)
    cluster.clock.run(lambda: job.master.ledger.tasks[2].started_at is not None, 10)
    cluster.clock.at(cluster.clock.now + 0.5, partial(job.split, 2, parts))
    return cluster, job


def exact_report(job):
    result = job.finish()
    assert result.exact and result.sums == exact_sums(SCRIPTS)
    return result.report


@pytest.mark.parametrize("make_cluster", [Cluster, full_cluster])
def test_a_glimpse_shows_the_first_moments_of_a_task_that_outlasts_the_delay(make_cluster):
    scripts = [task(0, seconds=0.15), task(1, seconds=0.15), task(2), task(0, seconds=4, words=800)]
    silent = task(3, bursts=1)
    job = make_cluster().submit([*scripts, silent], Settings(Method.WAIT), 5)
    short, _, alone, twin, silent = (t.glimpse for t in job.finish().report.task_details)
    assert short is None
    assert 0.25 <= alone.seconds <= 0.35 and 150 <= alone.rate <= 250
    assert alone.keys == alone.new_keys == alone.records and alone.similarity == 0
    assert (twin.similarity, twin.new_keys) == (1, 0) and 0.14 < twin.twin_seconds < 0.17
    assert silent.records == 0 and 0.6 <= silent.seconds <= 0.65


@pytest.mark.parametrize("reducers", [1, 3])
def test_parts_go_ahead_of_the_queue_and_end_the_job_early(reducers):
    report = exact_report(start(reducers=reducers)[1])
    split = report.task_details[2].split
    assert (split.parts, split.won, report.retries) == (8, True, 0)
    assert split.seconds == pytest.approx(16, rel=0.02)
    assert report.task_details[11].started > 2.5 and report.seconds < 4.5


def test_a_long_task_is_never_proxied():
    assert Cluster().run(SCRIPTS, Settings(Method.MEDIAN), 8).proxied_tasks == [2]
    assert exact_report(start(Method.MEDIAN, parts=2, intervals=True)[1]).seconds > 8
    with pytest.raises(JobError, match="task 2 is too long to be proxied"):
        start(Method.MEDIAN, parts=2, finish_within=4)[1].finish()


@pytest.mark.parametrize(
    ("killed", "won", "retries"), [([0], True, 0), ([2], False, 0), ([0, 2], False, 1)]
)
def test_either_side_of_the_race_may_die(killed, won, retries):
    cluster, job = start(Method.WAIT, workers=len(SCRIPTS))
    for number in killed:
        cluster.clock.at(1.5, partial(job.kill, 2, number))
    report = exact_report(job)
    assert (report.task_details[2].split.won, report.retries) == (won, retries)


@pytest.mark.parametrize(("workers", "races"), [(8, False), (len(SCRIPTS), True)])
def test_the_first_attempt_gives_way_if_tasks_are_waiting(workers, races):
    cluster, job = start(workers=workers)
    cluster.clock.run(lambda: cluster.clock.now > 1.5, 10)
    assert (Attempt(2) in job.master.schedule.running) == races
    report = exact_report(job)
    assert report.task_details[2].split.won and report.retries == 0


def test_a_task_runs_again_whole_if_a_part_dies_after_its_first_attempt_gave_way():
    cluster, job = start(Method.WAIT)
    cluster.clock.at(1.5, partial(job.kill, 2, 2))
    report = exact_report(job)
    assert (report.task_details[2].split.won, report.retries) == (False, 1)


@pytest.mark.parametrize("moment", range(990, 1012))
def test_a_split_may_cross_the_first_attempts_completion(moment):
    cluster = Cluster()
    job = cluster.submit(SCRIPTS, Settings(Method.WAIT), 2)
    cluster.clock.run(lambda: job.master.ledger.tasks[0].started_at is not None, 10)
    first = job.master.ledger.tasks[0]
    cluster.clock.at(first.started_at + moment / 1000, lambda: first.running and job.split(0, 2))
    split = exact_report(job).task_details[0].split
    assert split is None or split.won


@pytest.mark.parametrize("seed", range(12))
def test_parts_are_exact_whatever_is_lost(seed):
    rng = random.Random(seed)
    method, faulty = rng.choice([Method.BACKUP, Method.WAIT]), Cluster(Faults(0.1, 0.1, 0.1), seed)
    parts, workers = rng.choice([2, 5, 16]), rng.choice([8, 12])
    cluster, job = start(method, parts, faulty, workers, reducers=rng.choice([1, 3]))
    for _ in range(2):
        cluster.clock.at(rng.uniform(1, 5), partial(job.kill, 2, rng.choice([None, 0, 2, 3, 9])))
    assert exact_report(job).task_details[2].split
