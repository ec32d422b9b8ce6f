"""Prints each figure's median and range, and writes them all as JSON and as charts."""

import json
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterable
from enum import StrEnum, auto
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from approxsw.errors import ApproxSWError
from approxsw.lab import workload
from benchmarks import (
    contests,
    core,
    crowd,
    forwarding,
    long_tasks,
    master_load,
    memory,
    overload,
    planners,
    spelling,
    splits,
    stragglers,
    waves,
    word_count,
)
from benchmarks.measure import BenchSetup, Figure

_FORMAT_VERSION = 1


class Benchmark(StrEnum):
    PACED = auto()
    BUSY = auto()
    WORDS = auto()
    CORE = auto()
    FORWARDING = auto()
    MASTER = auto()
    STRAGGLERS = auto()
    WAVES = auto()
    CROWD = auto()
    SCALING = auto()
    SPLITS = auto()
    MEMORY = auto()
    LONG = auto()
    SPELLING = auto()
    PLANNERS = auto()
    OVERLOAD = auto()


_BENCHMARKS: dict[Benchmark, Callable[[BenchSetup], Iterable[Figure]]] = {
    Benchmark.PACED: contests.paced_figures,
    Benchmark.BUSY: contests.busy_figures,
    Benchmark.WORDS: lambda setup: word_count.figures(setup.repeats, setup.scratch),
    Benchmark.CORE: lambda setup: core.figures(setup.repeats),
    Benchmark.FORWARDING: forwarding.figures,
    Benchmark.MASTER: master_load.figures,
    Benchmark.STRAGGLERS: lambda setup: stragglers.figures(*setup),
    Benchmark.WAVES: waves.figures,
    Benchmark.CROWD: crowd.figures,
    Benchmark.SCALING: splits.scaling_figures,
    Benchmark.SPLITS: splits.figures,
    Benchmark.MEMORY: memory.figures,
    Benchmark.LONG: long_tasks.figures,
    Benchmark.SPELLING: spelling.figures,
    Benchmark.PLANNERS: planners.figures,
    Benchmark.OVERLOAD: overload.figures,
}


def main(
    parts: Annotated[list[Benchmark] | None, typer.Argument(help="[default: all]")] = None,
    repeats: Annotated[int, typer.Option(min=1)] = 3,
    texts: Annotated[Path, typer.Option(help="For paced tasks.")] = workload.BUILT_IN_TEXTS,
    methods: Annotated[str, typer.Option(help="For the stragglers.")] = "drop,random,similarity",
    options: Annotated[str, typer.Option(help="More options for the stragglers' runs.")] = "",
    output: Annotated[Path, typer.Option(help="For the JSON and the charts.")] = Path(
        "build/bench"
    ),
) -> None:
    output.mkdir(parents=True, exist_ok=True)
    figures: list[Figure] = []
    for part in parts or Benchmark:
        with tempfile.TemporaryDirectory(prefix="approxsw-bench-") as scratch:
            setup = BenchSetup(
                repeats, Path(scratch), texts, methods.split(","), shlex.split(options)
            )
            for figure in _BENCHMARKS[part](setup):
                print(figure, flush=True)
                figures.append(figure)
        results = {"version": _FORMAT_VERSION, "figures": [figure.as_json() for figure in figures]}
        (output / "results.json").write_text(json.dumps(results, indent=1) + "\n", "utf-8")
    if find_spec("matplotlib") is None:
        sys.exit("the charts need Matplotlib: pip install matplotlib")
    from benchmarks import charts

    charts.draw(figures, output)


if __name__ == "__main__":
    try:
        typer.run(main)
    except ApproxSWError as error:
        sys.exit(str(error))
