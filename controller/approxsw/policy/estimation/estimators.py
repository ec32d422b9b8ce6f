"""The `median` and `mean` methods, for one straggler."""

from dataclasses import dataclass

import numpy as np

from approxsw.policy.estimation.donors import DonorTable, Output, Vector
from approxsw.wire.settings import Method

# How far to trust the straggler's own output, where no donor resembles it.
_MEDIAN_TRUST = 0.5
_MEAN_TRUST = 0.25
# Keeps a handful of records from being taken for the whole task.
_PRIOR_RECORDS = 10


@dataclass(frozen=True)
class Straggler:
    output: Output
    weights: Vector
    """One for each donor of the table. They add up to 1."""
    novelty: float
    """The share of its sampled keys that even its nearest donor lacks. 0 means a twin."""


@dataclass(frozen=True)
class Estimate:
    missing: Vector
    variance: Vector
    """Right only up to a factor, which calibration finds."""
    unseen_variance: float
    """That of a key which neither the donors nor the straggler have sent."""
    missing_total: float
    """From the donors' totals. The median leaves out rare keys, so `missing` adds up to less."""
    volume: float
    """The magnitude of the whole task's expected output."""


def estimate(table: DonorTable, straggler: Straggler, method: Method) -> Estimate:
    output, weights, novelty = straggler.output, straggler.weights, straggler.novelty
    own = table.dense(output.values)
    mean = output.size * table.mean(weights)
    typical = output.size * table.median(weights) if method is Method.MEDIAN else mean
    signed = table.signed or bool((own < 0).any())

    volume = output.size * float(weights @ [donor.records / donor.size for donor in table.donors])
    left = max(1 - output.records / volume, 0.0) if volume else 0.0
    growth = left * volume / (output.records + _PRIOR_RECORDS)
    record = float(np.abs(mean).sum() / volume) if volume else 0.0
    total = float(mean.sum() - own.sum())
    total = total if signed else max(total, 0.0)

    if novelty == 0:
        missing = typical - own if signed else np.maximum(typical - own, 0)
    else:
        missing = left * typical
    if method is Method.MEDIAN:
        # A key that the straggler has repeated is likely to be its own subject.
        repeats = growth * np.sign(own) * np.maximum(np.abs(own) - record, 0)
        missing += (
            _MEDIAN_TRUST * novelty * (repeats - missing) * (np.abs(repeats) > np.abs(missing))
        )
    else:
        missing += _MEAN_TRUST * novelty * (growth * own - missing)
        if not signed and missing.any():
            missing *= total / missing.sum()

    variance = (left * output.size) ** 2 * table.variance(weights)
    variance += record * (np.abs(missing) + record) + (novelty * growth * own) ** 2
    return Estimate(missing, variance, record**2, total, record * volume)
