"""The master's record of its tasks. Each is closed once: by its completion, or by proxy."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from approxsw.job.master.attempts import AttemptGroup
from approxsw.wire.constants import BANK_SLOTS
from approxsw.wire.glimpse import Glimpse
from approxsw.wire.messages import Proxy, group_of


@dataclass(eq=False)
class TaskRecord:
    id: int
    size: int
    host: str | None = None
    started_at: float | None = None
    marked: bool = False
    first_marked_at: float | None = None
    closed_at: float | None = None
    proxy: Proxy | None = None
    backup_started_at: float | None = None
    backup_won: bool = False
    attempts: int = 0
    backup: int | None = None
    winner: int | None = None
    """This and `backup` are attempts' numbers."""
    restarted: bool = False
    """Its first attempt is gone. No later one is watched, so the task is waited for."""
    status: str | None = None
    glimpse: Glimpse | None = None
    long: bool = False
    """A predictor has chosen it. Its peers are then no guide to its output."""
    parts: AttemptGroup | None = None
    split_at: float | None = None

    @property
    def running(self) -> bool:
        return self.started_at is not None and self.closed_at is None

    @property
    def in_parts(self) -> bool:
        return self.parts is not None and not self.parts.given_up

    @property
    def aside(self) -> bool:
        """Its first attempt runs on without a place."""
        return self.marked or self.parts is not None

    @property
    def unwatched(self) -> bool:
        return self.restarted or self.parts is not None

    def is_part(self, attempt: int) -> bool:
        return self.parts is not None and attempt in self.parts.attempts

    def is_dismissed(self, attempt: int) -> bool:
        return self.parts is not None and attempt in self.parts.dismissed

    def won_with(self, attempt: int) -> bool:
        if self.parts and self.parts.won:
            return self.is_part(attempt)
        return attempt == self.winner


class Ledger:
    def __init__(self, sizes: Sequence[int]) -> None:
        self.tasks = [TaskRecord(task, size) for task, size in enumerate(sizes)]
        self.input_bytes = sum(sizes)
        self.open_tasks = len(sizes)
        self.proxied_bytes = 0
        self.finished_bytes = 0
        self.finished_records = 0
        self._open_in = Counter(map(group_of, range(len(sizes))))

    def group(self, number: int) -> Sequence[TaskRecord]:
        return self.tasks[number * BANK_SLOTS : (number + 1) * BANK_SLOTS]

    def is_closed(self, group: int) -> bool:
        return not self._open_in[group]

    def close(self, task: TaskRecord, now: float, proxy: Proxy | None, records: int) -> None:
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
