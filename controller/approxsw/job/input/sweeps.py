"""Orders a job's input so that whatever is done first is a fair sample of all of it.

The tasks come in sweeps. Each sweep is a random share of the input and, unless the files are too
many, takes lines from every large file. No task spans files, since a mapper may read a file's name.
"""

import random
from collections.abc import Sequence
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from approxsw.job.input.hands import deal
from approxsw.job.input.splits import Split

_FEWEST_SWEEPS, _ENOUGH_SWEEPS, _MOST_SWEEPS = 8, 64, 512
# Each piece costs a start of the mapper, and fewer pieces make the smallest sample larger.
_FEWEST_PIECES, _MOST_PIECES = 64, 2048
_PIECE_BYTES, _SMALLEST_PIECE_BYTES = 128 << 10, 128
_STARTS_A_SECOND = 4
# Neighbouring lines are alike, so cells are about a line long until there would be too many.
_SMALLEST_CELL_BYTES, _MOST_CELLS = 32, 1 << 20
_LARGE_FILE_SHARE, _COVERED_SHARE = 0.002, 0.98
_MOST_SMALL_FILES = 64
# A file that stays whole is too large to leave to chance if it is past both of these.
_HUGE_FILE_SHARE, _HUGE_FILE_MEDIANS = 0.02, 3

ALWAYS = -1
"""The sweep of the files that no sample can stand for. They are read first, and whole."""


class Sweeps(NamedTuple):
    """A job's splits in their order, each with the number of its sweep."""

    splits: Sequence[Split]
    numbers: tuple[int, ...] = ()
    """Empty if the splits are in the order of the input."""
    cover_files: bool = False
    """True if every sweep has lines from all files but those that are always read."""


def pieces_for(sizes: Sequence[int], places: int, seconds: float | None) -> int:
    """Returns how many pieces files of these sizes are cut into, for a job that has `seconds`."""
    pieces = min(max(sum(sizes) // _PIECE_BYTES, _ENOUGH_SWEEPS * len(sizes)), _MOST_PIECES)
    # A job that could just finish in time must not lose that time to starting its mapper.
    affordable = _MOST_PIECES if seconds is None else round(_STARTS_A_SECOND * places * seconds)
    return min(pieces, max(affordable, _FEWEST_PIECES))


def plan_sweeps(splits: Sequence[Split], pieces: int, seed: int) -> Sweeps:
    """Cuts splits of one plain file each into about `pieces` in all, or with 0 keeps them whole."""
    rng, sizes = random.Random(seed), [split.size for split in splits]
    cell_bytes = max(sum(sizes) // _MOST_CELLS, _SMALLEST_CELL_BYTES)
    counts, cover_files = _counts(sizes, pieces) if pieces else (_whole_counts(sizes), False)
    sweeps = max(counts) if cover_files else max(*counts, min(sum(counts), 2 * _ENOUGH_SWEEPS))
    # Files take the sweeps in turn, so that none is empty and no file is in one twice.
    order, turn = rng.sample(range(sweeps), sweeps), 0
    placed: list[tuple[int, Split]] = []
    for split, count in rng.sample(list(zip(splits, counts, strict=True)), len(splits)):
        if not count:
            placed.append((ALWAYS, split))
            continue
        cell = min(cell_bytes, max(split.size // count, 1))
        hands = [(hand,) for hand in deal(count, rng, cell)] if count > 1 else [()]
        for hand in hands:
            placed.append((order[turn % sweeps], replace(split, hands=hand)))
            turn += 1
    placed.sort(key=lambda pair: pair[0])
    return Sweeps([split for _, split in placed], tuple(n for n, _ in placed), cover_files)


def _whole_counts(sizes: Sequence[int]) -> list[int]:
    """Returns 1 for each file that is left to chance, and 0 for one that is always read."""
    most = max(_HUGE_FILE_SHARE * sum(sizes), _HUGE_FILE_MEDIANS * median(sizes))
    return [int(size <= most) for size in sizes]


def _counts(sizes: Sequence[int], pieces: int) -> tuple[list[int], bool]:
    """Returns each file's number of pieces, or 0, and whether every sweep has all the others."""
    total = sum(sizes)
    pieces = max(min(pieces, total // _SMALLEST_PIECE_BYTES), 1)
    counts = [min(max(round(pieces * size / total), 1), _MOST_SWEEPS) for size in sizes]
    large = {n for n, size in enumerate(sizes) if size >= _LARGE_FILE_SHARE * total}
    each = min(pieces // max(len(large), 1), _MOST_SWEEPS)
    covered = sum(sizes[n] for n in large) >= _COVERED_SHARE * total
    if each < _FEWEST_SWEEPS or not covered or len(sizes) - len(large) > _MOST_SMALL_FILES:
        return counts, False
    return [each * (n in large) for n in range(len(sizes))], True
