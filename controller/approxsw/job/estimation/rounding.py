"""Converts between exact sums and the floats that estimates are made in."""

from collections.abc import Mapping
from decimal import Decimal

from approxsw.errors import JobError
from approxsw.job.records.sums import Number, add
from approxsw.policy.estimation.donors import Values, Vector

# Variances square the values, and must still fit a float.
_LARGEST_VALUE = 10**100
_MAX_DECIMAL_PLACES = 12


class DecimalGrid:
    """Rounds estimates to as many decimal places as the data has, so counts stay whole."""

    def __init__(self, sums: Mapping[bytes, Number]) -> None:
        exponents = (int(n.as_tuple().exponent) for n in sums.values() if isinstance(n, Decimal))
        self._places = min(max(-min(exponents, default=0), 0), _MAX_DECIMAL_PLACES)
        self.scale: int = 10**self._places

    def number(self, steps: float) -> Number:
        return Decimal(round(steps)).scaleb(-self._places) if self._places else round(steps)

    def add(self, sums: Mapping[bytes, Number], steps: Vector) -> list[Number]:
        pairs = zip(sums.values(), steps.tolist(), strict=True)
        return [add(value, self.number(step)) if step else value for value, step in pairs]


def check_size(sums: Mapping[bytes, Number]) -> None:
    """Raises `JobError` if a sum is too large to be estimated in floats."""
    if not all(-_LARGEST_VALUE <= value <= _LARGEST_VALUE for value in sums.values()):
        raise JobError(
            "a sum over 1e100 is too large to estimate. Use --method backup, without --shed"
        )


def floats_of(sums: Mapping[bytes, Number]) -> Values:
    """Returns the sums as floats, or raises `JobError` if one is too large."""
    check_size(sums)
    return dict(zip(sums, map(float, sums.values()), strict=True))
