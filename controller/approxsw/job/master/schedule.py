"""Which attempt runs next, and whether there is a place for it."""

from collections import deque

from approxsw.job.master.attempts import AttemptGroup, Reason
from approxsw.job.master.ledger import Ledger, TaskRecord
from approxsw.job.spec.plan import Attempt

# A cluster that is slow all over must not double its own load. Nor must a wrong predictor.
_SPARE_SHARE = 0.25
_MIN_SPARES = 2


class Schedule:
    """Queues groups of attempts. A marked task gives up its place, so it holds up no queue."""

    def __init__(self, ledger: Ledger, *, backups: bool) -> None:
        self._ledger = ledger
        self._tasks = ledger.tasks
        self._next_task = 0
        self.splits_left = max(int(_SPARE_SHARE * len(self._tasks)), _MIN_SPARES)
        self._backups_left = backups * self.splits_left
        self._urgent: deque[tuple[TaskRecord, AttemptGroup]] = deque()
        self.running: set[Attempt] = set()

    @property
    def waiting(self) -> int:
        """How many attempts are still to start, backups aside."""
        return sum(group.waiting for _, group in self._urgent) + len(self._tasks) - self._next_task

    def add(self, task: TaskRecord, group: AttemptGroup) -> None:
        """Puts a group ahead of the tasks that have not started, since the job will wait for it."""
        task.groups.append(group)
        self._urgent.append((task, group))

    def next_task(self, places: int) -> TaskRecord | None:
        """Returns the task that the next attempt is for, if there is a place for it."""
        late = [a.task for a in self.running if a.number == 0 and self._tasks[a.task].aside]
        if len(self.running) >= 2 * places or len(self.running) - len(late) >= places:
            return None
        while self._urgent and not self._urgent[0][1].waiting:
            self._urgent.popleft()
        if self._urgent:
            return self._urgent[0][0]
        alone = [task for task in late if len(self._tasks[task].groups) == 1]
        if alone and self._backups_left:
            return self._tasks[min(alone)]
        return self._tasks[self._next_task] if self.waiting and self._ledger.open_tasks else None

    def start(self, task: TaskRecord, now: float) -> Attempt:
        """Starts the attempt that `next_task` has just offered."""
        if not task.groups:
            task.groups.append(AttemptGroup(Reason.ORIGINAL, now))
            self._next_task += 1
        elif not self._urgent:
            task.groups.append(AttemptGroup(Reason.BACKUP, now))
            self._backups_left -= 1
        self.running.add(attempt := Attempt(task.id, task.attempts))
        next(group for group in task.groups if group.waiting).attempts.append(attempt.number)
        return attempt
