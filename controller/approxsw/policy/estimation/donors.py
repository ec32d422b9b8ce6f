"""Finished tasks' sums, as a sparse table over which weighted statistics are cheap."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
Values = Mapping[bytes, float]

# Sums of weights are only this exact, and a tie must fall the same way every time.
_HALF = 0.5 - 1e-6


@dataclass(frozen=True)
class Output:
    """What one task has sent."""

    size: int
    records: float
    """Where `values` are some of its keys, those keys' part of its records."""
    values: Values
    all_records: float | None = None
    """Where other reducers have the rest of its keys, its records for all of them."""

    @property
    def length(self) -> float:
        """How much the task wrote in all, by which its keys are compared with another's."""
        return self.records if self.all_records is None else self.all_records


class DonorTable:
    """Donors' sums per byte of their input, so that tasks of any size can stand in."""

    def __init__(self, donors: Sequence[Output], other_keys: Iterable[bytes]) -> None:
        self.donors = donors
        keys = dict.fromkeys(other_keys)
        for donor in donors:
            keys.update(dict.fromkeys(donor.values))
        self.keys = dict(zip(keys, count()))

        columns = [self._sparse(donor.values) for donor in donors]
        places = np.concatenate([places for places, _ in columns])
        values = np.concatenate([v / d.size for (_, v), d in zip(columns, donors, strict=True)])
        owners = np.repeat(np.arange(len(donors)), [len(donor.values) for donor in donors])
        order = np.lexsort((values, places))
        self._key, self._value, self._donor = places[order], values[order], owners[order]
        self._first_of_key = np.searchsorted(self._key, self._key)
        self.signed = bool((values < 0).any())
        self.shared = np.bincount(places, minlength=len(self.keys)) > 0
        """For each key, whether any donor has it."""

    def dense(self, values: Values) -> Vector:
        vector = np.zeros(len(self.keys))
        places, numbers = self._sparse(values)
        vector[places] = numbers
        return vector

    def mean(self, weights: Vector) -> Vector:
        return self._by_key(weights[self._donor] * self._value)

    def variance(self, weights: Vector) -> Vector:
        squares = self._by_key(weights[self._donor] * self._value**2)
        return np.maximum(squares - self.mean(weights) ** 2, 0)

    def median(self, weights: Vector) -> Vector:
        """Returns each key's lower weighted median. A donor that lacks a key counts as a zero."""
        weight = weights[self._donor]
        below = np.cumsum(weight) - weight
        below -= below[self._first_of_key]
        below += (self._value > 0) * (1 - self._by_key(weight))[self._key]
        middle = (below < _HALF) & (below + weight >= _HALF)
        median = np.zeros(len(self.keys))
        median[self._key[middle]] = self._value[middle]
        return median

    def _by_key(self, terms: Vector) -> Vector:
        return np.bincount(self._key, terms, len(self.keys)).astype(np.float64)

    def _sparse(self, values: Values) -> tuple[NDArray[np.intp], Vector]:
        places = np.fromiter(map(self.keys.__getitem__, values), np.intp, len(values))
        return places, np.fromiter(values.values(), np.float64, len(values))
