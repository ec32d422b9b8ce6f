"""Jobs side by side with the peers. All run the same mapper on the same files."""

import random
import string
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, cycle, islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

from approxsw.lab import workload
from benchmarks.jobs import run_job
from benchmarks.measure import BenchSetup, Figure, check, collect, ratios
from benchmarks.peer_tasks import PeerTask, run_task
from benchmarks.peers import DASK, POOL, SPARK, TUNED_SPARK, Peer, running_peers

_PEERS = (POOL, DASK, SPARK, TUNED_SPARK)
_DEFAULT = "ApproxSW"
_OURS = {_DEFAULT: (), "ApproxSW, median": ("--method", "median")}
_SPLITTABLE = {"ApproxSW, splittable": ("--splittable",)}
_ON_DASK = {"ApproxSW on Dask": ("--engine", "dask")}
# Four more than the paper's tasks, so that a second attempt has somewhere to run.
_PACED_SLOTS = 20
_PAPER_SLOW_TASKS = (3, 12)
_CORES = 2
_CORPUS_FILES, _TINY_TASKS = 16, 4096
_VOCABULARY, _WORDS_A_LINE = 200_000, 12


class Contest(NamedTuple):
    """A workload with and without stragglers, and the contestants that run it."""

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


def paced(setup: BenchSetup) -> Iterator[Figure]:
    """Times four workloads of paced tasks, each with and without its stragglers."""
    mapper, rng = workload.paced_command, random.Random(0)
    tail = [f"{task}:{min(rng.paretovariate(2), 20):.2f}" for task in range(60)]
    plain, slow = mapper(2, by_line=True), mapper(2, _PAPER_SLOW_TASKS, by_line=True)
    smooth, stuck = mapper(2, _PAPER_SLOW_TASKS, smooth=True), mapper(2, [5], 100_000, by_line=True)
    even, heavy = mapper(1, bursts=25), mapper(1, tail, bursts=25, smooth=True)
    contests = [
        Contest("The paper's workload", 16, plain, slow, ours=_OURS | _SPLITTABLE | _ON_DASK),
        # The peers never look at output, so only the best of them runs again.
        Contest("The paper's workload, smooth", 16, plain, smooth, [TUNED_SPARK]),
        Contest("Heavy-tailed times in waves", 60, even, heavy, spark_must_speculate=False),
        # A pool and Dask would never end.
        Contest("A stuck task", 16, plain, stuck, [SPARK, TUNED_SPARK], _OURS | _SPLITTABLE),
    ]
    with running_peers(_PEERS, _PACED_SLOTS, setup.scratch) as peers:
        for contest in contests:
            yield from _run_contest(contest, peers, _PACED_SLOTS, setup)


def busy(setup: BenchSetup) -> Iterator[Figure]:
    """Times CPU-bound tasks, with and without a worker that is throttled tenfold."""
    mapper = partial(workload.paced_command, 0.5, slowdown=10, bursts=25, busy=True)
    title, slow = "CPU-bound, a throttled worker", mapper(throttle=setup.scratch / "throttled")
    contest = Contest(title, 16, mapper(), slow, spark_must_speculate=False)
    with running_peers(_PEERS, _CORES, setup.scratch) as peers:
        yield from _run_contest(contest, peers, _CORES, setup)


def _run_contest(
    contest: Contest, peers: Mapping[str, Peer], slots: int, setup: BenchSetup
) -> Iterator[Figure]:
    unrelated = map(workload.in_lines, workload.load_texts(setup.texts, contest.tasks))
    texts = list(islice(cycle(unrelated), contest.tasks))
    folder = workload.write_inputs(texts, setup.scratch / f"contest-{contest.tasks}")
    error_of = partial(workload.share_error, texts=texts, slow_tasks=range(contest.tasks))

    def run(name: str, mapper: str) -> _Trial:
        if name in peers:
            theirs = peers[name](_peer_tasks(folder, mapper))
            check(error_of(theirs.counts) == 0, "a peer's result was wrong")
            return _Trial(theirs.seconds, 0.0, theirs.backups_won)
        options = "--mapper", mapper, "--workers", slots, *contest.ours[name]
        ours = run_job(setup.scratch, folder, *options)
        error = error_of(ours.sums())
        check(not (ours.report["exact"] and error), "an exact result was wrong")
        return _Trial(ours.seconds, error, ours.report["backups_won"])

    def turn(name: str) -> tuple[float, float, float, int]:
        # After a long wait for its turn a contestant is cold, which would flatter its ratio.
        run(name, contest.plain_mapper)
        return run(name, contest.plain_mapper).seconds, *run(name, contest.slow_mapper)

    names = [*contest.ours, *(name for name in peers if name in contest.peers)]
    turns = collect((name, turn(name)) for _ in range(setup.repeats) for name in names)
    for name, samples in turns.items():
        label = f"{contest.title}: {name}"
        plain, seconds, errors, wins = zip(*samples, strict=True)
        if name in (SPARK, TUNED_SPARK) and contest.spark_must_speculate:
            check(all(wins), f"no speculative attempt won for {label}")
        slowdowns = ratios(seconds, plain)
        accuracy = f"{median(errors):.1%} error" if name.endswith("median") else "exact"
        note = f"{median(slowdowns):.2f} times, {accuracy}"
        yield Figure(f"{label}, no stragglers", "s", plain)
        yield Figure(label, "s", seconds, contest.title, note)
        yield Figure(f"{label}, against no stragglers", "times", slowdowns)
        yield Figure(f"{label}, added", "s", [a - b for a, b in zip(seconds, plain, strict=True)])
        yield Figure(f"{label}, error", "%", [100 * error for error in errors])
        yield Figure(f"{label}, second attempts that won", "tasks", wins)


def words(setup: BenchSetup) -> Iterator[Figure]:
    """Times word counts without stragglers: our whole command against peers that already run."""
    scratch, repeats = setup.scratch, setup.repeats
    with running_peers((POOL, DASK, SPARK), _CORES, scratch) as peers:
        for megabytes in (50, 100):
            size = megabytes * 10**6 // _CORPUS_FILES
            folder = _write_corpus(scratch / str(megabytes), _CORPUS_FILES, size)
            yield from _compare(f"Word count of {megabytes} MB", folder, peers, repeats)
        folder = _write_corpus(scratch / "tiny", _TINY_TASKS, 1000)
        without_spark = {name: peer for name, peer in peers.items() if name != SPARK}
        yield from _compare(f"{_TINY_TASKS:,} tasks of 1 kB", folder, without_spark, repeats)


def _compare(title: str, folder: Path, peers: Mapping[str, Peer], repeats: int) -> Iterator[Figure]:
    tasks, exact = _peer_tasks(folder), Counter[str]()
    for task in tasks:
        exact.update(run_task(task)[1])

    def seconds(name: str) -> float:
        if name in peers:
            theirs = peers[name](tasks)
            check(theirs.counts == exact, f"the counts of {name} are wrong")
            return theirs.seconds
        ours = run_job(folder.parent, folder, "--workers", _CORES, report=False)
        check(ours.sums() == dict(exact), "our counts are wrong")
        return ours.seconds

    times = collect((name, seconds(name)) for _ in range(repeats) for name in ("ApproxSW", *peers))
    yield from (Figure(f"{title}: {name}", "s", times[name], title) for name in times)
    for name in peers:
        shares = ratios(times["ApproxSW"], times[name])
        yield Figure(f"{title}, ours against {name}", "times", shares)


def _peer_tasks(folder: Path, mapper: str | None = None) -> list[PeerTask]:
    return [PeerTask(n, str(path), mapper) for n, path in enumerate(sorted(folder.iterdir()))]


def _write_corpus(folder: Path, count: int, size: int) -> Path:
    """Writes made-up words with Zipf's frequencies, some with capitals, accents or punctuation."""
    rng = random.Random(0)
    letters = string.ascii_lowercase * 8 + "AEIOé,."
    vocabulary = [
        "".join(rng.choices(letters, k=1 + len(str(rank)) + rng.randrange(4)))
        for rank in range(_VOCABULARY)
    ]
    weights = list(accumulate(1 / rank for rank in range(1, _VOCABULARY + 1)))
    folder.mkdir()
    for number in range(count):
        with (folder / f"part-{number:04}.txt").open("wb") as file:
            while file.tell() < size:
                line = rng.choices(vocabulary, cum_weights=weights, k=_WORDS_A_LINE)
                file.write(f"{' '.join(line)}\n".encode())
    return folder
