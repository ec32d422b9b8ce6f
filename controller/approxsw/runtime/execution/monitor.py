"""Looks at a running job from time to time: for the display, and to notice that it has stalled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from approxsw.errors import stalled
from approxsw.job.input.splits import Split
from approxsw.job.master.ledger import Ledger
from approxsw.runtime.execution.dispatcher import Dispatcher

_DISPLAY_SECONDS = 0.1
_LOOKS_A_TIMEOUT = 8


@dataclass(frozen=True)
class RunningTask:
    id: int
    input: str
    seconds: float
    records: int
    marked: bool
    status: str | None = None
    """Its mapper's latest status line."""


@dataclass(frozen=True)
class Progress:
    tasks: int
    closed: int
    running: Sequence[RunningTask]


OnProgress = Callable[[Progress], None]


class Monitor:
    def __init__(
        self,
        ledger: Ledger,
        engine: Dispatcher,
        splits: Sequence[Split],
        stall_timeout: float,
        on_progress: OnProgress | None,
    ) -> None:
        self._ledger = ledger
        self._engine = engine
        self._splits = splits
        self._timeout = stall_timeout
        self._on_progress = on_progress
        self._interval = min(
            stall_timeout / _LOOKS_A_TIMEOUT, _DISPLAY_SECONDS if on_progress else 60
        )
        self._last_seen: object = None
        self._still_seconds = 0.0
        self.wake_at = 0.0

    def step(self, now: float) -> None:
        if now < self.wake_at:
            return
        self.wake_at = now + self._interval
        seen = self._ledger.open_tasks, dict(self._engine.readings)
        # Counted in looks, so that time for which the whole job was suspended is no stall.
        self._still_seconds = self._still_seconds + self._interval if seen == self._last_seen else 0
        self._last_seen = seen
        if self._still_seconds >= self._timeout:
            raise stalled(self._timeout, self._stage())
        self.show(now)
        self._engine.ask_for_readings()

    def show(self, now: float) -> None:
        if self._on_progress:
            self._on_progress(self._progress(now))

    def _stage(self) -> str:
        if not self._ledger.open_tasks:
            return "the reduce stage: a reducer does not answer"
        for reading in self._engine.readings.values():
            if reading.delivering:
                return f"the shuffle stage: task {reading.attempt.task} gets no answer"
        stuck = [task.id for task in self._ledger.tasks if task.running]
        if not stuck:
            return "the map stage: no worker has joined"
        tasks = ", ".join(f"task {task} ({self._splits[task]})" for task in stuck[:3])
        more = f" and {len(stuck) - 3} more" if len(stuck) > 3 else ""
        return f"the map stage: no output from {tasks}{more}"

    def _progress(self, now: float) -> Progress:
        running = []
        for attempt, reading in sorted(self._engine.readings.items()):
            task = self._ledger.tasks[attempt.task]
            if task.started_at is not None and task.running:
                name, seconds = str(self._splits[task.id]), now - task.started_at
                running.append(
                    RunningTask(
                        task.id, name, seconds, reading.records, task.marked, reading.status
                    )
                )
        total = len(self._ledger.tasks)
        return Progress(total, total - self._ledger.open_tasks, running)
