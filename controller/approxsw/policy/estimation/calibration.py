"""Learns how wrong an estimate is, by making it for finished tasks as if they had straggled."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from approxsw.policy.estimation.donors import Vector

# Above the 95% that is promised, since a dozen tasks understate what the next can bring.
_COVERAGE = 0.975
_PRETEND_JOBS = 64
_MAX_SCORES = 200_000
_NARROWEST_FACTOR = 1.0
_LOWER_TAIL_SHARES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7)


@dataclass(frozen=True)
class Rehearsal:
    """One finished task, cut short and estimated from the others. Vectors cover the large keys."""

    error: Vector
    """The truth less the estimate."""
    variance: Vector
    total_error: float
    """As a share of the estimated total, like `share_error` is of the task's true output."""
    share_error: float
    surprise: float = 0.0
    """How far its first records were from the other donors' output, in standard deviations."""


@dataclass(frozen=True)
class Calibration:
    """The factors that turn estimated variances into intervals."""

    below: float
    above: float
    """An interval reaches this many standard deviations either side of an estimate."""
    total_spread: float
    """Half the 95% interval of one task's total, as a share of it."""
    share_error: float


# For a job with too few finished tasks to rehearse: about twice the usual margins.
UNCALIBRATED = Calibration(below=4.0, above=6.0, total_spread=1.0, share_error=1.0)


def calibrate(rehearsals: Sequence[Rehearsal], stragglers: int) -> Calibration:
    """Returns the factors that cover the errors of rehearsals, summed `stragglers` at a time."""
    # Errors have long tails, so they are added up as the job's own are before they are ranked.
    rng = random.Random(0)
    keys = len(rehearsals[0].error)
    scores = []
    for _ in range(max(min(_PRETEND_JOBS, _MAX_SCORES // max(keys, 1)), len(rehearsals))):
        chosen = rng.sample(rehearsals, min(stragglers, len(rehearsals) // 2))
        error = np.sum([rehearsal.error for rehearsal in chosen], axis=0)
        deviation = np.sqrt(np.sum([rehearsal.variance for rehearsal in chosen], axis=0))
        scores.append(error / np.maximum(deviation, np.finfo(float).tiny))
    below, above = _shortest_cover(np.concatenate([*scores, [0.0]]))

    total_errors = np.array([rehearsal.total_error for rehearsal in rehearsals])
    spread = student_t(len(rehearsals) - 1) * float(np.sqrt(np.mean(total_errors**2)))
    share_error = float(np.mean([rehearsal.share_error for rehearsal in rehearsals]))
    return Calibration(below, above, spread, share_error)


def _shortest_cover(scores: Vector) -> tuple[float, float]:
    starts = (1 - _COVERAGE) * np.array(_LOWER_TAIL_SHARES)
    below = np.maximum(-np.quantile(scores, starts), _NARROWEST_FACTOR)
    above = np.maximum(np.quantile(scores, starts + _COVERAGE), _NARROWEST_FACTOR)
    best = np.argmin(below + above)
    return float(below[best]), float(above[best])


def student_t(degrees: int) -> float:
    """Approximates the 97.5% quantile of Student's t without SciPy, at most 6% too high."""
    return 1.96 + 2.4 / degrees + 2.8 / degrees**2 + 5.6 / degrees**3
