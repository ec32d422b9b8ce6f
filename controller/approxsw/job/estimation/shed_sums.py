"""Scales sums back after shedding: a line kept at a chance p counts 1/p times."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from approxsw.job.estimation.rounding import DecimalGrid, check_size
from approxsw.job.output.types import Answer, Bounds, Subtotal
from approxsw.job.records.keys import BY_TAB
from approxsw.job.records.sums import Number
from approxsw.job.shuffle.log import LogStore
from approxsw.job.shuffle.sorter import LineSorter
from approxsw.job.transport.shed_sample import CERTAIN, ShedSample
from approxsw.policy.estimation.donors import Vector

_Z = 1.96
_ENOUGH_PACKETS = 10


def scaled_back(answers: Iterable[Answer], sample: ShedSample, store: LogStore) -> Iterator[Answer]:
    """Adds what was shed to `answers`, which hold the sums of all that arrived, in key order."""
    sorter = LineSorter(store, BY_TAB)
    sorter.add(sample.lines)
    kept, carried = _Kept(sorter.finish()), 0.0
    shed_total: ShedSample | None = sample
    for answer in filter(lambda answer: answer.sums, answers):
        check_size(answer.sums)
        sums, grid = dict(sorted(answer.sums.items())), DecimalGrid(answer.sums)
        missing, variance, magnitude = kept.take(list(sums))
        # Rounding each key alone would err the same way for all that were seen once.
        whole, fractions = np.divmod(missing * grid.scale, 1)
        running = np.cumsum(fractions) + carried
        steps = whole + np.diff(np.rint(running), prepend=0)
        carried = running[-1] - round(running[-1])

        bounds = answer.bounds
        if bounds is not None:
            margins = _margins(variance, np.maximum(variance / magnitude, kept.typical_step))
            bounds = _widened(bounds, sums, steps, margins, grid, signed=kept.signed)
        assert answer.total
        total = answer.total + Subtotal(0, 0, 0, unattributed=grid.number(-float(steps.sum())))
        if shed_total:
            total, shed_total = total + _shed_subtotal(shed_total, grid, signed=kept.signed), None
        scaled = dict(zip(sums, grid.add(sums, steps), strict=True))
        yield replace(answer, sums=scaled, bounds=bounds, total=total)
    if shed_total:
        yield Answer({}, total=_shed_subtotal(shed_total, DecimalGrid({}), signed=False))


class _Kept:
    """Reads the sorted lines of a sample, a range of keys at a time."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self.signed = False
        self._blocks = iter(blocks)
        self._keys: list[bytes] = []
        self._rows = np.empty((3, 0))
        self._stands_for = self._lines = 0.0

    @property
    def typical_step(self) -> float:
        """What a line adds to its key's estimate, on average over all that were drawn."""
        return self._stands_for / (self._lines or 1)

    def take(self, keys: Sequence[bytes]) -> tuple[Vector, Vector, Vector]:
        """Returns each key's missing sum, the variance of that, and the magnitude drawn."""
        places, totals = {key: place for place, key in enumerate(keys)}, np.zeros((3, len(keys)))
        while self._keys or self._read():
            if not (count := bisect_right(self._keys, keys[-1])):
                break
            taken = [places[key] for key in self._keys[:count]]
            for total, row in zip(totals, self._rows, strict=True):
                total += np.bincount(taken, row[:count], len(keys))
            self._keys, self._rows = self._keys[count:], self._rows[:, count:]
        return totals[0], totals[1], np.where(totals[2] > 0, totals[2], 1)

    def _read(self) -> bool:
        fields = next(self._blocks, b"").replace(b"\n", b"\t").split(b"\t")
        self._keys = fields[:-1:3]
        y, p = np.array(fields[1::3], float), np.array(fields[2::3], float) / CERTAIN
        missing = y * (1 - p) / p
        self._rows = np.array([missing, missing * y / p, abs(y) / p])
        self.signed |= bool((y < 0).any())
        self._stands_for += float((abs(missing) / p).sum())
        self._lines += float((1 / p).sum())
        return bool(self._keys)


def _margins(variance: Vector, step: Vector) -> tuple[Vector, Vector]:
    """Returns an interval's margins towards zero and away from it.

    The first is Wald's, which lets a key that was seen a few times be no more than was seen.
    The second is Wilson's, since a larger sum varies more.
    """
    shift = _Z**2 * step / 2
    return _Z * np.sqrt(variance), shift + np.sqrt(_Z**2 * variance + shift**2)


def _widened(
    bounds: Bounds,
    sums: Mapping[bytes, Number],
    steps: Vector,
    margins: tuple[Vector, Vector],
    grid: DecimalGrid,
    *,
    signed: bool,
) -> Bounds:
    near, far = (np.ceil(margin * grid.scale) for margin in margins)
    low = steps - far if signed else np.maximum(steps - near, 0)
    lows, highs = ({key: bounds[key][end] for key in sums} for end in (0, 1))
    pairs = zip(grid.add(lows, low), grid.add(highs, steps + far), strict=True)
    return dict(zip(sums, pairs, strict=True))


def _shed_subtotal(sample: ShedSample, grid: DecimalGrid, *, signed: bool) -> Subtotal:
    total, error = sample.shed_total()
    # Near Student's t for these few degrees of freedom.
    margin = error * (_Z + 3 / max(sample.moments.packets - 1, 1))
    low = total - margin if signed else max(total - margin, 0)
    value, low_end, high_end = (grid.number(n * grid.scale) for n in (total, low, total + margin))
    return Subtotal(
        value, low_end, high_end, value, sampled=sample.moments.packets >= _ENOUGH_PACKETS
    )
