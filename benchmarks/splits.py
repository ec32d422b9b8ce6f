"""Thousands of uneven splits of text that does not repeat: Debian's dictionary and kernel guide."""

import gzip
import logging
import random
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import fmean

from approxsw.lab import workload
from benchmarks.jobs import JobRun, run_job
from benchmarks.measure import BenchSetup, Figure, check, ratios

_TASKS = 4096
_STRAGGLERS = 24
_WORKERS = 32
_TASK_SECONDS = 0.5
# So that none finishes: a task of the first wave has sent about a tenth when the job ends.
_SLOWDOWN = 2000
_LARGE_COUNT = 20
CORPORA = {
    "dict-gcide": (Path("/usr/share/dictd"), "gcide.dict.dz"),
    "linux-doc": (Path("/usr/share/doc/linux-doc/Documentation"), "*.rst.gz"),
}

log = logging.getLogger(__name__)


def figures(setup: BenchSetup) -> Iterator[Figure]:
    for name, (folder, pattern) in CORPORA.items():
        if files := sorted(folder.rglob(pattern)):
            text = b"".join(gzip.decompress(file.read_bytes()) for file in files)
            yield from _accuracy(name, text.decode(errors="replace").splitlines(True), setup)
        else:
            log.warning("Debian's %s is not installed, so its figures are left out", name)


def uneven_splits(lines: Sequence[str], count: int, rng: random.Random) -> list[str]:
    ends = list(accumulate(rng.lognormvariate(0, 0.5) for _ in range(count)))
    cuts = [0, *(round(end / ends[-1] * len(lines)) for end in ends)]
    return ["".join(lines[start:end]) for start, end in pairwise(cuts)]


def _accuracy(name: str, lines: Sequence[str], setup: BenchSetup) -> Iterator[Figure]:
    samples: dict[tuple[str, str], list[float]] = {}
    for seed in range(setup.repeats):
        rng = random.Random(seed)
        texts = uneven_splits(lines, _TASKS, rng)
        slow = sorted(rng.sample(range(_TASKS), _STRAGGLERS))
        for label, value in _trial(texts, slow, setup.scratch).items():
            samples.setdefault(label, []).append(value)
    yield from (
        Figure(f"{name}, {label}", unit, values) for (label, unit), values in samples.items()
    )


def _trial(texts: Sequence[str], slow: list[int], scratch: Path) -> dict[tuple[str, str], float]:
    mapper = workload.paced_command(_TASK_SECONDS, slow, _SLOWDOWN, bursts=20)
    job = (
        workload.write_inputs(texts, scratch / "splits"),
        "--workers",
        _WORKERS,
        "--mapper",
        mapper,
    )

    def error(outcome: JobRun) -> float:
        check(outcome.report["proxied_tasks"] == slow, "other tasks were proxied than were slow")
        return 100 * workload.share_error(outcome.sums(), texts, slow)

    dropped = error(run_job(scratch, *job, "--method", "drop"))
    check(dropped <= 100, "more is missing than the stragglers' output")
    median = run_job(scratch, *job, "--method", "median", "--intervals", observe=True)
    exact, rows = workload.count_words(texts), median.rows()
    touched = workload.count_words(texts[task] for task in slow)
    covered = {
        key: low <= exact[key] <= high
        for key, (_, low, high) in rows.items()
        if exact[key] >= _LARGE_COUNT
    }
    total = median.report["total"]
    return {
        ("share error of drop", "%"): dropped,
        ("share error of median", "%"): error(median),
        ("large keys covered", "%"): 100 * fmean(covered.values()),
        ("stragglers' large keys covered", "%"): 100
        * fmean(covered[k] for k in covered if k in touched),
        ("total covered", "jobs"): int(total["low"] <= exact.total() <= total["high"]),
        ("controller's load", "cores"): median.controller_seconds / median.seconds,
    }


def scaling_figures(setup: BenchSetup) -> Iterator[Figure]:
    """Counts 1 kB a task. Times leave out the start, which would flatter the ratio."""
    line = "a line of ten words that each task counts again\n"
    times: dict[int, list[float]] = {410: [], 4096: [], 6554: [], 65_536: []}
    for _ in range(setup.repeats):
        for tasks, seconds in times.items():
            (text := setup.scratch / "lines.txt").write_text(line * 20 * tasks)
            outcome = run_job(setup.scratch, text, "--tasks", tasks)
            check(set(outcome.sums().values()) == {20 * tasks}, "the counts are wrong")
            seconds.append(outcome.task_seconds)
    yield Figure("65,536 tiny tasks", "s", times[65_536])
    yield Figure("4,096 tiny tasks against 410", "times", ratios(times[4096], times[410]))
    yield Figure("65,536 tiny tasks against 6,554", "times", ratios(times[65_536], times[6554]))
