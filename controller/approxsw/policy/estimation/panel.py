"""Stragglers that share their donors, estimated together."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from approxsw.policy import weights
from approxsw.policy.estimation.calibration import Rehearsal
from approxsw.policy.estimation.donors import DonorTable, Output, Vector
from approxsw.policy.estimation.estimators import Estimate, Straggler, estimate
from approxsw.wire.messages import Likeness
from approxsw.wire.settings import Method

MIN_REHEARSALS = 3
_MAX_REHEARSALS = 24
# Intervals are calibrated on keys with this many records in the whole job, or else the largest.
_LARGE_RECORDS = 20
_MIN_LARGE_KEYS = 20


@dataclass(frozen=True)
class Case:
    output: Output
    likeness: Likeness | None
    """From the switch. Without it, the likeness is worked out here."""


class Panel:
    def __init__(
        self,
        donors: Mapping[int, Output],
        cases: Sequence[Case],
        method: Method,
        hash_threshold: int,
    ) -> None:
        self._donors = donors
        self._method = method
        self._threshold = hash_threshold
        self.table = DonorTable(list(donors.values()), (k for c in cases for k in c.output.values))
        self.likenesses = [self._usable(case) for case in cases]
        self._outputs = [case.output for case in cases]

    def estimates(self) -> Iterator[tuple[Estimate, int]]:
        """Each with the number of stragglers that it is for. Silent ones are often alike."""
        cases = list(zip(self._outputs, self.likenesses, strict=True))
        silent = Counter((output.size, likeness) for output, likeness in cases if not output.values)
        for (size, likeness), stragglers in silent.items():
            yield self._estimate(Output(size, 0, {}), likeness), stragglers
        for output, likeness in cases:
            if output.values:
                yield self._estimate(output, likeness), 1

    def rehearse(self, prefix_of: Callable[[int, int], Output], sums: Vector) -> list[Rehearsal]:
        """`prefix_of` gives a donor's first records, and `sums` the whole job's, by table key."""
        if len(self._donors) < MIN_REHEARSALS:
            return []
        large = self._large_keys(sums)
        density = np.mean([donor.records / donor.size for donor in self._donors.values()])
        rehearsals = []
        for turn, task in enumerate(list(self._donors)[:_MAX_REHEARSALS]):
            model = turn % len(self._outputs)
            output, whole = self._outputs[model], self._donors[task]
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
            rehearsals.append(
                Rehearsal(
                    error[large],
                    guess.variance[large],
                    total_error / (guess.volume or scale),
                    share_error,
                )
            )
        return rehearsals

    def _large_keys(self, sums: Vector) -> NDArray[np.intp]:
        sizes = np.abs(sums)
        donors = self._donors.values()
        magnitude = sum(abs(value) for donor in donors for value in donor.values.values())
        record = magnitude / max(sum(donor.records for donor in donors), 1)
        wanted = max(int((sizes >= _LARGE_RECORDS * record).sum()), _MIN_LARGE_KEYS)
        return np.argsort(-sizes, kind="stable")[:wanted]

    def _estimate(self, output: Output, likeness: Likeness) -> Estimate:
        shares = dict(likeness.weights)
        vector = np.array([shares.get(task, 0.0) for task in self._donors])
        straggler = Straggler(output, vector / vector.sum(), likeness.novelty)
        return estimate(self.table, straggler, self._method)

    def _usable(self, case: Case) -> Likeness:
        given = case.likeness
        if given and any(share > 0 and task in self._donors for task, share in given.weights):
            return given
        return self._compare(case.output)

    def _compare(
        self, output: Output, without: int | None = None, *, twins: bool = True
    ) -> Likeness:
        """What the switch would have found, from the same sample of keys."""
        sample = {key for key in output.values if zlib.crc32(key) < self._threshold}
        others = {task: donor for task, donor in self._donors.items() if task != without}
        shared = {task: len(sample & donor.values.keys()) for task, donor in others.items()}
        if not twins:
            shared = {task: keys for task, keys in shared.items() if keys < len(sample)} or shared
        return weights.likeness(shared, len(sample), self._method)
