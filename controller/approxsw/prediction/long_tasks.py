"""Decides which tasks are run again in parts, and cuts them."""

from collections.abc import Callable
from dataclasses import dataclass

from approxsw.job.input.sources import Source
from approxsw.job.input.splits import Split, cut_split
from approxsw.job.master.attempts import MAX_PARTS
from approxsw.prediction.features import features
from approxsw.prediction.predictor import Predictor
from approxsw.wire.glimpse import Glimpse


@dataclass(frozen=True)
class Splitter:
    predictor: Predictor
    make_plain: Callable[[Source], Source]

    def judge(self, split: Split, glimpse: Glimpse) -> int:
        """The parts that a task should have, or 0 if it is not long."""
        return self.predictor.parts_for(features(split.size, len(split.pieces), glimpse), MAX_PARTS)

    def cut(self, split: Split, parts: int) -> list[Split]:
        return cut_split(split, parts, self.make_plain) if parts > 1 else [split]
