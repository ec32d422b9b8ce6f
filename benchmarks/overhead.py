"""What a job costs beside its mappers: its start, and each of its files."""

import time
from collections.abc import Iterator

import approxsw
from approxsw.lab import workload
from benchmarks.jobs import run_job
from benchmarks.measure import BenchSetup, Figure, check, collect, ratios

_TURNS = 5
_FEW_FILES, _MANY_FILES = 5000, 50_000


def start(setup: BenchSetup) -> Iterator[Figure]:
    """Times a one-line job as a command, and in a session that is already open."""
    (line := setup.scratch / "line.txt").write_text("one line\n")
    turns = range(_TURNS * setup.repeats)
    commands = [run_job(setup.scratch, line, report=False).seconds for _ in turns]
    yield Figure("A one-line job: the command", "ms", [1000 * seconds for seconds in commands])
    with approxsw.Session() as session:

        def milliseconds() -> float:
            began_at = time.perf_counter()
            check(session.run(line).sums == {"line": 1, "one": 1}, "the counts are wrong")
            return 1000 * (time.perf_counter() - began_at)

        yield Figure("A one-line job: in a session", "ms", [milliseconds() for _ in turns])


def files(setup: BenchSetup) -> Iterator[Figure]:
    """Times two tasks over many one-line files, against a tenth as many."""
    folders = {
        count: workload.write_inputs(["a line\n"] * count, setup.scratch / str(count))
        for count in (_FEW_FILES, _MANY_FILES)
    }

    def seconds(count: int) -> float:
        outcome = run_job(setup.scratch, folders[count], "--tasks", 2, report=False)
        check(outcome.sums() == {"a": count, "line": count}, "the counts are wrong")
        return outcome.seconds

    times = collect((count, seconds(count)) for _ in range(setup.repeats) for count in folders)
    yield from (Figure(f"{count:,} files in two tasks", "s", times[count]) for count in folders)
    yield Figure("Ten times the files", "times", ratios(times[_MANY_FILES], times[_FEW_FILES]))
