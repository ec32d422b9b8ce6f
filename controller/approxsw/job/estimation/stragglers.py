"""Applies `median` or `mean` to the sums that have arrived."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from functools import partial

import numpy as np

from approxsw.job.estimation.donors import History, TaskOutput
from approxsw.job.estimation.rounding import DecimalGrid, check_size
from approxsw.job.estimation.shards import Reader, Shard, count_shards, shards_of, summed
from approxsw.job.output.types import Answer, Bounds, Subtotal
from approxsw.job.records.sums import Number, add, total_of
from approxsw.job.shuffle.log import Log, LogStore
from approxsw.policy.estimation.donors import Output, Values, Vector
from approxsw.policy.estimation.outlook import Outlook
from approxsw.policy.estimation.panel import Case, Panel
from approxsw.wire.settings import Method


def estimate(
    received: Log,
    history: History,
    method: Method,
    hash_threshold: int,
    store: LogStore,
    *,
    intervals: bool,
) -> Iterator[Answer]:
    """Yields the sorted sums in `received`, plus estimates for the proxied tasks, in key order."""
    panels = [_Members(donors, stragglers, store) for donors, stragglers in history.panels()]
    count = count_shards(received.size, (members.size for members in panels))
    for members in panels:
        members.open(count)
    for shard in shards_of(received, count):
        if panels:
            yield _answer(shard, panels, method, hash_threshold * count, intervals)
        else:
            yield _without_donors(shard.sums, intervals)


class _Members:
    """The tasks of one panel, read a shard at a time."""

    def __init__(
        self, donors: Sequence[TaskOutput], stragglers: Sequence[TaskOutput], store: LogStore
    ) -> None:
        self.stragglers = stragglers
        self._donors = {sent.task: sent for sent in donors}
        self._store = store
        self._lines = {
            sent.task: summed(sent.inbox.lines if sent.inbox else (), store)
            for sent in (*donors, *stragglers)
        }
        self.size = sum(lines.size for lines in self._lines.values())
        self._prefixes: dict[int, tuple[int, Reader]] = {}

    def open(self, shards: int) -> None:
        self._shards = shards
        self._readers = {task: Reader(lines, shards) for task, lines in self._lines.items()}

    def panel(self, shard: Shard, method: Method, hash_threshold: int) -> Panel:
        def whole(sent: TaskOutput) -> Output:
            return _output(sent, sent.records, self._readers[sent.task], shard)

        donors = {task: whole(sent) for task, sent in self._donors.items()}
        cases = [Case(whole(s), s.proxy.likeness if s.proxy else None) for s in self.stragglers]
        return Panel(donors, cases, method, hash_threshold)

    def prefix(self, shard: Shard, task: int, records: int) -> Output:
        """Returns a donor's first records. It is cut at the same place for every shard."""
        donor = self._donors[task]
        assert donor.inbox
        if task not in self._prefixes:
            sent, blocks = donor.inbox.prefix(round(records / (shard.share or 1)))
            self._prefixes[task] = sent, Reader(summed(blocks, self._store), self._shards)
        return _output(donor, *self._prefixes[task], shard)


def _answer(
    shard: Shard, panels: Sequence[_Members], method: Method, hash_threshold: int, intervals: bool
) -> Answer:
    received = shard.sums
    outlook, weights = Outlook(_floats(received)), {}
    for members in panels:
        panel = members.panel(shard, method, hash_threshold)
        outlook.add(panel, partial(members.prefix, shard) if intervals else None)
        for sent, likeness in zip(members.stragglers, panel.likenesses, strict=True):
            weights[sent.task] = {d: round(w, 4) for d, w in likeness.weights if round(w, 4)}

    grid = DecimalGrid(received)
    steps = outlook.missing * grid.scale
    # Carrying each remainder on to the next key keeps a mean's total.
    steps = (
        np.diff(np.rint(np.cumsum(steps)), prepend=0) if method is Method.MEAN else np.rint(steps)
    )
    sums = dict(zip(received, grid.add(received, steps), strict=True))
    bounds = _bounds(received, outlook, steps, grid) if intervals else None
    return Answer(sums, bounds, _subtotal(received, outlook, steps, grid), weights)


def _bounds(
    received: Mapping[bytes, Number], outlook: Outlook, steps: Vector, grid: DecimalGrid
) -> Bounds:
    # The truth lies on the grid too, so rounding inwards loses no coverage.
    low = np.minimum(np.ceil((outlook.missing - outlook.below) * grid.scale), steps)
    high = np.maximum(np.floor((outlook.missing + outlook.above) * grid.scale), steps)
    lows = grid.add(received, low if outlook.signed else np.maximum(low, 0))
    return dict(zip(received, zip(lows, grid.add(received, high), strict=True), strict=True))


def _subtotal(
    received: Mapping[bytes, Number], outlook: Outlook, steps: Vector, grid: DecimalGrid
) -> Subtotal:
    arrived, margin = total_of(received), outlook.total_margin

    def plus(missing: float) -> Number:
        missing = missing if outlook.signed else max(missing, 0)
        return add(arrived, grid.number(missing * grid.scale))

    return Subtotal(
        value=plus(outlook.total),
        low=plus(outlook.total - margin),
        high=plus(outlook.total + margin),
        unattributed=grid.number(outlook.total * grid.scale - float(steps.sum())),
        volume=outlook.volume,
        error=outlook.expected_error,
        margin=margin,
        calibrated=outlook.calibrated,
    )


def _without_donors(received: Mapping[bytes, Number], intervals: bool) -> Answer:
    endless, arrived = Decimal("Infinity"), total_of(received)
    signed = any(value < 0 for value in received.values())
    bounds = {key: (-endless if signed else value, endless) for key, value in received.items()}
    total = Subtotal(arrived, arrived, arrived, has_donors=False)
    return Answer(received, bounds if intervals else None, total)


def _output(sent: TaskOutput, records: int, reader: Reader, shard: Shard) -> Output:
    values = _floats(reader.sums_in(shard))
    if sent.shed_records:
        scale = sent.records / max(sent.records - sent.shed_records, 1)
        values = {key: scale * value for key, value in values.items()}
    return Output(sent.size, records * shard.share, values)


def _floats(sums: Mapping[bytes, Number]) -> Values:
    check_size(sums)
    return dict(zip(sums, map(float, sums.values()), strict=True))
