"""512 paced tasks on 32 workers and three reducers, with stragglers in three of their waves."""

from collections.abc import Iterator
from itertools import cycle, islice

from approxsw.lab import workload
from benchmarks.jobs import run_job
from benchmarks.measure import BenchSetup, Figure, check, ratios

_TASKS = 512
_SLOW_TASKS = [3, 17, 250, 261, 490, 509]


def figures(setup: BenchSetup) -> Iterator[Figure]:
    texts = list(islice(cycle(workload.load_texts(setup.texts, 16)), _TASKS))
    job = workload.write_inputs(texts, setup.scratch / "waves"), "--workers", 32, "--reducers", 3
    plain, late, healthy = [], [], []
    for _ in range(setup.repeats):
        outcome = run_job(setup.scratch, *job, "--mapper", workload.paced_command(1))
        check(outcome.sums() == workload.count_words(texts), "a plain job was not exact")
        plain.append(outcome.seconds)
        outcome = run_job(setup.scratch, *job, "--mapper", workload.paced_command(1, _SLOW_TASKS))
        late.append(outcome.seconds)
        healthy.append(len(set(outcome.report["proxied_tasks"]) - set(_SLOW_TASKS)))
    yield Figure("512 tasks of 1 s in waves, no stragglers", "s", plain)
    yield Figure("512 tasks, six stragglers", "times", ratios(late, plain))
    yield Figure("512 tasks, healthy ones proxied", "tasks", healthy)
