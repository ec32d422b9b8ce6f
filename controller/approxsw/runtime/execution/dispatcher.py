"""Carries the master's orders to a pool's workers, and their news back."""

import logging
import selectors
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

from approxsw.errors import ApproxSWError, InputError, JobError
from approxsw.job.input.splits import Split
from approxsw.job.master.ledger import TaskRecord
from approxsw.job.master.master import Master
from approxsw.job.pipes.stderr import Reported
from approxsw.job.processes import KilledError, tell
from approxsw.job.spec.plan import Attempt
from approxsw.job.worker.messages import (
    Ask,
    AttemptStatus,
    Ended,
    Ready,
    Start,
    StepAside,
    Terminate,
)
from approxsw.prediction.long_tasks import Splitter
from approxsw.runtime.engines.pool import Pool, Worker

# A task that takes more workers than this with it is probably the cause.
RERUNS_AFTER_KILLS = 3
_LAST_WORDS_SECONDS = 2.0

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(
        self,
        master: Master,
        splits: Sequence[Split],
        reruns: Sequence[int],
        pool: Pool,
        selector: selectors.BaseSelector,
        retries: int = 0,
        splitter: Splitter | None = None,
    ) -> None:
        self._master = master
        self._splits = splits
        self._reruns = reruns
        self._pool = pool
        self._selector = selector
        self._retries = retries
        self._splitter = splitter
        self._parts: dict[int, list[Split]] = {}
        self._parts_reported: defaultdict[int, list[Reported]] = defaultdict(list)
        self._busy: dict[Attempt, Worker] = {}
        self._known: dict[Worker, Attempt | None] = {}
        self._kills: Counter[int] = Counter()
        self._failures: Counter[int] = Counter()
        self.readings: dict[Attempt, AttemptStatus] = {}
        self.reported = Reported()
        """The counters of the attempts that have won."""

    def dispatch(self) -> None:
        master, pool = self._master, self._pool
        for task in master.take_glimpsed():
            self._split_if_long(task)
        for loser in master.take_terminations():
            self._tell(loser, Terminate(loser))
        for late in master.take_marked():
            self._tell(late, StepAside())
        while pool.has_worker and (attempt := master.start_next(time.monotonic(), pool.places)):
            self._start(attempt)
        pool.expect(len(self._busy), master.schedule.waiting)

    def ask_for_readings(self) -> None:
        for worker in self._busy.values():
            tell(worker.channel, Ask())

    def wait_for_counters(self) -> None:
        """The last winners' verdicts may be lost, so they are told over their channels."""
        tasks, give_up_at = self._master.ledger.tasks, time.monotonic() + _LAST_WORDS_SECONDS
        winners = [a for a in self._busy if tasks[a.task].won_with(a.number)]
        for attempt in winners:
            self._tell(attempt, Terminate(attempt))
        for attempt in winners:
            worker = self._busy[attempt]
            while attempt in self._busy and worker.channel.poll(give_up_at - time.monotonic()):
                self._hear(worker)

    def _split_if_long(self, task: TaskRecord) -> None:
        split, master = self._splits[task.id], self._master
        if (
            self._splitter
            and task.glimpse
            and (wanted := self._splitter.judge(split, task.glimpse))
        ):
            task.long = True
            count = min(wanted, self._pool.places) if master.schedule.splits_left else 1
            if len(parts := self._splitter.cut(split, count)) > 1:
                self._parts[task.id] = parts
                master.split(task, len(parts), time.monotonic())

    def _start(self, attempt: Attempt) -> None:
        task = self._master.ledger.tasks[attempt.task]
        split, avoid = self._splits[task.id], task.host
        if task.parts and task.is_part(attempt.number):
            split, avoid = self._parts[task.id][len(task.parts.attempts) - 1], None
        worker = self._busy[attempt] = self._pool.take(avoid)
        task.host = task.host or worker.host
        if worker not in self._known:
            self._selector.register(
                worker.channel, selectors.EVENT_READ, partial(self._hear, worker)
            )
        self._known[worker] = attempt
        known_as = Attempt(self._reruns[task.id], attempt.number + 1) if self._reruns else attempt
        order = Start(attempt, split, known_as, self._master.pushed_back)
        tell(worker.channel, order)

    def _tell(self, attempt: Attempt, order: object) -> None:
        if attempt in self._busy:
            tell(self._busy[attempt].channel, order)

    def _hear(self, worker: Worker) -> None:
        try:
            message = worker.channel.recv()
        except (EOFError, OSError):
            self._bury(worker)
            return
        match message:
            case AttemptStatus():
                self.readings[message.attempt] = message
            case Ended():
                self._forget(message.attempt)
                if not worker.lent:
                    self._pool.give_back(worker)
                self._end(message)
            case Ready():
                self._pool.give_back(worker)
            case _:
                raise message

    def _bury(self, worker: Worker) -> None:
        self._selector.unregister(worker.channel)
        attempt, fate = self._known[worker], worker.fate()
        if attempt:
            self._forget(attempt)
            self._fail(attempt, KilledError(f"the worker of task {attempt.task} {fate}"))
        del self._known[worker]
        self._pool.drop(worker)

    def _forget(self, attempt: Attempt) -> None:
        self._known[self._busy.pop(attempt)] = None
        self.readings.pop(attempt, None)
        self._master.ended(attempt)

    def _end(self, ended: Ended) -> None:
        task = self._master.ledger.tasks[ended.attempt.task]
        if ended.failure:
            self._fail(ended.attempt, ended.failure)
            return
        number, said = ended.attempt.number, [ended.reported] if ended.reported else []
        if task.is_part(number):  # Parts count only if all of them finish.
            self._parts_reported[task.id] += said
            said = self._parts_reported.pop(task.id) if task.won_with(number) else []
        for reported in said if task.won_with(number) else ():
            self.reported.count(reported.counters)
            task.status = reported.status

    def _fail(self, attempt: Attempt, error: ApproxSWError) -> None:
        master = self._master
        task = master.ledger.tasks[attempt.task]
        if not task.running or task.is_dismissed(attempt.number):
            return
        if task.is_part(attempt.number):
            if task.in_parts:
                log.warning("task %d goes on whole, since a part has failed: %s", task.id, error)
                master.lost(attempt, time.monotonic())
            return
        # Two attempts at once can fall out over a file, where one alone would succeed.
        if attempt.number == task.backup and master.schedule.attempts_of(task.id):
            log.warning("going on with the other attempt of task %d: %s", task.id, error)
            return
        killed = isinstance(error, KilledError)
        tally = self._kills if killed else self._failures
        tally[task.id] += 1
        allowed = max(self._retries, RERUNS_AFTER_KILLS * killed)
        if isinstance(error, InputError) or not allowed:
            raise error
        if tally[task.id] > allowed:
            raise JobError(f"giving up after {task.attempts} attempts: {error}")
        log.warning("running task %d again: %s", task.id, error)
        master.lost(attempt, time.monotonic())
