"""Carries the master's orders to a pool's workers, and their news back."""

import logging
import selectors
import time
from collections.abc import Sequence
from functools import partial

from approxsw.errors import ApproxSWError, JobError
from approxsw.job.master import Master
from approxsw.job.plan import Attempt
from approxsw.job.processes import tell
from approxsw.job.splits import Split
from approxsw.job.worker import Ask, Ended, Reading, Start, Terminate
from approxsw.runtime.pools import Pool, Worker

log = logging.getLogger(__name__)


class Engine:
    def __init__(
        self,
        master: Master,
        splits: Sequence[Split],
        reruns: Sequence[int],
        pool: Pool,
        selector: selectors.BaseSelector,
    ) -> None:
        self._master = master
        self._splits = splits
        self._reruns = reruns
        self._pool = pool
        self._selector = selector
        self._busy: dict[Attempt, Worker] = {}
        self.readings: dict[Attempt, Reading] = {}

    def dispatch(self) -> None:
        master, pool = self._master, self._pool
        for loser in master.take_terminations():
            if loser in self._busy:
                tell(self._busy[loser].channel, Terminate(loser))
        while pool.has_worker and (attempt := master.start_next(time.monotonic(), pool.places)):
            task = master.ledger.tasks[attempt.task]
            worker = self._busy[attempt] = pool.take(avoid=task.host)
            task.host = task.host or worker.host
            self._selector.register(
                worker.channel, selectors.EVENT_READ, partial(self._hear, attempt)
            )
            known_as = Attempt(self._reruns[task.id], 1) if self._reruns else attempt
            tell(worker.channel, Start(attempt, self._splits[task.id], known_as))

    def ask_for_readings(self) -> None:
        for worker in self._busy.values():
            tell(worker.channel, Ask())

    def _hear(self, attempt: Attempt) -> None:
        worker = self._busy[attempt]
        try:
            message = worker.channel.recv()
        except (EOFError, OSError):
            raise JobError(f"the worker of task {attempt.task} {worker.fate()}") from None
        if isinstance(message, ApproxSWError):
            # Two attempts at once can fall out over a file, where one alone would succeed.
            if not (attempt.number or self._master.ledger.tasks[attempt.task].backup_won):
                raise message
            log.warning("going on with the other attempt of task %d: %s", attempt.task, message)
            self._forget(attempt)  # Its worker has ended with it.
        elif isinstance(message, Ended):
            self._pool.give_back(self._forget(attempt))
        else:
            self.readings[attempt] = message

    def _forget(self, attempt: Attempt) -> Worker:
        worker = self._busy.pop(attempt)
        self._selector.unregister(worker.channel)
        self.readings.pop(attempt, None)
        self._master.ended(attempt)
        return worker
