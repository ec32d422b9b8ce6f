"""The master's record of its tasks. Each is closed once: by its completion, or by proxy."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from approxsw.job.master.attempts import AttemptGroup, Reason
from approxsw.wire.constants import BANK_SLOTS
from approxsw.wire.glimpse import Glimpse
from approxsw.wire.messages import Proxy, group_of


@dataclass(eq=False)
class TaskRecord:
    """All that the master knows of one task."""

    id: int
    size: int
    host: str | None = None
    groups: list[AttemptGroup] = field(default_factory=list)
    """In the order in which they were added, so the original comes first."""
    winner: AttemptGroup | None = None
    marked: bool = False
    first_marked_at: float | None = None
    closed_at: float | None = None
    proxy: Proxy | None = None
    restarted: bool = False
    """True if attempt 0 is gone. The switch watches no other, so the task is waited for."""
    status: str | None = None
    glimpse: Glimpse | None = None
    long: bool = False
    """True if a predictor has chosen it. Its peers are then no guide to its output."""

    @property
    def started_at(self) -> float | None:
        return self.groups[0].added_at if self.groups else None

    @property
    def running(self) -> bool:
        return bool(self.groups) and self.closed_at is None

    @property
    def attempts(self) -> int:
        return sum(len(group.attempts) for group in self.groups)

    @property
    def backup_won(self) -> bool:
        return self.winner is not None and self.winner.reason is Reason.BACKUP

    @property
    def aside(self) -> bool:
        """True if attempt 0 no longer counts against `--workers`."""
        return self.marked or self.group_for(Reason.SPLIT) is not None

    @property
    def unwatched(self) -> bool:
        """True if the task depends on attempts that the switch does not see."""
        return self.restarted or self.group_for(Reason.SPLIT) is not None

    def group_for(self, reason: Reason) -> AttemptGroup | None:
        """Returns the first group that was added for this reason."""
        return next((group for group in self.groups if group.reason is reason), None)

    def group_with(self, attempt: int) -> AttemptGroup | None:
        """Returns the group of the attempt with this number, if that has started."""
        return next((group for group in self.groups if attempt in group.attempts), None)


class Ledger:
    """A job's tasks, with running totals of those that are closed."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self.tasks = [TaskRecord(task, size) for task, size in enumerate(sizes)]
        self.input_bytes = sum(sizes)
        self.open_tasks = len(sizes)
        self.proxied_bytes = 0
        self.finished_bytes = 0
        self.finished_records = 0
        self._open_in = Counter(map(group_of, range(len(sizes))))

    def group(self, number: int) -> Sequence[TaskRecord]:
        """Returns the tasks that share a bank."""
        return self.tasks[number * BANK_SLOTS : (number + 1) * BANK_SLOTS]

    def is_closed(self, group: int) -> bool:
        return not self._open_in[group]

    def close(self, task: TaskRecord, now: float, proxy: Proxy | None, records: int) -> None:
        """Records a task's verdict."""
        assert task.closed_at is None
        task.closed_at = now
        task.proxy = proxy
        task.marked = False
        self.open_tasks -= 1
        self._open_in[group_of(task.id)] -= 1
        if proxy:
            self.proxied_bytes += task.size
        else:
            self.finished_bytes += task.size
            self.finished_records += records
