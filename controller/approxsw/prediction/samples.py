"""What a predictor is told of a task, and the past tasks that it learns from."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import NamedTuple

from approxsw.wire.glimpse import Glimpse

# The DDS poster's target, which keeps the 99.99th percentile of its servers' times in bounds.
RECALL = 0.989

STATIC = ("size", "files")
# A tree cannot divide, so the useful quotients are features too.
_QUOTIENTS = ("relative_rate", "bytes_a_rate", "records_a_key", "seconds_by_input")
ALL = (*STATIC, *(field.name for field in fields(Glimpse)), *_QUOTIENTS)

Features = dict[str, float]


class Sample(NamedTuple):
    """A past task's features, and how long it took."""

    features: Features
    seconds: float

    @property
    def glimpsed(self) -> bool:
        return len(self.features) > len(STATIC)


@dataclass(frozen=True)
class PastJob:
    """The samples from one report, and the glimpse delay that they were taken at."""

    name: str
    fingerprint: str
    delay: float
    samples: Sequence[Sample]


def features(size: int, files: int, glimpse: Glimpse | None) -> Features:
    """Returns a task's features by name. Without a glimpse, it has only the static ones."""
    static: Features = {"size": size, "files": files}
    if glimpse is None:
        return static
    rate = glimpse.records / max(glimpse.seconds, 0.001)
    quotients = (
        rate / glimpse.peer_rate if glimpse.peer_rate else 1.0,
        size / max(glimpse.rate, 1.0),
        glimpse.records / max(glimpse.keys, 1),
        glimpse.seconds / glimpse.consumed if glimpse.consumed else 0.0,
    )
    return static | asdict(glimpse) | dict(zip(_QUOTIENTS, quotients, strict=True))
