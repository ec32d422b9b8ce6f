"""Adds estimates to the sums that have arrived: from peers, or from the input's own samples."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from approxsw.job.estimation.donors import History, TaskOutput
from approxsw.job.estimation.extrapolation import Extrapolator
from approxsw.job.estimation.own_samples import OwnSample
from approxsw.job.estimation.rounding import DecimalGrid, floats_of
from approxsw.job.estimation.shards import Reader, Shard, count_shards, shards_of, summed
from approxsw.job.output.trust import Basis, Doubt
from approxsw.job.output.types import Answer, Bounds, Subtotal
from approxsw.job.records.sums import Number, add, total_of
from approxsw.job.shuffle.log import Log, LogStore
from approxsw.job.transport.inbox import Inbox, Stretch
from approxsw.policy.estimation.donors import Output, Vector
from approxsw.policy.estimation.outlook import Outlook
from approxsw.policy.estimation.panel import Case, Panel
from approxsw.wire.settings import Method

# If its data slowed a task, that shows in its last records, and the earlier ones would hide it.
_LATEST_RECORDS = (2, 4, 8, 16, 64, 256)


def estimate(
    received: Log,
    history: History,
    method: Method,
    hash_threshold: int,
    store: LogStore,
    *,
    intervals: bool,
    samples: Sequence[OwnSample] = (),
) -> Iterator[Answer]:
    """Yields the sorted sums in `received`, plus estimates for the proxied tasks, in key order."""
    panels = [_Members(donors, stragglers, store) for donors, stragglers in history.panels()]
    count = count_shards(received.size, (members.size for members in panels))
    extrapolators = [Extrapolator(sample, store) for sample in samples if sample.sampled]
    for members in panels:
        members.open(count)
    for extrapolator in extrapolators:
        extrapolator.open(count)
    bases = {sample.basis for sample in samples} | ({Basis.PEERS} if history.stragglers else set())
    doubts = {sample.doubt for sample in samples if sample.doubt}
    doubts |= {Doubt.NO_DONORS} if history.stragglers and not panels else set()

    for shard in shards_of(received, count):
        outlook = Outlook(floats_of(shard.sums))
        weights: dict[int, Mapping[int, float]] = {}
        keys_sent: Counter[int] = Counter()
        for members in panels:
            weights |= members.add_to(outlook, shard, method, hash_threshold * count)
            keys_sent.update(members.keys_sent)
        for extrapolator in extrapolators:
            extrapolator.add_to(outlook, shard)
        doubts |= {Doubt.UNLIKE} if outlook.has_outsider else set()
        doubts |= {Doubt.MISSED} if any(e.has_missed for e in extrapolators) else set()

        grid = DecimalGrid(shard.sums)
        steps = _rounded(
            outlook.missing * grid.scale, keep_total=method is Method.MEAN or bool(samples)
        )
        total = _subtotal(shard.sums, outlook, steps, grid)
        yield Answer(
            sums=dict(zip(shard.sums, grid.add(shard.sums, steps), strict=True)),
            bounds=_bounds(shard.sums, outlook, steps, grid) if intervals else None,
            total=replace(
                total, bases=frozenset(bases), doubts=frozenset(doubts), keys_sent=keys_sent
            ),
            weights=weights,
            arrived=shard.sums,
        )


class _Members:
    """The tasks of one panel, read a shard at a time."""

    def __init__(
        self, donors: Sequence[TaskOutput], stragglers: Sequence[TaskOutput], store: LogStore
    ) -> None:
        self._stragglers = stragglers
        self._donors = {sent.task: sent for sent in donors}
        self._store = store
        self._lines = {
            sent.task: summed(sent.inbox.lines if sent.inbox else (), store)
            for sent in (*donors, *stragglers)
        }
        self.size = sum(lines.size for lines in self._lines.values())
        self._prefixes: dict[int, tuple[Stretch, Reader]] = {}
        self.keys_sent: dict[int, int] = {}
        """How many keys of the latest shard each straggler has sent."""

    def open(self, shards: int) -> None:
        self._shards = shards
        self._readers = {task: Reader(lines, shards) for task, lines in self._lines.items()}
        self._latest = [
            (sent, stretch, Reader(summed(stretch.lines, self._store), shards))
            for sent in self._stragglers
            if sent.inbox
            for stretch in {s.records: s for s in map(sent.inbox.suffix, _LATEST_RECORDS)}.values()
            if 0 < 2 * stretch.all_records <= sent.inbox.all_records
        ]

    def add_to(
        self, outlook: Outlook, shard: Shard, method: Method, hash_threshold: int
    ) -> dict[int, Mapping[int, float]]:
        """Adds the stragglers' estimates for one shard. Returns each one's donors' weights."""

        def whole(sent: TaskOutput) -> Output:
            assert sent.inbox
            return _output(sent, sent.inbox, self._readers[sent.task], shard)

        donors = {task: whole(sent) for task, sent in self._donors.items()}
        cases = [Case(whole(s), s.proxy.likeness if s.proxy else None) for s in self._stragglers]
        self.keys_sent = {
            sent.task: len(case.output.values)
            for sent, case in zip(self._stragglers, cases, strict=True)
        }
        latest = [_output(*stretch, shard) for stretch in self._latest]
        panel = Panel(donors, cases, method, hash_threshold, latest)
        outlook.add(panel, partial(self._prefix, shard))
        return {
            sent.task: {d: round(w, 4) for d, w in likeness.weights if round(w, 4)}
            for sent, likeness in zip(self._stragglers, panel.likenesses, strict=True)
        }

    def _prefix(self, shard: Shard, task: int, records: int) -> Output:
        """Returns a donor's first records. It is cut at the same place for every shard."""
        donor = self._donors[task]
        assert donor.inbox
        if task not in self._prefixes:
            stretch = donor.inbox.prefix(round(records / (shard.share or 1)))
            self._prefixes[task] = stretch, Reader(summed(stretch.lines, self._store), self._shards)
        return _output(donor, *self._prefixes[task], shard)


def _rounded(steps: Vector, *, keep_total: bool) -> Vector:
    # Carrying each remainder on to the next key keeps the total.
    return np.diff(np.rint(np.cumsum(steps)), prepend=0) if keep_total else np.rint(steps)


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
    arrived, margin, attributed = total_of(received), outlook.total_margin, float(steps.sum())
    total = round(outlook.total * grid.scale)
    # Where no value is negative, the total is at least what the keys have been given.
    total, least = (total, -math.inf) if outlook.signed else (max(total, round(attributed)), 0)
    low = (outlook.total - margin) * grid.scale
    high = max(outlook.total * grid.scale, total) + margin * grid.scale
    return Subtotal(
        value=add(arrived, grid.number(total)),
        low=add(arrived, grid.number(max(low, least))),
        high=add(arrived, grid.number(high)),
        unattributed=grid.number(total - attributed),
        volume=outlook.volume,
        error=outlook.expected_error,
        margin=margin,
        calibrated=outlook.calibrated,
        arrived=arrived,
        signed=outlook.signed,
    )


def _output(sent: TaskOutput, counts: Stretch | Inbox, reader: Reader, shard: Shard) -> Output:
    values = floats_of(reader.sums_in(shard))
    if sent.shed_records:
        scale = sent.records / max(sent.records - sent.shed_records, 1)
        values = {key: scale * value for key, value in values.items()}
    return Output(sent.size, counts.records * shard.share, values, counts.all_records * shard.share)
