"""A policy of one's own: more patient than the default, and with a single donor.

approxsw run INPUT -o OUT --policy examples.nearest_twin:NearestTwin
"""

from collections.abc import Collection, Mapping

from approxsw.policy.pace import Pace
from approxsw.policy.peers import Peers
from approxsw.policy.policy import Policy
from approxsw.policy.snapshot import Task


class NearestTwin(Policy):
    def is_behind(self, pace: Pace, peers: Peers) -> bool:
        """No task is late in its first half second."""
        return pace.seconds > 0.5 and super().is_behind(pace, peers)

    def weights(
        self, straggler: Task, donors: Collection[int], shared_keys: Mapping[int, int]
    ) -> dict[int, float]:
        """Everything comes from the donor that shares the most keys, and nothing until one does."""
        nearest = max(donors, key=lambda donor: shared_keys.get(donor, 0), default=None)
        return {} if nearest is None or not shared_keys.get(nearest) else {nearest: 1.0}
