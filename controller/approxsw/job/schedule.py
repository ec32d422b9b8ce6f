"""Which attempt runs next, and whether there is a place for it."""

from collections import deque

from approxsw.job.ledger import Entry, Ledger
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
        self._again: deque[Entry] = deque()
        self.running: set[Attempt] = set()

    @property
    def waiting(self) -> int:
        return len(self._again) + len(self._tasks) - self._next_task

    def attempts_of(self, task: int) -> list[Attempt]:
        return sorted(attempt for attempt in self.running if attempt.task == task)

    def next_attempt(self, places: int) -> Attempt | None:
        """Reruns and backups go ahead of the queue, since the job will end up waiting for them."""
        late = [a.task for a in self.running if a.number == 0 and self._tasks[a.task].marked]
        if len(self.running) >= 2 * places or len(self.running) - len(late) >= places:
            return None
        while self._again and not self._again[0].running:
            self._again.popleft()
        if self._again:
            return Attempt(self._again[0].id, self._again[0].attempts)
        alone = [task for task in late if self._tasks[task].backup is None]
        if alone and self._backups_left:
            return Attempt(min(alone), 1)
        return Attempt(self._next_task) if self.waiting and self._ledger.open_tasks else None

    def start(self, attempt: Attempt, now: float) -> None:
        self.running.add(attempt)
        task = self._tasks[attempt.task]
        task.attempts += 1
        if attempt.number == 0:
            task.started_at = now
            self._next_task += 1
        elif task.restarted:
            self._again.remove(task)
        else:
            task.backup, task.backup_started_at = attempt.number, now
            self._backups_left -= 1

    def lose(self, attempt: Attempt) -> None:
        self.running.discard(attempt)
        task = self._tasks[attempt.task]
        if task.running:
            task.restarted |= attempt.number == 0
            if not self.attempts_of(task.id):
                self._again.append(task)
