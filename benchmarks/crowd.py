"""Twelve jobs at once on one switch, which has banks for eight. Each has a straggler."""

import multiprocessing
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from approxsw.job.input.finder import InputFinder
from approxsw.job.input.splits import Split, plan_splits
from approxsw.job.spec.commands import Command
from approxsw.lab import workload
from approxsw.reports.model import make_report
from approxsw.runtime.daemons.setup import Deployment
from approxsw.runtime.execution.event_loop import JobSpec, drive
from approxsw.runtime.networks.fabric import Fabric, loopback_fabric
from approxsw.runtime.result import Result
from approxsw.wire.settings import Method, Settings
from benchmarks.measure import BenchSetup, Figure, check

_JOBS = 12
_TASKS = 4
_TASK_SECONDS = 3
_SLOW_TASK = 1


def figures(setup: BenchSetup) -> Iterator[Figure]:
    texts = workload.load_texts(setup.texts, _TASKS // 2) * 2
    folder = workload.write_inputs(texts, setup.scratch / "crowd")
    seconds: dict[str, list[float]] = {"switch": [], "hosts": []}
    errors: dict[str, list[float]] = {"switch": [], "hosts": []}
    for _ in range(setup.repeats):
        with (
            loopback_fabric(Deployment()) as fabric,
            multiprocessing.get_context("fork").Pool(_JOBS) as pool,
        ):
            run = partial(_run, _splits(folder), replace(fabric, controller=None))
            results = pool.map(run, range(_JOBS), chunksize=1)
        for result in results:
            check(result.proxied_tasks == [_SLOW_TASK], "a job did not proxy just its straggler")
            seconds[str(result.report.watched_by)].append(result.report.seconds)
            error = workload.share_error(result.sums, texts, [_SLOW_TASK])
            errors[str(result.report.watched_by)].append(100 * error)
    for place, times in seconds.items():
        name = f"12 jobs at once, the {len(times) // setup.repeats} watched by the {place}"
        yield Figure(name, "s", times)
        yield Figure(f"{name}: share error", "%", errors[place])


def _splits(folder: Path) -> list[Split]:
    finder = InputFinder(folder, None, must_be_text=True)
    return plan_splits(finder.find([str(folder)]), None, finder.make_plain)


def _run(splits: Sequence[Split], fabric: Fabric, _number: int) -> Result:
    began_at, settings = time.monotonic(), Settings(Method.MEDIAN)
    mapper = Command.parse(workload.paced_command(_TASK_SECONDS, [_SLOW_TASK]))
    master, reduction = drive(JobSpec(splits, mapper, settings, _TASKS, 60), fabric, None)
    report = make_report(master, reduction, splits, settings, began_at, time.monotonic())
    return Result(report, reduction.lines)
