"""`median`, `mean` and their intervals, on the real pipeline under the virtual clock."""

import random
from dataclasses import replace
from decimal import Decimal
from functools import partial
from statistics import fmean

import pytest

from approxsw.errors import JobError
from approxsw.lab.paced_mapper import bursts_of
from approxsw.lab.simulation.cluster import Cluster
from approxsw.lab.simulation.network import Network
from approxsw.lab.simulation.scripts import Script
from approxsw.wire.constants import Kind
from approxsw.wire.frames import unpack_frame
from approxsw.wire.settings import Method, Settings
from tests.simulation.workloads import exact_sums, task, with_stragglers

MEDIAN, MEAN = Settings(Method.MEDIAN), Settings(Method.MEAN)


def run(scripts, settings=MEDIAN, workers=16, **options):
    return Cluster().submit(scripts, settings, workers, **options).finish()


def prose(seed, slow, tasks=16):
    """Common words by Zipf's law, and a few subjects of each task's own."""
    rng, scripts = random.Random(seed), []
    for n in range(tasks):
        vocabulary = [f"own{n}x{r}" if r % 10 == 9 else f"w{r}" for r in range(300)]
        words = rng.choices(vocabulary, [1 / (r + 1) for r in range(300)], k=600)
        scripts.append(Script(3600, bursts_of(words, 60), 1.0, 20 if n in slow else 1))
    return scripts


def distance(sums, exact):
    return sum(abs(sums.get(key, 0) - exact[key]) for key in exact.keys() | sums.keys())


@pytest.mark.parametrize("settings", [MEDIAN, MEAN], ids=["median", "mean"])
def test_a_finished_twin_gives_the_true_sums_without_a_copy(settings):
    scripts = with_stragglers(16, {3, 12}, topics=8, words=1000)
    result = run(scripts, settings)
    assert result.proxied_tasks == [3, 12] and not result.exact
    assert result.sums == exact_sums(scripts) and result.report.copies == 0
    assert result.report.task_details[3].weights == {11: 1.0}


def test_the_median_beats_dropping_and_copying_where_there_is_no_twin():
    scripts = prose(1, {2, 9})
    exact = exact_sums(scripts)
    median, *others = (
        distance(run(scripts, Settings(method)).sums, exact)
        for method in (Method.MEDIAN, Method.DROP, Method.SIMILARITY)
    )
    assert median < 0.8 * min(others)


def test_the_mean_adds_up_to_the_total_and_the_median_says_what_it_leaves_out():
    scripts = prose(2, {5})
    mean, median = run(scripts, MEAN), run(scripts, MEDIAN)
    assert sum(mean.sums.values()) == mean.report.total.value == 16 * 600
    assert median.report.total.unattributed == 16 * 600 - sum(median.sums.values()) > 0


def test_intervals_cover_the_large_keys_and_the_expected_error_is_about_right():
    covered, ratios = [], []
    for seed in range(6):
        scripts = prose(seed, {seed, seed + 7})
        result, exact = run(scripts, intervals=True), exact_sums(scripts)
        bounds, total = result.intervals, result.report.total
        assert all(low <= result.sums[key] <= high for key, (low, high) in bounds.items())
        large = [key for key in exact if exact[key] >= 20]
        covered += [bounds[key][0] <= exact[key] <= bounds[key][1] for key in large]
        assert fmean((bounds[key][1] - bounds[key][0]) / exact[key] for key in large) < 0.5
        assert total.low <= exact.total() <= total.high and total.warning is None
        ratios.append(total.expected_error / (distance(result.sums, exact) / 1200))
    assert fmean(covered) >= 0.95
    # It is rehearsed one task at a time, and two stragglers' errors partly cancel.
    assert 1 <= fmean(ratios) <= 2**0.5


def test_an_exact_result_has_intervals_of_no_width():
    result = run(with_stragglers(4, ()), intervals=True)
    assert result.intervals == {key: (n, n) for key, n in result.sums.items()}
    assert (result.report.total.low, result.report.total.high) == (1600, 1600)


def test_tasks_with_nothing_in_common_bring_a_warning():
    total = run(with_stragglers(16, {3}), intervals=True).report.total
    assert "differ too much" in total.warning


def test_too_few_finished_tasks_bring_a_warning():
    result = run(with_stragglers(3, {1}, topics=1), replace(MEDIAN, max_proxied=1), intervals=True)
    assert "Too few" in result.report.total.warning


def test_a_smaller_straggler_is_estimated_at_its_own_size():
    scripts = [*with_stragglers(7, (), topics=1, words=4000), task(words=2000, slowdown=40)]
    assert run(scripts).sums == exact_sums(scripts)


def same_lines(line, slow=1):
    return [Script(100, [line] * 40, 1.0, 20 if n < slow else 1) for n in range(8)]


def test_decimal_and_negative_values_keep_their_places():
    result = run(same_lines(b"gain\t0.25\nloss\t-1.003\n"), intervals=True)
    assert result.proxied_tasks == [0]
    assert result.sums == {"gain": 80, "loss": Decimal("-320.96")}


def test_values_beyond_a_float_are_refused_by_name():
    with pytest.raises(JobError, match="too large to estimate"):
        run(same_lines(b"k\t1e400\n"))


def test_a_straggler_alone_in_its_group_borrows_the_latest_donors():
    scripts = with_stragglers(65, {64}, topics=1, words=200, seconds=0.5, bursts=10)
    result = run(scripts, workers=65, intervals=True)
    assert result.proxied_tasks == [64] and result.sums == exact_sums(scripts)


def test_a_time_limit_proxies_running_and_waiting_tasks_alike():
    scripts = with_stragglers(16, (), topics=1, seconds=1)
    result = run(scripts, workers=2, finish_within=7.5)
    assert result.proxied_tasks == [12, 13, 14, 15] and result.report.seconds < 7
    assert [task.started is None for task in result.report.task_details[13:15]] == [False, True]
    assert result.sums == exact_sums(scripts)


def test_a_time_limit_that_is_met_changes_nothing():
    assert run(with_stragglers(8, (), seconds=1), finish_within=2).exact


@pytest.mark.parametrize(
    ("settings", "reason"),
    [(MEDIAN, "passes --max-proxied 0.25"), (Settings(Method.WAIT), "exact")],
)
def test_a_time_limit_fails_on_time_rather_than_break_a_promise(settings, reason):
    cluster = Cluster()
    job = cluster.submit(with_stragglers(16, (), seconds=1), settings, 2, finish_within=4.5)
    with pytest.raises(JobError, match=f"50% of the input .* {reason}"):
        job.finish()
    assert cluster.clock.now == 4.5


@pytest.mark.parametrize("method", [Method.WAIT, Method.BACKUP])
def test_an_exact_method_fails_at_its_time_limit_however_little_is_left(method):
    scripts = [*with_stragglers(15, (), seconds=1), task(seconds=60)]
    with pytest.raises(JobError, match=r"6% of the input .* must be exact"):
        run(scripts, Settings(method), finish_within=4)


def test_with_no_finished_task_the_intervals_have_no_end():
    settings = replace(MEDIAN, max_proxied=1)
    result = run(with_stragglers(2, (), seconds=9), settings, finish_within=2, intervals=True)
    assert "No task has finished" in result.report.total.warning
    assert result.intervals["t0w0"] == (1, Decimal("Infinity"))


@pytest.mark.parametrize("settings", [MEDIAN, MEAN], ids=["median", "mean"])
def test_empty_files_are_no_donors(settings):
    scripts = [*same_lines(b"a\t1\n"), *[Script(0, [b""], 0.01)] * 8]
    result = run(scripts, settings, intervals=True)
    assert result.proxied_tasks == [0] and result.sums == {"a": 320}
    assert result.report.task_details[0].expected_records == 40
    assert result.report.total.warning is None


class SlowPages(Network):
    def _packet_in(self, data):
        delay = 0.03 * (unpack_frame(data).packet.kind == Kind.PAGE)
        self._clock.at(self._clock.now + delay, partial(super()._packet_in, data))


@pytest.mark.parametrize("seconds", [1.5, 1.51, 1.52])
def test_a_twin_that_finishes_while_a_reading_is_on_its_way_is_a_donor(seconds):
    scripts = with_stragglers(4, {1}, topics=2, bursts=20, seconds=1)
    scripts = [replace(s, bursts=[b"the\t1\n" + burst for burst in s.bursts]) for s in scripts]
    scripts[3] = replace(scripts[3], seconds=seconds)
    result = Cluster(network=SlowPages).run(scripts, Settings(Method.MEDIAN), 4)
    assert result.report.task_details[1].weights.get(3, 0) > 0.99
