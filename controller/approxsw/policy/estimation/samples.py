"""Estimates totals from a random sample of units: a task's parts, or a job's sweeps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from approxsw.policy.estimation.calibration import student_t
from approxsw.policy.estimation.donors import Vector

# If a sample holds no record of some kind, there may well have been this many for its size.
_UNSEEN_RECORDS = 3
# A long tail's largest value is usually outside the sample, and several times the largest in it.
_UNSEEN_TAILS = 4
# Units without a long tail still reach this much further one way than the other, by chance.
_CHANCE_SKEW = 1.25
# A sample is likeliest to look precise when it has missed its tail, so even units get this room.
_UNSEEN_REACHES = 3
# Whole sums that vary less than this, against Poisson's law, are counts and have no long tail.
_COUNTS_DISPERSION = 3


@dataclass(frozen=True)
class Extrapolation:
    """For each key, an estimated total and the margins of its 95% interval."""

    totals: Vector
    below: Vector
    above: Vector


class UnitSums:
    """Sums from units in random order, whose first few are the sample. It holds no unit's own."""

    def __init__(self, keys: int, sizes: Sequence[float], sampled: int, tail: float = 0.0) -> None:
        """`sizes` are those of all units, arrived or not. `tail` is that of the units' totals."""
        self._tail = tail
        self._sizes, self._sampled = np.array(sizes, float), sampled
        self.arrived, self._sums, self._squares, self._products = np.zeros((4, keys))
        self._highest, self._lowest = np.full(keys, -np.inf), np.full(keys, np.inf)
        self._units = np.zeros(keys)
        self._whole_numbers = True

    def add(self, unit: int, places: NDArray[np.intp], values: Vector) -> None:
        """Takes one unit's sums. It has 0 for every key that is not among `places`."""
        self.arrived[places] += values
        if unit < self._sampled:
            size = self._sizes[unit]
            self._sums[places] += values
            self._squares[places] += values**2
            self._products[places] += values * size
            self._highest[places] = np.maximum(self._highest[places], values / size)
            self._lowest[places] = np.minimum(self._lowest[places], values / size)
            self._units[places] += 1
            self._whole_numbers &= bool((values == np.rint(values)).all())

    def tail(self) -> float:
        """Returns how lopsided the units are, in a form that carries over to smaller keys."""
        mean, up, down = self._reach()
        return float(
            _skew(up, down).sum() / np.sqrt(np.abs(mean).sum() + up.sum() + down.sum() or 1)
        )

    def whole(self, record: float, *, signed: bool) -> Extrapolation:
        """Applies the ratio estimator. `record` is the magnitude of a typical record's value."""
        n, sizes = self._sampled, self._sizes[: self._sampled]
        seen, whole = float(sizes.sum()), float(self._sizes.sum())
        rates, growth, degrees = self._sums / seen, (whole - seen) / seen, max(n - 1, 1)
        residuals = self._squares - 2 * rates * self._products + rates**2 * float(sizes @ sizes)
        spread = math.sqrt(growth * (1 + growth))
        margin = student_t(degrees) * spread * np.sqrt(np.maximum(residuals, 0) * n / degrees)

        # The t interval takes it that the sample has shown how large a unit can be. So each end
        # allows for one more unit like the most unusual one, or for a few records if all agree.
        mean, up, down = self._reach()
        largest = np.abs(mean) + np.maximum(up, down)
        least = _UNSEEN_RECORDS * np.where(largest > 0, np.minimum(largest, record), record)
        below, above = (np.hypot(margin, growth * np.maximum(gap, least)) for gap in (down, up))
        # A small key has too few values to show a long tail, so it borrows that of the totals.
        tail = _UNSEEN_TAILS * np.maximum(_skew(up, down), self._tail * np.sqrt(largest))
        counts = self._whole_numbers & (residuals <= _COUNTS_DISPERSION * degrees * np.abs(mean))
        tail = spread * np.maximum(tail, _UNSEEN_REACHES * np.maximum(up, down) * ~counts)
        return Extrapolation(rates * whole, below + tail * signed, above + tail)

    def missing(self, open_size: float, record: float, *, signed: bool) -> Extrapolation:
        """Estimates what has not arrived, which is `open_size` of the units' sizes."""
        whole, size = self.whole(record, signed=signed), float(self._sizes.sum())
        rest, in_proportion = whole.totals - self.arrived, whole.totals * open_size / size
        # Quick units finish first, so the open ones are not typical, and `rest` is the fair
        # estimate. But its error is the whole's, which swamps it if little is open.
        outside_sample = float(self._sizes[self._sampled :].sum())
        missing = rest if 2 * open_size >= outside_sample else in_proportion
        missing = missing if signed else np.maximum(missing, 0)
        low = np.minimum(rest - whole.below, np.minimum(missing, in_proportion))
        high = np.maximum(rest + whole.above, np.maximum(missing, in_proportion))
        return Extrapolation(missing, missing - low, high - missing)

    def _reach(self) -> tuple[Vector, Vector, Vector]:
        """Returns the mean unit of the sample, and how far the others reach above and below it."""
        n, lacking = self._sampled, self._units < self._sampled
        size, mean = float(self._sizes[:n].mean()), self._sums / n
        highest = np.where(lacking, np.maximum(self._highest, 0), self._highest)
        lowest = np.where(lacking, np.minimum(self._lowest, 0), self._lowest)
        return mean, np.maximum(highest * size - mean, 0), np.maximum(mean - lowest * size, 0)


def _skew(up: Vector, down: Vector) -> Vector:
    return np.maximum(np.maximum(up, down) - _CHANCE_SKEW * np.minimum(up, down), 0)
