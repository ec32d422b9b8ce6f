"""The paper's experiment in real time: waiting, against its three methods and two of ours."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from approxsw.lab import workload
from approxsw.options.checks import MethodName
from approxsw.reports.model import Report
from approxsw.runtime.api import run

_TASK_SECONDS = 1.0
_SLOW_TASKS = (2, 13)
_METHODS: tuple[MethodName, ...] = ("drop", "random", "similarity", "median", "backup", "wait")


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
