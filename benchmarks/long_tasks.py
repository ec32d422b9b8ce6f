"""Paced tasks of equal size, of which a few are long because of what they hold."""

import random
from collections.abc import Iterator
from pathlib import Path

from approxsw.lab import paced_mapper, priced_mapper, workload
from benchmarks.jobs import JobRun, run_job
from benchmarks.measure import BenchSetup, Figure, check, command, execute, ratios

_TASKS, _WORKERS, _LONG_TASKS, _TIMES_LONGER = 96, 32, 4, 16
_LINES, _WORDS_A_LINE, _TASK_SECONDS = 32, 10, 1.0
_EARLIER_RUNS = 3
_TITLE = "Four long tasks in 96"


def figures(setup: BenchSetup) -> Iterator[Figure]:
    rng, model = random.Random(0), setup.scratch / "model.json"
    words = paced_mapper.words_of(" ".join(workload.load_texts(setup.texts, 8)))
    words = [word[:5].ljust(5, "x") for word in words if word.isascii() and word.isalpha()]

    def line() -> str:
        return " ".join(rng.choices(words, k=_WORDS_A_LINE)) + "\n"

    def texts(long_tasks: int) -> list[str]:
        long = rng.sample(range(_TASKS), long_tasks)
        plain = ["".join(line() for _ in range(_LINES)) for _ in range(_TASKS)]
        return [text.upper() if task in long else text for task, text in enumerate(plain)]

    reports = [setup.scratch / f"earlier-{run}.json" for run in range(_EARLIER_RUNS)]
    for report in reports:
        _run(setup.scratch, texts(_LONG_TASKS), "--method", "wait")
        (setup.scratch / "report.json").rename(report)
    execute(command("predict", "train", *reports, "-o", model))

    backup = "--method", "backup"
    ways: dict[str, tuple[object, ...]] = {
        "wait": ("--method", "wait"),
        "backup": backup,
        "ApproxSW with a predictor": (*backup, "--predictor", model),
    }
    times: dict[str, list[float]] = {name: [] for name in ways}
    calm: dict[bool, list[float]] = {False: [], True: []}
    for _ in range(setup.repeats):
        job = texts(_LONG_TASKS)
        for name, options in ways.items():
            times[name].append(_run(setup.scratch, job, *options).seconds)
        # A few percent are hard to tell from noise, so these take more turns.
        for predicts in (False, True, True, False) * 3:
            options = (*backup, *["--predictor", model] * predicts)
            calm[predicts].append(_run(setup.scratch, texts(0), *options).seconds)
    yield from (Figure(f"{_TITLE}: {name}", "s", times[name], _TITLE) for name in times)
    wait, _, predicted = times.values()
    yield Figure(f"{_TITLE}: a predictor against wait", "times", ratios(predicted, wait))
    yield Figure(
        "No long tasks: a predictor against none", "times", ratios(calm[True], calm[False])
    )


def _run(scratch: Path, texts: list[str], *options: object) -> JobRun:
    mapper = priced_mapper.command(_TASK_SECONDS / _LINES, _TIMES_LONGER)
    folder = workload.write_inputs(texts, scratch / "in")
    outcome = run_job(scratch, folder, "--mapper", mapper, "--workers", _WORKERS, *options)
    exact = outcome.report["exact"] and outcome.sums() == workload.count_words(texts)
    check(exact, "a job that had to be exact was not")
    return outcome
