"""Intervals from samples hold the truth on data that breaks the assumptions of peers.

`make soak` runs 1,000 jobs of each kind in each way, and prints how often the intervals held.
"""

import math
import os
import random

import pytest

from approxsw.lab.simulation.cluster import Cluster
from approxsw.wire.settings import Method, Settings
from tests.simulation.workloads import log, true_sums

JOBS = int(os.environ.get("APPROXSW_COVERAGE_JOBS", "6"))
# A few jobs cannot tell 93% from 85%.
LEAST_COVERAGE = 0.93 if JOBS >= 500 else 0.85
KEYS = [b"200", b"304", b"404", b"301", b"206"]
SHARES = [80, 10, 5, 3, 2]
LINES, WORKERS = 2000, 8
SWEEPS = 32


def outage(rng):
    """Failures take 15 times longer, and come in one run of 2% to 50% of the lines."""
    length = round(LINES * 0.02 * 25 ** rng.random())
    start = rng.randrange(LINES - length)
    keys = rng.choices(KEYS, SHARES, k=LINES)
    keys[start : start + length] = [b"500"] * length
    return keys, [15 if key == b"500" else 1 for key in keys], None


def drift(rng):
    """The mix of keys turns round over time, and lines get slower."""
    ages = [line / LINES for line in range(LINES)]
    mixes = ([a + (b - a) * age for a, b in zip(SHARES, SHARES[::-1], strict=True)] for age in ages)
    return [rng.choices(KEYS, mix)[0] for mix in mixes], [0.5 + 3 * age for age in ages], None


def heavy_tails(rng):
    """Values have no variance (Pareto's law, at 1.5), and large ones take longer."""
    values = [round(10 * rng.paretovariate(1.5)) for _ in range(LINES)]
    return rng.choices(KEYS, SHARES, k=LINES), [min(v / 30, 50) for v in values], values


def keys_by_day(rng):
    """Each day is a key, with its own number of lines and its own cost."""
    days = sorted(rng.choices(range(16), [rng.uniform(0.2, 2) for _ in range(16)], k=LINES))
    costs = [rng.uniform(0.5, 3) for _ in range(16)]
    return [b"day%d" % day for day in days], [costs[day] for day in days], None


def cut_short(scripts, settings, rng, dealt_at=0, **options):
    seconds = sum(script.times(0)[-1] for script in scripts) / WORKERS
    limit = 0.65 + dealt_at + seconds * rng.uniform(0.1, 0.9)
    return Cluster().submit(scripts, settings, WORKERS, finish_within=limit, **options)


def a_dealt_task(kind, rng, seed, **options):
    """The task is late beside three small peers, and is closed at a random moment."""
    keys, costs, values = kind(rng)
    scripts = [log(keys, costs, 0.003, values), *[log([b"peer"] * 50, None, 1e-5)] * 3]
    settings = Settings(Method.MEDIAN, seed, max_proxied=1, deadline_seconds=1e6)
    return scripts, cut_short(scripts, settings, rng, 1.5, **options)


def in_files(kind, rng):
    """The lines in their order, as one to six files."""
    keys, costs, values = kind(rng)
    cuts = [0, *sorted(rng.sample(range(1, LINES), rng.choice([0, 0, 2, 5]))), LINES]
    spans = map(slice, cuts, cuts[1:])
    return [log(keys[span], costs[span], 0.003, values and values[span]) for span in spans]


def a_time_limit(kind, rng, seed, **options):
    scripts, settings = in_files(kind, rng), Settings(Method.AUTO, seed, max_proxied=1)
    return scripts, cut_short(scripts, settings, rng, pieces=SWEEPS * len(scripts), **options)


def an_error_bound(kind, rng, seed, **options):
    """The bounds are wide, since jobs this small would otherwise run to their end."""
    widest = 0.99 if kind is heavy_tails else 0.7
    scripts, settings = in_files(kind, rng), Settings(Method.AUTO, seed, max_proxied=1)
    options |= {"max_error": rng.uniform(widest - 0.4, widest), "pieces": SWEEPS * len(scripts)}
    return scripts, Cluster().submit(scripts, settings, WORKERS, **options)


@pytest.mark.parametrize("way", [a_dealt_task, a_time_limit, an_error_bound])
@pytest.mark.parametrize("kind", [outage, drift, heavy_tails, keys_by_day])
def test_intervals_from_a_sample_hold_the_large_keys(kind, way):
    held, widths, unbounded, exact = [], [], 0, 0
    for seed in range(JOBS):
        scripts, job = way(kind, random.Random(seed), seed, intervals=True, splittable=True)
        result, truth = job.finish(), true_sums(scripts)
        if result.exact or result.report.total.high is None:
            exact, unbounded = exact + result.exact, unbounded + (not result.exact)
            continue
        # Only finite intervals count, and a key that the result lacks is a miss.
        for key in (key for key in truth if truth[key] >= truth.total() / 100 and key != "peer"):
            low, high = result.intervals.get(key, (math.inf, 0))
            held.append(low <= truth[key] <= high)
            widths.append(max(high - low, 0) / truth[key])

    coverage, width = sum(held) / len(held), sorted(widths)[len(widths) // 2]
    print(
        f"\n{kind.__name__}, {way.__name__}: {coverage:.1%} of {len(held):,} held, with a median "
        f"width of {width:.0%}. Of {JOBS:,} jobs, {exact} were exact and {unbounded} unbounded."
    )
    assert coverage >= LEAST_COVERAGE
    assert exact + unbounded <= JOBS * 2 / 3 and width < 2
