"""Past tasks, as a predictor learns from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from approxsw.prediction.features import STATIC, Features

# The poster's: what keeps the 99.99th percentile of its servers' times in bounds.
RECALL = 0.989


class Sample(NamedTuple):
    features: Features
    seconds: float

    @property
    def glimpsed(self) -> bool:
        return len(self.features) > len(STATIC)


@dataclass(frozen=True)
class PastJob:
    name: str
    fingerprint: str
    delay: float
    samples: Sequence[Sample]
