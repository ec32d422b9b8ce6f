"""When a job that works through its input in random order may stop: `--max-error`."""

import math
from collections.abc import Callable, Sequence

from approxsw.job.output.types import Precision
from approxsw.job.spec.plan import JobPlan

# A narrow interval from fewer sweeps than this is more often luck than evidence.
_FEWEST_SWEEPS = 10
# Where a sweep leaves files out, it takes this many tasks to be likely to meet any 1% of the input.
_FEWEST_TASKS = 300
_LARGE_KEY_SHARE = 0.01
# Rounding must not take an interval past the bound.
_AIM = 0.99
_LEAST_GROWTH, _MOST_GROWTH = 1.03, 1.5


class ErrorBound:
    """Asks the reducers for their precision as the sample grows, until that is within `share`."""

    def __init__(self, share: float, plan: JobPlan) -> None:
        self._share, self._sweeps, self._reducers = share, plan.sweeps, len(plan.reducers)
        tasks = 0 if plan.sweeps_cover_files else min(_FEWEST_TASKS, len(plan.sweeps) // 4)
        self._finished_tasks = 0
        self._next_look = max(_FEWEST_SWEEPS, plan.sweeps[tasks])
        self._asked: int | None = None
        self._answers: list[Precision] = []
        self.met_at: int | None = None
        """The number of sweeps with which the bound held."""

    def question(self, has_arrived: Callable[[int], bool]) -> int | None:
        """Returns how many sweeps to ask the reducers about, if it is time to ask."""
        tasks = len(self._sweeps)
        while self._finished_tasks < tasks and has_arrived(self._finished_tasks):
            self._finished_tasks += 1
        if self._asked or self.met_at or self._finished_tasks == tasks:
            return None
        if (sweeps := self._sweeps[self._finished_tasks]) >= self._next_look:
            self._asked = sweeps
        return self._asked

    def answer(self, precision: Precision) -> None:
        """Takes one reducer's answer. The last one settles the question."""
        self._answers.append(precision)
        if len(self._answers) < self._reducers or self._asked is None:
            return
        excess = _worst_error(self._answers) / (_AIM * self._share)
        if excess <= 1:
            self.met_at = self._asked
        # Margins shrink with the root of the sample. Few looks give luck few chances.
        growth = min(max(min(excess, 2) ** 2, _LEAST_GROWTH), _MOST_GROWTH)
        self._next_look, self._asked, self._answers = math.ceil(self._asked * growth), None, []


def _worst_error(answers: Sequence[Precision]) -> float:
    total, margin = abs(sum(a.total for a in answers)), sum(a.margin for a in answers)
    large = _LARGE_KEY_SHARE * total
    keys = (margin / size for a in answers for size, margin in a.keys if size >= large)
    return max(margin / total, *keys, 0) if total else math.inf
