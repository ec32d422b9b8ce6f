"""Scores the accuracy of a trial's result. docs/accuracy.md defines each measure."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean, median, stdev
from typing import NamedTuple

from approxsw.lab import workload
from approxsw.lab.paced_mapper import words_of
from approxsw.lab.paper.trials import Draw
from approxsw.runtime.result import Result

_LARGE_COUNT = 20

Measures = dict[str, float]
"""Shares, by measure. A measure that does not apply to a trial is left out."""


class Mean(NamedTuple):
    """A measure's mean over trials. The standard error is None for a single trial."""

    mean: float
    standard_error: float | None
    trials: int


def score(result: Result, drawn: Draw) -> Measures:
    """Returns the measures of one trial's result against the exact counts."""
    texts, slow = drawn.texts, drawn.slow_tasks
    exact = workload.count_words(texts)
    sums = Counter({key: int(value) for key, value in result.sums.items()})
    error = workload.share_error(sums, texts, slow)
    measures = {
        "share_error": error,
        "job_correct": (sums & exact).total() / exact.total(),
        "job_surplus": (sums - exact).total() / exact.total(),
        "proxied_as_drawn": float(result.proxied_tasks == slow),
    }
    healthy = [text for task, text in enumerate(texts) if task not in slow]
    if all(texts[task] in healthy for task in slow):
        measures["share_error_with_twins"] = error

    details = result.report.task_details
    sent = Counter(w for task in details for w in words_of(texts[task.id])[: task.records])
    if stand_ins := sums - sent:
        wanted = workload.count_words(texts[task] for task in slow)
        measures["proxy_correct"] = (stand_ins & wanted).total() / stand_ins.total()
    return measures | _interval_measures(result, exact)


def _interval_measures(result: Result, exact: Counter[str]) -> Measures:
    total = result.report.total
    large = {key: count for key, count in exact.items() if count >= _LARGE_COUNT}
    if not large or total is None or total.low is None:
        return {}
    if total.high is None:
        return {"bounded": 0.0}
    # A key that the result lacks has no interval, so it counts as missed.
    bounds = [(*map(float, result.intervals.get(key, (0, 0))), n) for key, n in large.items()]
    foreseen = {} if total.expected_error is None else {"expected_error": total.expected_error}
    return foreseen | {
        "bounded": 1.0,
        "coverage": fmean(low <= count <= high for low, high, count in bounds),
        "width": median((high - low) / count for low, high, count in bounds),
        "total_error": abs(total.value - exact.total()) / exact.total(),
        "total_coverage": float(total.low <= exact.total() <= total.high),
        "warned": float(total.warning is not None),
    }


def summarise(scores: Iterable[Mapping[str, float]]) -> dict[str, Mean]:
    """Returns each measure's mean over the trials that have it."""
    samples = defaultdict(list)
    for measures in scores:
        for name, value in measures.items():
            samples[name].append(value)
    return {
        name: Mean(fmean(xs), stdev(xs) / math.sqrt(len(xs)) if len(xs) > 1 else None, len(xs))
        for name, xs in samples.items()
    }
