"""The sum over all keys, and how far it can be trusted."""

from dataclasses import dataclass
from typing import Self

from approxsw.job.records.sums import Number, add, json_number

# Past either of these, an estimate is hardly better than dropping the task.
_UNEVEN_ERROR = 0.85
_UNEVEN_TOTAL = 0.5

_REMEDY = "Use --method backup, or approxsw complete"
_UNEVEN = f"The tasks differ too much for one to be estimated from the others. {_REMEDY}."
_FEW_DONORS = f"Too few tasks have finished to calibrate the intervals. {_REMEDY}."
_FEW_KEPT = "Too few packets were kept to tell what was shed. Use approxsw complete."
_NO_DONORS = f"No task has finished, so nothing stands in for the missing output. {_REMEDY}."


@dataclass(frozen=True)
class Total:
    """What only `--intervals` can tell is None without it."""

    value: int | float
    unattributed: int | float = 0
    """The part of it that no key has been given."""
    low: int | float | None = None
    high: int | float | None = None
    expected_error: float | None = None
    """The sum of all keys' errors, as a share of the proxied tasks' output."""
    warning: str | None = None


@dataclass(frozen=True)
class Subtotal:
    """Some keys' part of the total. Margins add up in full, since a task errs alike in all keys."""

    value: Number
    low: Number
    high: Number
    unattributed: Number = 0
    volume: float = 0.0
    """The magnitude of the proxied tasks' output. The next two are measured against it."""
    error: float = 0.0
    margin: float = 0.0
    calibrated: bool = True
    has_donors: bool = True
    sampled: bool = True
    """If any packets were shed, enough were kept."""

    def __add__(self, other: Self) -> "Subtotal":
        return Subtotal(
            value=add(self.value, other.value),
            low=add(self.low, other.low),
            high=add(self.high, other.high),
            unattributed=add(self.unattributed, other.unattributed),
            volume=self.volume + other.volume,
            error=self.error + other.error,
            margin=self.margin + other.margin,
            calibrated=self.calibrated and other.calibrated,
            has_donors=self.has_donors and other.has_donors,
            sampled=self.sampled and other.sampled,
        )

    def total(self, *, intervals: bool) -> Total:
        value, unattributed = json_number(self.value), json_number(self.unattributed)
        if not self.has_donors:
            return Total(value, warning=_NO_DONORS)
        if not self.sampled:
            return Total(value, unattributed, warning=_FEW_KEPT)
        if not intervals:
            return Total(value, unattributed)
        low, high = json_number(self.low), json_number(self.high)
        if not self.calibrated:
            return Total(value, unattributed, low, high, warning=_FEW_DONORS)
        error = self.error / (self.volume or 1)
        uneven = error > _UNEVEN_ERROR or self.margin > _UNEVEN_TOTAL * self.volume
        return Total(value, unattributed, low, high, round(error, 4), _UNEVEN if uneven else None)
