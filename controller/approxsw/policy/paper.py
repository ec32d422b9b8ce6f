"""The paper's own rules, without the safeguards of the default policy."""

import math

from approxsw.policy.pace import Pace
from approxsw.policy.peers import Peers
from approxsw.policy.policy import Policy
from approxsw.policy.snapshot import Decisions, Snapshot
from approxsw.wire.settings import Settings

# Below this, a count says nothing yet.
_SMALLEST_MEAN = 16
_DEADLINE_IN_TASK_TIMES = 0.25


class PaperPolicy(Policy):
    """A policy that compares counts, not rates. It suits equal tasks that start together."""

    suspect_after = mark_after = 0.0
    min_keys = 0

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._finished_records = 0
        self._finished_tasks = 0
        self._mean = 0.0

    def is_behind(self, pace: Pace, peers: Peers) -> bool:
        return self._mean >= _SMALLEST_MEAN and pace.task.records < self.settings.theta * self._mean

    def step(self, now: float, snapshot: Snapshot) -> Decisions:
        if snapshot.just_finished and self.deadline_seconds == math.inf:
            self.deadline_seconds = _DEADLINE_IN_TASK_TIMES * snapshot.just_finished[0].age
        self._finished_records += sum(task.records for task in snapshot.just_finished)
        self._finished_tasks += len(snapshot.just_finished)
        records = self._finished_records + sum(task.records for task in snapshot.running)
        self._mean = records / max(self._finished_tasks + len(snapshot.running), 1)
        return super().step(now, snapshot)


def built_in_policy(settings: Settings) -> Policy:
    """Returns the default policy, or the paper's if the settings ask for it."""
    return PaperPolicy(settings) if settings.paper else Policy(settings)
