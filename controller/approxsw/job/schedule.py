"""Which attempt runs next, and whether there is a place for it."""

from approxsw.job.ledger import Ledger
from approxsw.job.plan import Attempt


class Schedule:
    """A marked task gives up its place, so a straggler holds up no queue."""

    def __init__(self, ledger: Ledger) -> None:
        self._tasks = ledger.tasks
        self._next_task = 0
        self.running: set[Attempt] = set()

    def next_attempt(self, places: int) -> Attempt | None:
        if self._next_task == len(self._tasks) or len(self.running) >= 2 * places:
            return None
        places_taken = sum(not self._tasks[attempt.task].marked for attempt in self.running)
        return Attempt(self._next_task) if places_taken < places else None

    def start(self, attempt: Attempt, now: float) -> None:
        self.running.add(attempt)
        self._tasks[attempt.task].started_at = now
        self._next_task += 1
