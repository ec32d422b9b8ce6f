"""The `median` and `mean` methods, for one straggler and for a panel that shares its donors."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from approxsw.policy import weights
from approxsw.policy.estimation.calibration import Rehearsal
from approxsw.policy.estimation.donors import DonorTable, Output, Vector
from approxsw.wire.messages import Likeness
from approxsw.wire.settings import Method

MIN_REHEARSALS = 3
_MAX_REHEARSALS = 24
# Intervals are calibrated on keys with this many records in the whole job, or else the largest.
_LARGE_RECORDS = 20
_MIN_LARGE_KEYS = 20
# How far to trust the straggler's own output, where no donor resembles it.
_MEDIAN_TRUST = 0.5
_MEAN_TRUST = 0.25
# Keeps a handful of records from being taken for the whole task.
_PRIOR_RECORDS = 10
_FOREIGN_SHARE = 0.8
# A straggler is unlike its donors if it is this far from them, and further than any of them was.
_LEAST_SURPRISE = 3.5
_SURPRISE_FACTOR = 1.25


@dataclass(frozen=True)
class Straggler:
    """A proxied task's output so far, and how it resembles the donors."""

    output: Output
    weights: Vector
    """One for each donor of the table. They add up to 1."""
    novelty: float
    """The share of its sampled keys that even its nearest donor lacks. 0 means a twin."""


@dataclass(frozen=True)
class Estimate:
    """What a straggler has yet to send for each key of the table, and how uncertain that is."""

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
    """Estimates the rest of a straggler's output, from its donors and from what it has sent."""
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
    foreign = is_foreign(table, own, output.records)
    if method is Method.MEDIAN:
        # A key that the straggler has repeated is likely to be its own subject.
        repeats = growth * np.sign(own) * np.maximum(np.abs(own) - record, 0)
        larger = np.abs(repeats) > np.abs(missing)
        missing += (1 if foreign else _MEDIAN_TRUST * novelty) * (repeats - missing) * larger
    else:
        missing += (1 if foreign else _MEAN_TRUST * novelty) * (growth * own - missing)
        if not signed and missing.any():
            missing *= total / missing.sum()

    variance = (left * output.size) ** 2 * table.variance(weights)
    variance += record * (np.abs(missing) + record) + (novelty * growth * own) ** 2
    return Estimate(missing, variance, record**2, total, record * volume)


def is_foreign(table: DonorTable, own: Vector, records: float) -> bool:
    """Returns whether nearly all that a task has sent is of keys that no donor has."""
    unshared = float(np.abs(own[~table.shared]).sum())
    return records >= _PRIOR_RECORDS and unshared > _FOREIGN_SHARE * float(np.abs(own).sum())


@dataclass(frozen=True)
class Case:
    """A straggler to estimate: what it has sent, and whom it resembles."""

    output: Output
    likeness: Likeness | None
    """From the switch. Without it, the likeness is worked out here."""


@dataclass(eq=False, repr=False)
class Panel:
    """Estimates the stragglers that share a set of donors, and rehearses that on the donors."""

    donors: Mapping[int, Output]
    cases: Sequence[Case]
    method: Method
    hash_threshold: int
    latest: Sequence[Output] = ()
    """The stragglers' last few records, in stretches of several lengths."""

    def __post_init__(self) -> None:
        self._outputs = [case.output for case in self.cases]
        own_keys = (key for output in self._outputs for key in output.values)
        self.table = DonorTable(list(self.donors.values()), own_keys)
        self.likenesses = [self._usable(case) for case in self.cases]

    def estimates(self) -> Iterator[tuple[Estimate, int]]:
        """Yields each estimate with its number of stragglers, since silent ones can share one."""
        cases = list(zip(self._outputs, self.likenesses, strict=True))
        silent = Counter((output.size, likeness) for output, likeness in cases if not output.values)
        for (size, likeness), stragglers in silent.items():
            yield self._estimate(Output(size, 0, {}), likeness), stragglers
        for output, likeness in cases:
            if output.values:
                yield self._estimate(output, likeness), 1

    def rehearse(self, prefix_of: Callable[[int, int], Output], sums: Vector) -> list[Rehearsal]:
        """Estimates donors from `prefix_of`, their first records. `sums` is the job's, by key."""
        if len(self.donors) < MIN_REHEARSALS:
            return []
        large = self._large_keys(sums)
        density = np.mean([donor.records / donor.size for donor in self.donors.values()])
        rehearsals = []
        for turn, task in enumerate(list(self.donors)[:_MAX_REHEARSALS]):
            model = turn % len(self._outputs)
            output, whole = self._outputs[model], self.donors[task]
            progress = output.records / (density * output.size) if density else 0.0
            prefix = prefix_of(task, round(min(progress, 1.0) * whole.records))
            likeness = self._compare(prefix, without=task)
            if likeness.novelty == 0 < self.likenesses[model].novelty:
                likeness = self._compare(prefix, without=task, twins=False)

            guess = self._estimate(prefix, likeness)
            truth = self.table.dense(whole.values)
            error = truth - self.table.dense(prefix.values) - guess.missing
            scale = float(np.abs(truth).sum()) or 1.0
            total_error = truth.sum() - sum(prefix.values.values()) - guess.missing_total
            share_error = float(np.abs(error).sum()) / scale
            total_error /= guess.volume or scale
            variance = guess.variance[large]
            surprise = self._surprise(prefix, without=task)
            rehearsals.append(Rehearsal(error[large], variance, total_error, share_error, surprise))
        return rehearsals

    def has_outsider(self, rehearsals: Sequence[Rehearsal]) -> bool:
        """Returns whether any straggler's output so far is unlike its donors'."""
        usual = max((rehearsal.surprise for rehearsal in rehearsals), default=0.0)
        limit = max(_SURPRISE_FACTOR * usual, _LEAST_SURPRISE)
        outputs = [output for output in self._outputs if output.values]
        return any(
            is_foreign(self.table, self.table.dense(output.values), output.records)
            for output in outputs
        ) or any(self._surprise(output) > limit for output in (*outputs, *self.latest))

    def _surprise(self, output: Output, without: int | None = None) -> float:
        """Returns the largest Poisson deviation of any key from the donors' sum for each record."""
        others = {task: donor for task, donor in self.donors.items() if task != without}
        sizes = np.array([donor.size * (task in others) for task, donor in self.donors.items()])
        sums, records = np.abs(self.table.mean(sizes)), sum(d.records for d in others.values())
        length = sum(donor.length for donor in others.values())
        if not (sums.any() and records and length and output.length):
            return 0.0
        record = sums.sum() / records
        seen = np.abs(self.table.dense(output.values)) / record
        # Half a record is added, since the donors may lack a rare key by chance.
        expected = (sums / record + 0.5) * output.length / length
        deviance = seen * np.log(np.where(seen > 0, seen / expected, 1)) - seen + expected
        return float(np.sqrt(2 * max(deviance.max(), 0)))

    def _large_keys(self, sums: Vector) -> NDArray[np.intp]:
        sizes = np.abs(sums)
        donors = self.donors.values()
        magnitude = sum(abs(value) for donor in donors for value in donor.values.values())
        record = magnitude / max(sum(donor.records for donor in donors), 1)
        wanted = max(int((sizes >= _LARGE_RECORDS * record).sum()), _MIN_LARGE_KEYS)
        return np.argsort(-sizes, kind="stable")[:wanted]

    def _estimate(self, output: Output, likeness: Likeness) -> Estimate:
        shares = dict(likeness.weights)
        vector = np.array([shares.get(task, 0.0) for task in self.donors])
        straggler = Straggler(output, vector / vector.sum(), likeness.novelty)
        return estimate(self.table, straggler, self.method)

    def _usable(self, case: Case) -> Likeness:
        given = case.likeness
        if given and any(share > 0 and task in self.donors for task, share in given.weights):
            return given
        return self._compare(case.output)

    def _compare(
        self, output: Output, without: int | None = None, *, twins: bool = True
    ) -> Likeness:
        """Returns the likeness that the switch would have found, from the same sample of keys."""
        sample = {key for key in output.values if zlib.crc32(key) < self.hash_threshold}
        others = {task: donor for task, donor in self.donors.items() if task != without}
        shared = {task: len(sample & donor.values.keys()) for task, donor in others.items()}
        if not twins:
            shared = {task: keys for task, keys in shared.items() if keys < len(sample)} or shared
        return weights.likeness(shared, len(sample), self.method)
