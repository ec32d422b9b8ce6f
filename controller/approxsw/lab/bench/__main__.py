"""Prints each figure's median and range."""

import shlex
import sys
import tempfile
from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

import typer

from approxsw.errors import ApproxSWError
from approxsw.lab import workload
from approxsw.lab.bench import core, stragglers, word_count


class Part(StrEnum):
    WORDS = auto()
    CORE = auto()
    STRAGGLERS = auto()


def main(
    parts: Annotated[list[Part] | None, typer.Argument(help="[default: all]")] = None,
    repeats: Annotated[int, typer.Option(min=1)] = 5,
    texts: Annotated[Path, typer.Option(help="For the stragglers.")] = workload.BUILT_IN_TEXTS,
    methods: Annotated[str, typer.Option(help="For the stragglers.")] = "drop,random,similarity",
    options: Annotated[str, typer.Option(help="More options for the stragglers' runs.")] = "",
) -> None:
    with tempfile.TemporaryDirectory(prefix="approxsw-bench-") as scratch:
        benchmarks = {
            Part.WORDS: word_count.figures(repeats, Path(scratch)),
            Part.CORE: core.figures(repeats),
            Part.STRAGGLERS: stragglers.figures(
                repeats, Path(scratch), texts, methods.split(","), shlex.split(options)
            ),
        }
        for part in parts or Part:
            for figure in benchmarks[part]:
                print(figure, flush=True)


if __name__ == "__main__":
    try:
        typer.run(main)
    except ApproxSWError as error:
        sys.exit(str(error))
