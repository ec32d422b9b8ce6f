"""Applies `median` or `mean` to the sums that have arrived. Only this part of a job needs NumPy."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import partial
from itertools import takewhile

import numpy as np

from approxsw.errors import JobError
from approxsw.job.history import History, Sent
from approxsw.job.reduction import Answer, Bounds, Total
from approxsw.job.sums import Number, Sums, add, json_number, total_of
from approxsw.policy.estimation.donors import Output, Values, Vector
from approxsw.policy.estimation.outlook import Outlook
from approxsw.policy.estimation.panel import Case, Panel
from approxsw.wire.settings import Method

# Variances square the values, and must still fit a float.
_LARGEST_VALUE = 10**100
_MAX_DECIMAL_PLACES = 12
# Past either of these, an estimate is hardly better than dropping the task.
_UNEVEN_ERROR = 0.85
_UNEVEN_TOTAL = 0.5

_REMEDY = "Use --method backup, or approxsw complete"
_UNEVEN = f"The tasks differ too much for one to be estimated from the others. {_REMEDY}."
_FEW_DONORS = f"Too few tasks have finished to calibrate the intervals. {_REMEDY}."
_NO_DONORS = f"No task has finished, so nothing stands in for the missing output. {_REMEDY}."


def estimate(
    received: Mapping[bytes, Number],
    history: History,
    method: Method,
    hash_threshold: int,
    *,
    intervals: bool,
) -> Answer:
    panels = list(history.panels())
    if not panels:
        return _without_donors(received, intervals)

    donors_by_task = {sent.task: sent for donors, _ in panels for sent in donors}
    outlook = Outlook(_floats(received), partial(_prefix, donors_by_task) if intervals else None)
    weights = {}
    for donors, stragglers in panels:
        cases = [
            Case(_whole(sent), sent.proxy.likeness if sent.proxy else None) for sent in stragglers
        ]
        panel = Panel({sent.task: _whole(sent) for sent in donors}, cases, method, hash_threshold)
        outlook.add(panel)
        for sent, likeness in zip(stragglers, panel.likenesses, strict=True):
            weights[sent.task] = {d: round(w, 4) for d, w in likeness.weights if round(w, 4)}

    grid = _Grid(received)
    steps = outlook.missing * grid.scale
    # Carrying each remainder on to the next key keeps a mean's total.
    steps = (
        np.diff(np.rint(np.cumsum(steps)), prepend=0) if method is Method.MEAN else np.rint(steps)
    )
    sums = dict(zip(received, grid.add(received, steps), strict=True))
    bounds = _bounds(received, outlook, steps, grid) if intervals else None
    return Answer(sums, bounds, _total(received, outlook, steps, grid, intervals), weights)


class _Grid:
    """Estimates have as many decimal places as the data, so counts stay whole numbers."""

    def __init__(self, sums: Mapping[bytes, Number]) -> None:
        exponents = (int(n.as_tuple().exponent) for n in sums.values() if isinstance(n, Decimal))
        self._places = min(max(-min(exponents, default=0), 0), _MAX_DECIMAL_PLACES)
        self.scale: int = 10**self._places

    def number(self, steps: float) -> Number:
        return Decimal(round(steps)).scaleb(-self._places) if self._places else round(steps)

    def add(self, sums: Mapping[bytes, Number], steps: Vector) -> list[Number]:
        pairs = zip(sums.values(), steps.tolist(), strict=True)
        return [add(value, self.number(step)) if step else value for value, step in pairs]


def _bounds(
    received: Mapping[bytes, Number], outlook: Outlook, steps: Vector, grid: _Grid
) -> Bounds:
    # The truth lies on the grid too, so rounding inwards loses no coverage.
    low = np.minimum(np.ceil((outlook.missing - outlook.below) * grid.scale), steps)
    high = np.maximum(np.floor((outlook.missing + outlook.above) * grid.scale), steps)
    lows = grid.add(received, low if outlook.signed else np.maximum(low, 0))
    return dict(zip(received, zip(lows, grid.add(received, high), strict=True), strict=True))


def _total(
    received: Mapping[bytes, Number], outlook: Outlook, steps: Vector, grid: _Grid, intervals: bool
) -> Total:
    arrived = total_of(received)

    def plus(missing: float) -> int | float:
        missing = missing if outlook.signed else max(missing, 0)
        return json_number(add(arrived, grid.number(missing * grid.scale)))

    value, margin = plus(outlook.total), outlook.total_margin
    unattributed = json_number(grid.number(outlook.total * grid.scale - float(steps.sum())))
    if not intervals:
        return Total(value, unattributed)
    low, high = plus(outlook.total - margin), plus(outlook.total + margin)
    if not outlook.calibrated:
        return Total(value, unattributed, low, high, warning=_FEW_DONORS)
    error = outlook.expected_error / (outlook.volume or 1)
    uneven = error > _UNEVEN_ERROR or margin > _UNEVEN_TOTAL * outlook.volume
    return Total(value, unattributed, low, high, round(error, 4), _UNEVEN if uneven else None)


def _without_donors(received: Mapping[bytes, Number], intervals: bool) -> Answer:
    endless = Decimal("Infinity")
    signed = any(value < 0 for value in received.values())
    bounds = {key: (-endless if signed else value, endless) for key, value in received.items()}
    total = Total(json_number(total_of(received)), warning=_NO_DONORS)
    return Answer(received, bounds if intervals else None, total)


def _whole(sent: Sent) -> Output:
    return _output(sent.size, sent.records, [sent.lines])


def _prefix(donors: Mapping[int, Sent], task: int, records: int) -> Output:
    batches = list(takewhile(lambda batch: batch[0] <= records, donors[task].batches))
    sent_records = batches[-1][0] if batches else 0
    return _output(donors[task].size, sent_records, [lines for _, lines in batches])


def _output(size: int, records: int, blocks: Sequence[bytes]) -> Output:
    sums = Sums()
    sums.add_lines(b"".join(blocks))
    return Output(size, records, _floats(sums.to_dict()))


def _floats(sums: Mapping[bytes, Number]) -> Values:
    if not all(-_LARGEST_VALUE <= value <= _LARGEST_VALUE for value in sums.values()):
        raise JobError("a sum over 1e100 is too large to estimate. Use --method backup")
    return dict(zip(sums, map(float, sums.values()), strict=True))
