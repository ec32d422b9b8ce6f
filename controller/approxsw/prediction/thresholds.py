"""Sets the two thresholds so that the fewest tasks are chosen at a given recall."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from approxsw.prediction.predictor import Guess

Numbers = NDArray[np.float64]

_MOST_TRIES = 256


def thresholds_for(guesses: Sequence[Guess], long: Sequence[bool], wanted: int) -> Guess:
    """At least `wanted` of the long tasks pass, or all. An unneeded threshold is infinite."""
    (times, errors), is_long = np.array(guesses).reshape(-1, 2).T, np.array(long, bool)
    wanted = min(wanted, int(is_long.sum()))
    long_errors = np.sort(errors[is_long])[::-1][:wanted]
    options = []
    for least_error in (math.inf, *long_errors[:: len(long_errors) // _MOST_TRIES + 1]):
        by_error = errors >= least_error
        missing = wanted - int((by_error & is_long).sum())
        least_time = np.sort(times[is_long & ~by_error])[-missing] if missing > 0 else math.inf
        chosen = by_error | (times >= least_time)
        options.append(((chosen & ~is_long).sum(), chosen, least_time, least_error))
    _, chosen, least_time, least_error = min(options, key=lambda option: option[0])
    return Guess(_below(least_time, times[~chosen]), _below(least_error, errors[~chosen]))


def _below(least_chosen: float, others: Numbers) -> float:
    """Halfway to the nearest task that is not chosen, which leaves a margin on both sides."""
    return float(least_chosen + (others.max() if len(others) else least_chosen - 1)) / 2
