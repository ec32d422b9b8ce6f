"""With no stragglers: our whole command against peers that are already running."""

import random
import string
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path

from benchmarks.jobs import run_job
from benchmarks.measure import Figure, check, ratios
from benchmarks.peer_tasks import PeerTask, run_task
from benchmarks.peers import DASK, POOL, SPARK, Peer, running_peers

_FILES = 16
_SLOTS = 2
_TINY_TASKS = 4096
_VOCABULARY = 200_000
_WORDS_A_LINE = 12
_OURS = "ApproxSW"


def figures(repeats: int, scratch: Path) -> Iterator[Figure]:
    (line := scratch / "line.txt").write_text("one line\n")
    seconds = [run_job(scratch, line, report=False).seconds for _ in range(repeats)]
    yield Figure("One-line job", "s", seconds)
    with running_peers((POOL, DASK, SPARK), _SLOTS, scratch) as peers:
        for megabytes in (50, 100):
            files = _write_corpus(scratch / str(megabytes), _FILES, megabytes * 10**6 // _FILES)
            yield from _compare(f"Word count of {megabytes} MB", files, peers, repeats)
        files = _write_corpus(scratch / "tiny", _TINY_TASKS, 1000)
        without_spark = {name: peer for name, peer in peers.items() if name != SPARK}
        yield from _compare(f"{_TINY_TASKS:,} tasks of 1 kB", files, without_spark, repeats)


def _compare(
    title: str, files: Sequence[Path], peers: Mapping[str, Peer], repeats: int
) -> Iterator[Figure]:
    folder, tasks = files[0].parent, [PeerTask(n, str(path)) for n, path in enumerate(files)]
    exact: Counter[str] = Counter()
    for task in tasks:
        exact.update(run_task(task)[1])
    times: dict[str, list[float]] = {name: [] for name in (_OURS, *peers)}
    for _ in range(repeats):
        ours = run_job(folder.parent, folder, "--workers", _SLOTS, report=False)
        check(ours.sums() == dict(exact), "our counts are wrong")
        times[_OURS].append(ours.seconds)
        for name, peer in peers.items():
            theirs = peer(tasks)
            check(theirs.counts == exact, f"the counts of {name} are wrong")
            times[name].append(theirs.seconds)
    yield from (Figure(f"{title}: {name}", "s", times[name], title) for name in times)
    for name in peers:
        yield Figure(f"{title}, ours against {name}", "times", ratios(times[_OURS], times[name]))


def _write_corpus(folder: Path, count: int, size: int) -> list[Path]:
    """Made-up words with Zipf's frequencies. Some have capitals, accents or punctuation."""
    rng = random.Random(0)
    letters = string.ascii_lowercase * 8 + "AEIOé,."
    vocabulary = [
        "".join(rng.choices(letters, k=1 + len(str(rank)) + rng.randrange(4)))
        for rank in range(_VOCABULARY)
    ]
    weights = list(accumulate(1 / rank for rank in range(1, _VOCABULARY + 1)))
    files = [folder / f"part-{number:04}.txt" for number in range(count)]
    folder.mkdir()
    for path in files:
        with path.open("wb") as file:
            while file.tell() < size:
                words = rng.choices(vocabulary, cum_weights=weights, k=_WORDS_A_LINE)
                file.write(f"{' '.join(words)}\n".encode())
    return files
