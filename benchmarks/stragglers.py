"""The paper's workload: 16 paced tasks of 2 s, with and without two that are 20 times slower."""

import json
import random
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from approxsw.lab import workload
from benchmarks.measure import Figure, check, command, execute, seconds_for

_TASK_SECONDS = 2.0
_PAIRS = workload.TASKS // 2


class _Trial(NamedTuple):
    command_seconds: float
    task_seconds: float
    """From the first task's start to the last one's end, so without a network's set-up."""
    share_error: float


def figures(
    repeats: int, scratch: Path, folder: Path, methods: Sequence[str], options: Sequence[str]
) -> Iterator[Figure]:
    texts = workload.in_pairs(workload.load_texts(folder, _PAIRS))
    workload.write_inputs(texts, scratch / "pairs")
    rng = random.Random(0)
    plain: list[_Trial] = []
    results: dict[str, list[_Trial]] = {method: [] for method in methods}
    for seed in range(repeats):
        # Two different pairs, so that both twins finish.
        slow = sorted(pair + _PAIRS * rng.randrange(2) for pair in rng.sample(range(_PAIRS), 2))
        seeded = [*options, "--seed", str(seed)]
        plain.append(_trial(scratch, texts, [], seeded))
        for method, trials in results.items():
            trials.append(_trial(scratch, texts, slow, [*seeded, "--method", method]))

    yield Figure("16 paced tasks, no stragglers: command", "s", [t.command_seconds for t in plain])
    yield Figure("  first start to last end", "s", [t.task_seconds for t in plain])
    for method, trials in results.items():
        pairs = list(zip(trials, plain, strict=True))
        errors = [100 * trial.share_error for trial in trials]
        commands = [trial.command_seconds / base.command_seconds for trial, base in pairs]
        spans = [trial.task_seconds / base.task_seconds for trial, base in pairs]
        yield Figure(f"Two stragglers, {method}: command", "times", commands)
        yield Figure("  first start to last end", "times", spans)
        yield Figure(f"  share error, with a mean of {mean(errors):.1f}%", "%", errors)


def _trial(scratch: Path, texts: Sequence[str], slow: list[int], options: Sequence[str]) -> _Trial:
    output, report_file = scratch / "out.txt", scratch / "report.json"
    job = command("run", scratch / "pairs", "-o", output, "--report", report_file)
    job += ["--mapper", workload.paced_command(_TASK_SECONDS, slow)]
    seconds = seconds_for(lambda: execute([*job, "--workers", str(workload.TASKS), *options]))

    report = json.loads(report_file.read_text("utf-8"))
    lines = (line.split("\t") for line in output.read_text("utf-8").splitlines())
    error = workload.share_error({key: Decimal(value) for key, value in lines}, texts, slow or [0])
    if report["method"] == "backup" or not slow:
        check(report["exact"] and error == 0, "a job that had to be exact was not")
    else:
        check(report["proxied_tasks"] == slow, f"{report['proxied_tasks']} proxied, {slow} slow")
    tasks = report["task_details"]
    return _Trial(seconds, max(t["ended"] for t in tasks) - min(t["started"] for t in tasks), error)
