"""Shares out each bank's lanes among its stragglers."""

from collections import Counter
from collections.abc import Set

from approxsw.wire.constants import LANES
from approxsw.wire.messages import group_of


class LaneQueue:
    """First come, first served. A task that found no lane has no stand-in, and is waited for."""

    def __init__(self) -> None:
        self.served: set[int] = set()
        self._refused: set[int] = set()

    def update(self, suspects: Set[int], groups_with_donors: Set[int]) -> None:
        self.served &= suspects
        self._refused &= suspects
        taken = Counter(map(group_of, self.served))
        for task in sorted(suspects - self.served):
            group = group_of(task)
            # A lane that comes free after the donors have finished would carry nothing.
            too_late = task in self._refused and group not in groups_with_donors
            if taken[group] < LANES and not too_late:
                taken[group] += 1
                self.served.add(task)
            else:
                self._refused.add(task)
