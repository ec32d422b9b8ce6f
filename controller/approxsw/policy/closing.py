"""When to stop waiting for stragglers (the paper's Section III-B2)."""

import math
from collections.abc import Mapping, Sequence

from approxsw.policy.pace import Pace
from approxsw.policy.peers import Peers
from approxsw.policy.snapshot import Snapshot, Task

MIN_SAVING_SECONDS = 0.25
# A few records give no rate, and no rate is trusted to hold far beyond the time it was seen for.
_RECORDS_FOR_A_RATE = 16
_FURTHEST_AGES = 20


def within_budget(proxied_bytes: int, input_bytes: int, max_proxied: float) -> bool:
    """Returns whether proxying this much of a job's input stays within `--max-proxied`."""
    # The margin keeps rounding from refusing exactly 29 bytes in 100 at 0.29.
    return proxied_bytes <= max_proxied * input_bytes * (1 + 1e-12)


def expected_records(task: Task, donors: Sequence[Task], weights: Mapping[int, float]) -> int:
    """Estimates a task's whole output, from its size and its finished donors' records a byte."""
    density = sum(weights.get(donor.id, 0) * donor.records / donor.size for donor in donors)
    return round(task.size * density)


def seconds_left(pace: Pace, expected: int) -> float:
    """Estimates a task's remaining time, which is at least as long as it has been silent."""
    task = pace.task
    by_output = max(expected - task.records, 0) / pace.rate if pace.rate else 0.0
    by_input = pace.seconds * (1 - task.consumed) / task.consumed if task.consumed else math.inf
    furthest = pace.seconds * (_FURTHEST_AGES if task.records >= _RECORDS_FOR_A_RATE else 1)
    return min(max(by_output, pace.silence), by_input, furthest)


def is_hopeless(pace: Pace, peers: Peers, theta: float) -> bool:
    """Returns whether a marked task has run for a typical duration, and is not catching up."""
    catching_up = pace.recent_rate > theta * peers.rate_for(pace.task.size)
    return pace.seconds >= peers.duration_for(pace.task.size) and not catching_up


def all_or_none(
    left: Mapping[int, float], tasks: Sequence[Task], snapshot: Snapshot, max_proxied: float
) -> list[Task]:
    """Returns all the tasks if proxying them ends the job sooner within budget, or else none."""
    # A proxy costs accuracy, and saves no time while the job must wait for some other task.
    size = snapshot.proxied_bytes + sum(task.size for task in tasks)
    worthwhile = (
        len(tasks) >= snapshot.open_tasks
        and all(left[task.id] >= MIN_SAVING_SECONDS for task in tasks)
        and within_budget(size, snapshot.input_bytes, max_proxied)
    )
    return list(tasks) if worthwhile else []


def slowest_first(
    left: Mapping[int, float], tasks: Sequence[Task], snapshot: Snapshot, max_proxied: float
) -> list[Task]:
    """Returns as many tasks as the budget allows, slowest first, for use past a deadline."""
    chosen = []
    size = snapshot.proxied_bytes
    for task in sorted(tasks, key=lambda task: -left[task.id]):
        if within_budget(size + task.size, snapshot.input_bytes, max_proxied):
            size += task.size
            chosen.append(task)
    return chosen
