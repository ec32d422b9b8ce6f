"""Which attempt runs next, and whether there is a place for it."""

from collections import deque

from approxsw.job.master.attempts import AttemptGroup
from approxsw.job.master.ledger import Ledger, TaskRecord
from approxsw.job.spec.plan import Attempt

# A cluster that is slow all over must not double its own load. Nor must a wrong predictor.
_SPARE_SHARE = 0.25
_MIN_SPARES = 2


class Schedule:
    """A marked task gives up its place, so a straggler holds up no queue."""

    def __init__(self, ledger: Ledger, *, backups: bool) -> None:
        self._ledger = ledger
        self._tasks = ledger.tasks
        self._next_task = 0
        self.splits_left = max(int(_SPARE_SHARE * len(self._tasks)), _MIN_SPARES)
        self._backups_left = backups * self.splits_left
        self._again: deque[TaskRecord] = deque()
        self._in_parts: deque[TaskRecord] = deque()
        self.running: set[Attempt] = set()

    @property
    def waiting(self) -> int:
        parts = sum(map(_parts_waiting, self._in_parts))
        return len(self._again) + parts + len(self._tasks) - self._next_task

    def attempts_of(self, task: int) -> list[Attempt]:
        return sorted(attempt for attempt in self.running if attempt.task == task)

    def next_attempt(self, places: int) -> Attempt | None:
        """Reruns, parts and backups go ahead of the queue, since the job will wait for them."""
        late = [a.task for a in self.running if a.number == 0 and self._tasks[a.task].aside]
        if len(self.running) >= 2 * places or len(self.running) - len(late) >= places:
            return None
        while self._again and not self._again[0].running:
            self._again.popleft()
        while self._in_parts and not _parts_waiting(self._in_parts[0]):
            self._in_parts.popleft()
        if urgent := self._again or self._in_parts:
            return Attempt(urgent[0].id, urgent[0].attempts)
        alone = [task for task in late if self._tasks[task].attempts == 1]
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
        elif task.parts and task.parts.waiting:
            task.parts.attempts.append(attempt.number)
        elif task.restarted:
            self._again.remove(task)
        else:
            task.backup, task.backup_started_at = attempt.number, now
            self._backups_left -= 1

    def split(self, task: TaskRecord, parts: int, now: float) -> list[Attempt]:
        """Returns the attempts to end. The first races on only if that keeps no task waiting."""
        dismissed = [a for a in self.attempts_of(task.id) if a.number or self.waiting]
        task.parts, task.split_at = AttemptGroup(parts, [a.number for a in dismissed]), now
        self._in_parts.append(task)
        self.splits_left -= 1
        for attempt in dismissed:
            self.lose(attempt)
        return dismissed

    def lose(self, attempt: Attempt) -> None:
        self.running.discard(attempt)
        task = self._tasks[attempt.task]
        if not task.running:
            return
        task.restarted |= attempt.number == 0
        if task.parts and task.is_part(attempt.number):
            task.parts.given_up = True
        spares = (task.backup, *task.parts.attempts) if task.parts else ()
        whole = [a for a in self.attempts_of(task.id) if a.number not in spares]
        if not whole and not task.in_parts and task not in self._again:
            self._again.append(task)


def _parts_waiting(task: TaskRecord) -> int:
    return task.parts.waiting if task.parts and task.running else 0
