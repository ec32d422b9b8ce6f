"""Adds up a job's panels: what all its proxied tasks would have sent, and how sure that is."""

import math
from collections.abc import Callable, Iterable
from itertools import count

import numpy as np
from numpy.typing import NDArray

from approxsw.policy.estimation.calibration import UNCALIBRATED, calibrate
from approxsw.policy.estimation.donors import Output, Values
from approxsw.policy.estimation.panel import Panel
from approxsw.policy.estimation.samples import Extrapolation

PrefixOf = Callable[[int, int], Output]


class Outlook:
    """The estimated missing output of a job for each key of `received`, in order, with margins.

    Margins need `prefix_of`, which gives a task's first records. Panels' margins add up in full,
    since a median errs the same way in each.
    """

    def __init__(self, received: Values, prefix_of: PrefixOf | None = None) -> None:
        self._places = dict(zip(received, count()))
        self._received = np.fromiter(received.values(), np.float64, len(received))
        self._prefix_of = prefix_of
        self.missing, self.below, self.above = np.zeros((3, len(received)))
        self.total = self.total_margin = 0.0
        self.volume = self.expected_error = 0.0
        """The magnitude of the proxied tasks' whole output, and of the error in it."""
        self.signed = bool((self._received < 0).any())
        self.calibrated = True
        self.has_outsider = False
        """True if a straggler's output is unlike its donors', so that no margin can be trusted."""

    def places_of(self, keys: Iterable[bytes]) -> NDArray[np.intp]:
        return np.fromiter(map(self._places.__getitem__, keys), np.intp)

    def add_sampled(self, keys: Extrapolation, total: float, total_margin: float) -> None:
        """Adds what is missing of an input that was sampled, for each key and in all."""
        self.missing += keys.totals
        self.below += keys.below
        self.above += keys.above
        self.total += total
        self.total_margin += total_margin

    def add(self, panel: Panel, prefix_of: PrefixOf | None = None) -> None:
        """Adds a panel's estimates and margins. A `prefix_of` here overrides the outlook's."""
        prefix_of = prefix_of or self._prefix_of
        places = self.places_of(panel.table.keys)
        variance = np.zeros(len(self._received))
        stragglers, volume, volume_squares, chance = 0, 0.0, 0.0, 0.0
        for estimate, times in panel.estimates():
            self.missing[places] += times * estimate.missing
            self.total += times * estimate.missing_total
            variance[places] += times * (estimate.variance - estimate.unseen_variance)
            variance += times * estimate.unseen_variance
            stragglers += times
            volume += times * estimate.volume
            volume_squares += times * estimate.volume**2
            chance += times * estimate.volume * math.sqrt(estimate.unseen_variance)
        self.volume += volume
        self.signed |= panel.table.signed
        if prefix_of is None:
            return

        rehearsals = panel.rehearse(prefix_of, (self._received + self.missing)[places])
        calibration = calibrate(rehearsals, stragglers) if rehearsals else UNCALIBRATED
        self.calibrated &= bool(rehearsals)
        self.has_outsider |= panel.has_outsider(rehearsals)
        deviation = np.sqrt(np.maximum(variance, 0))
        self.below += calibration.below * deviation
        self.above += calibration.above * deviation
        # Whatever is wrong with the donors' mean is wrong for every straggler alike.
        shared = volume**2 / len(panel.table.donors)
        margin = calibration.total_spread * math.sqrt(volume_squares + shared)
        # Donors that happen to agree are no proof. A count still varies by its square root.
        self.total_margin += max(margin, 2 * math.sqrt(chance))
        self.expected_error += calibration.share_error * volume
