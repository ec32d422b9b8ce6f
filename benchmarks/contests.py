"""Jobs with stragglers, side by side with the peers. All run the same mapper on the same files."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle, islice
from statistics import median
from typing import NamedTuple

from approxsw.lab import workload
from benchmarks.jobs import run_job
from benchmarks.measure import BenchSetup, Figure, check, ratios
from benchmarks.peer_tasks import PeerTask
from benchmarks.peers import DASK, POOL, SPARK, TUNED_SPARK, Peer, running_peers

_PEERS = (POOL, DASK, SPARK, TUNED_SPARK)
_OURS = {
    "ApproxSW, median": ("--method", "median"),
    "ApproxSW, backup": ("--method", "backup"),
}
_ON_DASK = {"ApproxSW on Dask, median": ("--method", "median", "--engine", "dask")}
# Four more than the paper's tasks, so that a second attempt has somewhere to run.
_PACED_SLOTS = 20
_PAPER_SLOW_TASKS = (3, 12)


class Contest(NamedTuple):
    title: str
    tasks: int
    plain_mapper: str
    slow_mapper: str
    peers: Sequence[str] = _PEERS
    ours: Mapping[str, Sequence[str]] = _OURS
    spark_must_speculate: bool = True


class _Trial(NamedTuple):
    seconds: float
    error: float
    """The distance from the exact counts, as a share of the whole job's words."""
    backups_won: int


def paced_figures(setup: BenchSetup) -> Iterator[Figure]:
    paced, rng = workload.paced_command, random.Random(0)
    tail = [f"{task}:{min(rng.paretovariate(2), 20):.2f}" for task in range(60)]
    contests = [
        Contest(
            "The paper's workload", 16, paced(2), paced(2, _PAPER_SLOW_TASKS), ours=_OURS | _ON_DASK
        ),
        # The peers never look at output, so only the best of them runs again.
        Contest(
            "The paper's workload, smooth",
            16,
            paced(2),
            paced(2, _PAPER_SLOW_TASKS, smooth=True),
            [TUNED_SPARK],
        ),
        Contest(
            "Heavy-tailed times in waves",
            60,
            paced(1, bursts=25),
            paced(1, tail, bursts=25, smooth=True),
            spark_must_speculate=False,
        ),
        # A pool and Dask would never end.
        Contest("A stuck task", 16, paced(2), paced(2, [5], 100_000), [SPARK, TUNED_SPARK]),
    ]
    yield from _hold(contests, _PACED_SLOTS, setup)


def busy_figures(setup: BenchSetup) -> Iterator[Figure]:
    busy = partial(workload.paced_command, 0.5, slowdown=10, bursts=25, busy=True)
    throttled = busy(throttle=setup.scratch / "throttled")
    title = "CPU-bound, a throttled worker"
    yield from _hold([Contest(title, 16, busy(), throttled, spark_must_speculate=False)], 2, setup)


def _hold(contests: Sequence[Contest], slots: int, setup: BenchSetup) -> Iterator[Figure]:
    with running_peers(_PEERS, slots, setup.scratch) as peers:
        for contest in contests:
            entered = {name: peer for name, peer in peers.items() if name in contest.peers}
            yield from _figures(
                contest, _contestants(contest, entered, slots, setup), setup.repeats
            )


def _contestants(
    contest: Contest, peers: Mapping[str, Peer], slots: int, setup: BenchSetup
) -> dict[str, Callable[[str], _Trial]]:
    texts = list(islice(cycle(workload.load_texts(setup.texts, 8)), contest.tasks))
    folder = workload.write_inputs(texts, setup.scratch / f"contest-{contest.tasks}")
    error_of = partial(workload.share_error, texts=texts, slow_tasks=range(contest.tasks))

    def ours(options: Sequence[str], mapper: str) -> _Trial:
        outcome = run_job(setup.scratch, folder, "--mapper", mapper, "--workers", slots, *options)
        error = error_of(outcome.sums())
        check(not (outcome.report["exact"] and error), "an exact result was wrong")
        return _Trial(outcome.seconds, error, outcome.report["backups_won"])

    def theirs(peer: Peer, mapper: str) -> _Trial:
        outcome = peer(
            [PeerTask(n, str(path), mapper) for n, path in enumerate(sorted(folder.iterdir()))]
        )
        check(error_of(outcome.counts) == 0, "a peer's result was wrong")
        return _Trial(outcome.seconds, 0.0, outcome.backups_won)

    return {name: partial(ours, options) for name, options in contest.ours.items()} | {
        name: partial(theirs, peer) for name, peer in peers.items()
    }


def _figures(
    contest: Contest, contestants: Mapping[str, Callable[[str], _Trial]], repeats: int
) -> Iterator[Figure]:
    plain: defaultdict[str, list[float]] = defaultdict(list)
    late: defaultdict[str, list[_Trial]] = defaultdict(list)
    for _ in range(repeats):
        for name, run in contestants.items():
            # After a long wait for its turn a contestant is cold, which would flatter its ratio.
            run(contest.plain_mapper)
            plain[name].append(run(contest.plain_mapper).seconds)
            late[name].append(run(contest.slow_mapper))
    for name, trials in late.items():
        label, (seconds, errors, wins) = f"{contest.title}: {name}", zip(*trials, strict=True)
        if name in (SPARK, TUNED_SPARK) and contest.spark_must_speculate:
            check(all(wins), f"no speculative attempt won for {label}")
        slowdowns = ratios(seconds, plain[name])
        accuracy = f"{median(errors):.1%} error" if name.endswith("median") else "exact"
        yield Figure(f"{label}, no stragglers", "s", plain[name])
        yield Figure(
            label, "s", seconds, contest.title, f"{median(slowdowns):.2f} times, {accuracy}"
        )
        yield Figure(f"{label}, against no stragglers", "times", slowdowns)
        yield Figure(
            f"{label}, added", "s", [a - b for a, b in zip(seconds, plain[name], strict=True)]
        )
        yield Figure(f"{label}, error", "%", [100 * error for error in errors])
        yield Figure(f"{label}, second attempts that won", "tasks", wins)
