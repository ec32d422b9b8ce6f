"""Timing, and the form of a benchmark's results."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from approxsw.errors import JobError


class BenchSetup(NamedTuple):
    repeats: int
    scratch: Path
    texts: Path
    methods: Sequence[str] = ()
    options: Sequence[str] = ()
    """More options for our runs of the paper's workload."""


class Figure(NamedTuple):
    name: str
    unit: str
    samples: Sequence[float]
    chart: str = ""
    """The title of the chart in which it is a bar."""
    note: str = ""

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    def as_json(self) -> dict[str, object]:
        spread = {"median": self.median, "low": min(self.samples), "high": max(self.samples)}
        return {"name": self.name, "unit": self.unit, **spread, "samples": list(self.samples)}

    def __str__(self) -> str:
        low, high = min(self.samples), max(self.samples)
        return f"{self.name:<80}{self.median:>9.2f} {self.unit:<12}({low:.2f} to {high:.2f})"


def ratios(times: Sequence[float], baselines: Sequence[float]) -> list[float]:
    """Each against the baseline of its own round."""
    return [time / baseline for time, baseline in zip(times, baselines, strict=True)]


def seconds_for(work: Callable[[], object]) -> float:
    began_at = time.perf_counter()
    work()
    return time.perf_counter() - began_at


def command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "approxsw", *map(str, arguments)]


def execute(arguments: Sequence[str]) -> str:
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    check(done.returncode == 0, done.stderr)
    return done.stdout


def check(holds: bool, problem: str) -> None:
    """A time means nothing if the result is wrong."""
    if not holds:
        raise JobError(f"the benchmark failed: {problem}")
