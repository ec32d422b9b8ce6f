"""Seeded jobs with loss, repeats, reordering, a dying controller and a killed worker.

`make soak` runs 2,000 of them.
"""

import os
import random
from collections import Counter
from functools import partial

import pytest

from approxsw.job.master.ledger import Ledger
from approxsw.lab.simulation.cluster import Cluster
from approxsw.lab.simulation.network import Faults
from approxsw.wire.settings import Method, Settings
from tests.simulation.workloads import exact_sums, task

SEEDS = range(int(os.environ.get("APPROXSW_SEEDS", "80")))


def random_job(rng):
    count = rng.choice([1, 2, 5, 8, 8, 16, 16, 70])
    return [
        task(
            n % 4,
            words=rng.choice([0, 30, 30, 30, 30, 30, 120]),
            seconds=rng.uniform(0.5, 0.7),
            slowdown=rng.choice([3, 20]) if rng.random() < 0.12 else 1,
            bursts=rng.choice([1, 10, 10, 10, 10]),
        )
        for n in range(count)
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_job_ends_closes_each_task_once_and_is_exact_unless_it_says_otherwise(seed, monkeypatch):
    closings, close = Counter(), Ledger.close

    def counted_close(ledger, entry, *arguments):
        closings[entry.id] += 1
        close(ledger, entry, *arguments)

    monkeypatch.setattr(Ledger, "close", counted_close)
    rng = random.Random(seed)
    scripts = random_job(rng)
    cluster = Cluster(Faults(*(rng.choice([0.1, rng.uniform(0, 0.1)]) for _ in range(3))), seed)
    dies_at = rng.uniform(0, 6)
    cluster.clock.at(dies_at, cluster.kill_controller)
    if rng.random() < 0.5:
        cluster.clock.at(dies_at + rng.uniform(0, 2), cluster.start_controller)

    method = rng.choice(list(Method))
    workers, reducers = rng.choice([4, 16, 32]), rng.choice([1, 1, 3])
    job = cluster.submit(scripts, Settings(method, seed), workers, reducers=reducers)
    cluster.clock.at(rng.uniform(0, 3), partial(job.kill, rng.randrange(len(scripts))))
    result = job.finish()

    assert closings == dict.fromkeys(range(len(scripts)), 1)
    proxied = [result.report.task_details[n] for n in result.proxied_tasks]
    assert result.exact == (not proxied)
    assert method.proxies or result.exact
    assert sum(t.size for t in proxied) <= 0.25 * sum(max(s.size, 1) for s in scripts)

    # What finished is there exactly once, and all else is accounted for in the report.
    finished = exact_sums(s for n, s in enumerate(scripts) if n not in result.proxied_tasks)
    surplus = Counter(result.sums)
    surplus.subtract(finished)
    assert min(surplus.values(), default=0) >= 0
    arrived = sum(t.records + sum(t.stand_ins.values()) for t in proxied)
    if method.estimates and proxied:
        total = result.report.total
        assert surplus.total() >= arrived
        assert sum(result.sums.values()) + total.unattributed == total.value
    else:
        assert surplus.total() == arrived
    assert all(t.shortfall >= 0 for t in proxied)
