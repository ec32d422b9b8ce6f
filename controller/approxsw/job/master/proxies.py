"""Which tasks the master closes without waiting for them, and what their estimates rest on."""

from statistics import median

from approxsw.job.estimation.own_samples import MIN_UNITS
from approxsw.job.master.attempts import AttemptGroup, Reason
from approxsw.job.master.dealing import Dealing
from approxsw.job.master.ledger import Ledger, TaskRecord
from approxsw.policy.closing import MIN_SAVING_SECONDS, within_budget

# Where no time is set, a task is not closed before its sample has this many parts.
_ENOUGH_UNITS = 16
_OUTLASTING_TIMES, _OUTLASTING_MARGIN_SECONDS = 2, 0.5


def dealt_group(task: TaskRecord) -> AttemptGroup | None:
    """Returns the task's dealt parts, while they are in the race."""
    group = task.group_for(Reason.DEALT)
    return group if group and group.racing else None


def only_stuck_lines_left(group: AttemptGroup) -> bool:
    """Whether all that remains of a dealt task is single lines that have hung."""
    parts = group.unfinished
    return all(part.restarts for part in parts) and any(part.stuck for part in parts)


def has_slow_lines(group: AttemptGroup | None) -> bool:
    """Whether any of a dealt task's missing lines have proved far slower than the rest."""
    return group is not None and any(part.slow or part.stuck for part in group.unfinished)


def outlasts_the_rest(task: TaskRecord, ledger: Ledger, now: float) -> bool:
    """Whether an open task has run for much longer than any that has finished."""
    if task.started_at is None or not ledger.finished_bytes:
        return False
    seconds, size = ledger.longest
    limit = _OUTLASTING_TIMES * seconds * max(task.size / size, 1) + _OUTLASTING_MARGIN_SECONDS
    return now > task.started_at + limit


def usable_sample(task: TaskRecord) -> AttemptGroup | None:
    """Returns the task's dealt parts, if they are a better basis than its peers."""
    group = dealt_group(task)
    usable = group and (group.sampled_units >= MIN_UNITS or only_stuck_lines_left(group))
    return group if usable else None


def is_worth_closing(group: AttemptGroup, places: int) -> bool:
    """Whether a dealt task has a good sample, and finishing it would still take a while."""
    if has_slow_lines(group):
        return only_stuck_lines_left(group)
    return (
        group.sampled_units >= _ENOUGH_UNITS and seconds_left(group, places) >= MIN_SAVING_SECONDS
    )


def seconds_left(group: AttemptGroup, places: int) -> float:
    """Estimates how long the unfinished parts would take, from the finished ones."""
    times = [completion.age_ms / 1000 for completion in group.completions]
    return median(times or [0.0]) * max(len(group.unfinished) / places, 0.5)


def stuck_lines(task: TaskRecord, dealing: Dealing | None) -> list[str]:
    """Names the lines on which a dealt task's mapper has hung."""
    if not dealing or not (group := dealt_group(task)):
        return []
    names = (dealing.name(task, part) for part in group.unfinished if part.restarts)
    return [name for name in names if name]


def fits_budget(ledger: Ledger, more_bytes: int, max_proxied: float) -> bool:
    """Whether this much more of the input may be proxied."""
    return within_budget(ledger.proxied_bytes + more_bytes, ledger.input_bytes, max_proxied)
