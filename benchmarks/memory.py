"""A gigabyte of words that are nearly all different, on default settings."""

import zlib
from collections.abc import Iterator
from pathlib import Path

from benchmarks.jobs import run_job
from benchmarks.measure import BenchSetup, Figure, check

_BLOCKS = 590
_WORDS_A_BLOCK = 100_000
_ODD_NUMBER = 0x9E3779B97F4A7C15


def figures(setup: BenchSetup) -> Iterator[Figure]:
    words = setup.scratch / "distinct.txt"
    expected = _write_words(words)
    for name, options in {
        "sums": (),
        "--reducer uniq": ("--mapper", "cat", "--reducer", "uniq"),
    }.items():
        outcome = run_job(setup.scratch, words, *options, observe=True)
        check(_digest_of_sorted(outcome.output) == expected, "keys were lost or changed")
        yield Figure(f"1 GB of distinct keys, {name}", "s", [outcome.seconds])
        yield Figure(
            f"1 GB of distinct keys, {name}: largest process", "MB", [outcome.peak_bytes / 1e6]
        )
    words.unlink()


def _write_words(path: Path) -> int:
    """Returns a digest that does not depend on their order."""
    digest = 0
    with path.open("wb") as file:
        for start in range(0, _BLOCKS * _WORDS_A_BLOCK, _WORDS_A_BLOCK):
            numbers = range(
                start * _ODD_NUMBER, (start + _WORDS_A_BLOCK) * _ODD_NUMBER, _ODD_NUMBER
            )
            words = [b"%016x" % (number % (1 << 64)) for number in numbers]
            digest += sum(map(zlib.crc32, words))
            file.write(b"\n".join(words) + b"\n")
    return digest


def _digest_of_sorted(path: Path) -> int:
    digest, last = 0, b""
    with path.open("rb") as file:
        while block := file.read(1 << 20) + file.readline():
            words = block.replace(b"\t1\n", b"\n").split(b"\n")[:-1]
            check(last < words[0] and words == sorted(words), "the output is out of order")
            digest, last = digest + sum(map(zlib.crc32, words)), words[-1]
    return digest
