"""Our whole command against a process pool in a running interpreter, with no stragglers."""

import multiprocessing
import random
import string
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from approxsw.job.sums import sorted_lines
from approxsw.lab.bench.measure import Figure, check, command, execute, seconds_for
from approxsw.lab.paced_mapper import words_of

_FILES = 16
_TOTAL_BYTES = 100_000_000
_VOCABULARY = 200_000
_WORDS_A_LINE = 12
# A process inherits its parent's peak, so a small one starts the command and reports for it.
_PEAK_KILOBYTES = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def figures(repeats: int, scratch: Path) -> Iterator[Figure]:
    output = scratch / "counts.txt"
    line = scratch / "line.txt"
    line.write_text("one line\n")
    one_line = command("run", line, "-o", output)
    yield Figure(
        "One-line job", "s", [seconds_for(lambda: execute(one_line)) for _ in range(repeats)]
    )

    files = _write_corpus(scratch)
    job = command("run", *files, "-o", output)
    ours, pool = [], []
    for _ in range(repeats):
        ours.append(seconds_for(lambda: execute(job)))
        pool.append(seconds_for(lambda: _count_in_pool(files, scratch / "expected.txt")))
        check(output.read_bytes() == (scratch / "expected.txt").read_bytes(), "the counts differ")
    yield Figure("100 MB word count, approxsw run", "s", ours)
    yield Figure("100 MB word count, Pool of Counters", "s", pool)
    yield Figure(
        "  ours against the pool", "times", [a / b for a, b in zip(ours, pool, strict=True)]
    )
    peak = int(execute([sys.executable, "-S", "-c", _PEAK_KILOBYTES, *job]))
    yield Figure("  peak memory of our largest process", "MB", [peak * 1024 / 1e6])


def _write_corpus(folder: Path) -> list[Path]:
    """Made-up words with Zipf's frequencies. Some have capitals, accents or punctuation."""
    rng = random.Random(0)
    letters = string.ascii_lowercase * 8 + "AEIOé,."
    vocabulary = [
        "".join(rng.choices(letters, k=1 + len(str(rank)) + rng.randrange(4)))
        for rank in range(_VOCABULARY)
    ]
    weights = list(accumulate(1 / rank for rank in range(1, _VOCABULARY + 1)))
    files = [folder / f"part-{number:02}.txt" for number in range(_FILES)]
    for path in files:
        with path.open("wb") as file:
            while file.tell() < _TOTAL_BYTES / _FILES:
                words = rng.choices(vocabulary, cum_weights=weights, k=_WORDS_A_LINE)
                file.write(f"{' '.join(words)}\n".encode())
    return files


def _count_file(path: Path) -> Counter[str]:
    return Counter(words_of(path.read_text("utf-8")))


def _count_in_pool(files: list[Path], output: Path) -> None:
    total: Counter[str] = Counter()
    with multiprocessing.get_context("fork").Pool() as pool:
        for counts in pool.imap_unordered(_count_file, files):
            total.update(counts)
    output.write_bytes(sorted_lines({word.encode(): count for word, count in total.items()}))
