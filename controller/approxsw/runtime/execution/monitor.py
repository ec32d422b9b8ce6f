"""Checks a running job from time to time: for the display, and to notice that it has stalled."""

from approxsw.errors import stalled
from approxsw.job.progress import Progress, RunningTask
from approxsw.runtime.execution.dispatcher import Dispatcher

_DISPLAY_SECONDS = 0.1
_CHECKS_PER_TIMEOUT = 8


class Monitor:
    """Shows a job's progress, and fails the job if nothing moves for `--stall-timeout`."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._ledger = dispatcher.master.ledger
        self._splits = dispatcher.job.splits
        self._timeout = dispatcher.job.options.stall_timeout
        self._on_progress = dispatcher.job.options.on_progress
        longest = _DISPLAY_SECONDS if self._on_progress else 60
        self._interval = min(self._timeout / _CHECKS_PER_TIMEOUT, longest)
        self._last_seen: object = None
        self._still_seconds = 0.0
        self.wake_at = 0.0

    def step(self, now: float) -> None:
        if now < self.wake_at:
            return
        self.wake_at = now + self._interval
        seen = self._ledger.open_tasks, dict(self._dispatcher.statuses)
        # Counted in checks, so that time for which the whole job was suspended is no stall.
        self._still_seconds = self._still_seconds + self._interval if seen == self._last_seen else 0
        self._last_seen = seen
        if self._still_seconds >= self._timeout:
            raise stalled(self._timeout, self._stage())
        self.show(now)
        self._dispatcher.ask_for_statuses()

    def show(self, now: float) -> None:
        if not self._on_progress:
            return
        running = []
        for attempt, status in sorted(self._dispatcher.statuses.items()):
            task = self._ledger.tasks[attempt.task]
            if task.started_at is not None and task.running:
                name, seconds = str(self._splits[task.id]), now - task.started_at
                running.append(
                    RunningTask(task.id, name, seconds, status.records, task.marked, status.status)
                )
        total = len(self._ledger.tasks)
        self._on_progress(Progress(total, total - self._ledger.open_tasks, running))

    def _stage(self) -> str:
        if not self._ledger.open_tasks:
            return "the reduce stage: a reducer does not answer"
        for status in self._dispatcher.statuses.values():
            if status.delivering:
                return f"the shuffle stage: task {status.attempt.task} gets no answer"
        stuck = [task.id for task in self._ledger.tasks if task.running]
        if not stuck:
            return "the map stage: no worker has joined"
        tasks = ", ".join(f"task {task} ({self._splits[task]})" for task in stuck[:3])
        more = f" and {len(stuck) - 3} more" if len(stuck) > 3 else ""
        return f"the map stage: no output from {tasks}{more}"
