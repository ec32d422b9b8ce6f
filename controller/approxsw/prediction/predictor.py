"""A trained predictor. It is plain data, so a job loads no library to use it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from approxsw.prediction.samples import Features

Tree = float | tuple[str, float, "Tree", "Tree"]
"""A leaf's value, or a feature, a threshold, and the trees for up to it and for above it."""

Forest = Sequence[Tree]


class Guess(NamedTuple):
    """A predicted time and its error, in log seconds so that short and long tasks count alike."""

    time: float
    error: float

    def passes(self, thresholds: "Guess") -> bool:
        return self.time > thresholds.time or self.error > thresholds.error


@dataclass(frozen=True)
class Predictor:
    """The trees that guess a task's time and error, and the thresholds that make it long."""

    delay: float
    typical_seconds: float
    long_seconds: float
    thresholds: Guess
    time: Forest
    error: Forest
    static_time: Forest
    """From the static features alone, for comparison."""
    importance: dict[str, float]
    jobs: Sequence[str]
    """The fingerprints of those that it was trained on."""

    def guess(self, features: Features) -> Guess:
        return Guess(value_of(self.time, features), value_of(self.error, features))

    def parts_for(self, features: Features, most: int) -> int:
        """Returns how many parts of typical duration a task makes, or 0 if it is not long."""
        guess = self.guess(features)
        if not guess.passes(self.thresholds):
            return 0
        excess = guess.time + guess.error - math.log(self.typical_seconds)
        return max(round(math.exp(excess)), 2) if excess < math.log(most) else most


def value_of(forest: Forest, features: Features) -> float:
    """Returns a forest's prediction: the sum of the leaves that the features lead to."""
    total = 0.0
    for tree in forest:
        while isinstance(tree, tuple):
            feature, threshold, low, high = tree
            tree = low if features[feature] <= threshold else high
        total += tree
    return total
