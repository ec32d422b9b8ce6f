"""Which attempt runs next, and whether there is a place for it."""

from approxsw.job.ledger import Ledger
from approxsw.job.plan import Attempt

# A cluster that is slow all over must not double its own load.
_BACKUP_SHARE = 0.25
_MIN_BACKUPS = 2


class Schedule:
    """A marked task gives up its place, so a straggler holds up no queue."""

    def __init__(self, ledger: Ledger, *, backups: bool) -> None:
        self._ledger = ledger
        self._tasks = ledger.tasks
        self._next_task = 0
        self._backups_left = backups * max(int(_BACKUP_SHARE * len(self._tasks)), _MIN_BACKUPS)
        self.running: set[Attempt] = set()

    def next_attempt(self, places: int) -> Attempt | None:
        """A backup goes ahead of the queue, since the job will end up waiting for its task."""
        late = [a.task for a in self.running if a.number == 0 and self._tasks[a.task].marked]
        if len(self.running) >= 2 * places or len(self.running) - len(late) >= places:
            return None
        alone = [task for task in late if self._tasks[task].backup_started_at is None]
        if alone and self._backups_left:
            return Attempt(min(alone), 1)
        waiting = self._next_task < len(self._tasks) and self._ledger.open_tasks
        return Attempt(self._next_task) if waiting else None

    def start(self, attempt: Attempt, now: float) -> None:
        self.running.add(attempt)
        task = self._tasks[attempt.task]
        if attempt.number:
            task.backup_started_at = now
            self._backups_left -= 1
        else:
            task.started_at = now
            self._next_task += 1
