"""Which trials the experiment runs, and the document that holds their results."""

import json
import logging
import multiprocessing
import signal
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from approxsw.lab import workload
from approxsw.lab.paper.datasets import Dataset
from approxsw.lab.paper.scores import Mean, Measures, score, summarise
from approxsw.lab.paper.trials import Draw, Setup, draw, run_virtual
from approxsw.options.checks import MethodName, default_workers
from approxsw.runtime.result import Result

VERSION = 1
METHODS: tuple[MethodName, ...] = ("drop", "random", "similarity", "median", "mean")
SWEEPS: Mapping[str, Sequence[Any]] = {
    "theta": (0.1, 0.3, 0.5, 0.7),
    "exponent": (0, 1, 2, 4, 8, 16),
    "table_bits": (6, 8, 10, 12, 15),
    "stragglers": (1, 2, 4, 6),
    "slowdown": (2.5, 4, 20, 100),
}
_SWEPT_METHODS: tuple[MethodName, ...] = ("similarity", "median")

Runner = Callable[[Setup, Draw], Result]


@dataclass
class Cell:
    """One method on one data set, over many seeds."""

    dataset: Dataset
    setup: Setup
    seeds: int
    swept: str | None = None
    measures: dict[str, Mean] = field(default_factory=dict)


def comparison(
    datasets: Iterable[Dataset], methods: Sequence[MethodName], seeds: int
) -> list[Cell]:
    """Returns a cell for each method on each data set."""
    return [Cell(dataset, Setup(method), seeds) for dataset in datasets for method in methods]


def sweeps(dataset: Dataset, seeds: int) -> list[Cell]:
    """Returns cells that each vary one setting from its default."""
    return [
        Cell(dataset, replace(Setup(method), **{name: value}), seeds, name)
        for name, values in SWEEPS.items()
        for method in _SWEPT_METHODS
        for value in values
        if name != "exponent" or method == "similarity"
    ]


def measure(cells: Sequence[Cell], live: Runner | None) -> Iterator[Cell]:
    """Fills the cells in, and yields each as it is done. Live trials run one at a time."""
    trials = (
        (cell.setup, draw(cell.dataset, cell.setup.stragglers, seed))
        for cell in cells
        for seed in range(cell.seeds)
    )
    with _mapping(parallel=live is None) as map_:
        scores = map_(partial(_trial, live or run_virtual), trials)
        for cell in cells:
            cell.measures = summarise(next(scores) for _ in range(cell.seeds))
            yield cell


def table_one(datasets: Iterable[Dataset]) -> list[dict[str, Any]]:
    """Returns the rows of the paper's Table 1: the files and words of each data set."""
    rows = []
    for dataset in datasets:
        words = workload.count_words(dataset.texts[: workload.TASKS]).total()
        sizes = {"words": words, "words_per_task": round(words / workload.TASKS)}
        rows.append({"dataset": dataset.name, "files": dataset.description, **sizes})
    return rows


def to_json(datasets: Sequence[Dataset], cells: Sequence[Cell], clock: str) -> str:
    """Returns the experiment's results as the text of `results.json`."""
    document = {
        "version": VERSION,
        "clock": clock,
        "table_1": table_one(datasets),
        "results": [_row(cell) for cell in cells if not cell.swept],
        "sweeps": [{"swept": cell.swept, **_row(cell)} for cell in cells if cell.swept],
    }
    return json.dumps(document, indent=1) + "\n"


def _row(cell: Cell) -> dict[str, Any]:
    measures = {name: mean._asdict() for name, mean in cell.measures.items()}
    return {"dataset": cell.dataset.name, **vars(cell.setup), "paper": cell.setup.paper, **measures}


def _trial(runner: Runner, trial: tuple[Setup, Draw]) -> Measures:
    return score(runner(*trial), trial[1])


@contextmanager
def _mapping(*, parallel: bool) -> Iterator[Callable[..., Iterator[Measures]]]:
    if not parallel:
        yield map
        return
    with multiprocessing.get_context("fork").Pool(default_workers(), _prepare_process) as pool:
        yield pool.imap


def _prepare_process() -> None:
    logging.disable(logging.INFO)  # Silences the simulated controller.
    # Ctrl-C is the parent's to handle, and it then ends the pool with SIGTERM.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
