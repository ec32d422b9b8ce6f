"""Two experiments in real time: the paper's slow machines, and a task with slow data."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from approxsw.lab import priced_mapper, workload
from approxsw.lab.paced_mapper import words_of
from approxsw.options.checks import MethodName
from approxsw.reports.model import Report
from approxsw.runtime.api import run

_TASK_SECONDS = 1.0
_SLOW_TASKS = (2, 13)
_METHODS: tuple[MethodName, ...] = ("drop", "random", "similarity", "median", "auto", "wait")
_LINES, _SLOW_DATA_TASK, _SLOW_DATA_TIMES = 100, 5, 5


class Trial(NamedTuple):
    """One job of the demo, with its report and its share error."""

    name: str
    report: Report
    share_error: float


def trials(folder: Path | None) -> Iterator[Trial]:
    """Returns the demo's trials. It reads the texts now, and runs each job when it is asked for."""
    texts = workload.load_texts(folder or workload.BUILT_IN_TEXTS, workload.TASKS // 2)
    return _run_all(workload.in_pairs(texts))


def _run_all(texts: Sequence[str]) -> Iterator[Trial]:
    with tempfile.TemporaryDirectory(prefix="approxsw-demo-") as scratch:
        inputs = workload.write_inputs(texts, Path(scratch))

        def trial(name: str, method: MethodName, slow_tasks: Sequence[int]) -> Trial:
            mapper = workload.paced_command(_TASK_SECONDS, slow_tasks)
            result = run(inputs, mapper=mapper, method=method, workers=workload.TASKS)
            return Trial(name, result.report, workload.share_error(result.sums, texts, _SLOW_TASKS))

        yield trial("no stragglers", "auto", ())
        for method in _METHODS:
            yield trial(method, method, _SLOW_TASKS)


def slow_data_trials(folder: Path | None) -> Iterator[Trial]:
    """Yields two jobs in which one task is slow wherever it runs: backed up, and dealt out."""
    texts = workload.in_pairs(
        workload.load_texts(folder or workload.BUILT_IN_TEXTS, workload.TASKS // 2)
    )
    # The mapper takes longer over a line that begins with a capital.
    texts = [
        priced_mapper.as_lines(words_of(text), _LINES, "X" if task == _SLOW_DATA_TASK else "x")
        for task, text in enumerate(texts)
    ]
    mapper = priced_mapper.command(_TASK_SECONDS / _LINES, _SLOW_DATA_TIMES)
    with tempfile.TemporaryDirectory(prefix="approxsw-demo-") as scratch:
        inputs = workload.write_inputs(texts, Path(scratch))
        for name, splittable in (("--splittable", True), ("whole backup", False)):
            result = run(inputs, mapper=mapper, splittable=splittable, workers=workload.TASKS)
            yield Trial(
                name, result.report, workload.share_error(result.sums, texts, [_SLOW_DATA_TASK])
            )
