"""Twelve jobs at once on one switch, which has banks for eight. Each has a straggler."""

import multiprocessing
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from approxsw.job.input.splits import plan_splits
from approxsw.lab import workload
from approxsw.options.placement import SwitchOptions
from approxsw.options.run import RunOptions
from approxsw.reports.model import make_report
from approxsw.runtime.engines.local import local_engine
from approxsw.runtime.execution.event_loop import drive
from approxsw.runtime.job_spec import JobSpec
from approxsw.runtime.networks.fabric import Fabric
from approxsw.runtime.networks.loopback import loopback_fabric
from approxsw.runtime.result import Result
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
            loopback_fabric(SwitchOptions()) as fabric,
            multiprocessing.get_context("fork").Pool(_JOBS) as pool,
        ):
            run = partial(_run, folder, replace(fabric, controller=None))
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


def _run(folder: Path, fabric: Fabric, _number: int) -> Result:
    mapper = workload.paced_command(_TASK_SECONDS, [_SLOW_TASK])
    job = JobSpec.of(RunOptions(folder, mapper=mapper, method="median", workers=_TASKS), folder)
    splits = plan_splits(job.finder.find([str(folder)]), None, job.finder.make_plain)
    with local_engine(job) as make_pool:
        master, reduction = drive(replace(job, splits=splits), fabric, make_pool)
    report = make_report(master, reduction, splits, job.settings, job.began_at, time.monotonic())
    return Result(report, reduction.lines)
