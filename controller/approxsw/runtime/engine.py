"""The local engine: worker processes, forked as the master needs them and then reused."""

import selectors
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import cycle

from approxsw.errors import ApproxSWError, JobError
from approxsw.job.link import Site
from approxsw.job.master import Master
from approxsw.job.plan import Attempt
from approxsw.job.processes import Channel, Child, describe_exit
from approxsw.job.splits import Split
from approxsw.job.worker import Ask, Ended, Reading, Start, Terminate


class Engine:
    def __init__(
        self,
        master: Master,
        splits: Sequence[Split],
        serve: Callable[[Site, Channel], None],
        sites: Sequence[Site],
        selector: selectors.BaseSelector,
    ) -> None:
        self._master = master
        self._splits = splits
        self._serve = serve
        self._sites = cycle(sites)
        self._selector = selector
        self._workers: list[Child] = []
        self._idle: list[Child] = []
        self._busy: dict[Attempt, Child] = {}
        self.readings: dict[Attempt, Reading] = {}

    def dispatch(self, clock: Callable[[], float]) -> None:
        for attempt in self._master.take_terminations():
            if attempt in self._busy:
                _order(self._busy[attempt], Terminate(attempt))
        while (next_attempt := self._master.start_next(clock())) is not None:
            worker = self._busy[next_attempt] = self._idle.pop() if self._idle else self._hire()
            _order(worker, Start(next_attempt, self._splits[next_attempt.task]))

    def ask_for_readings(self) -> None:
        for worker in self._busy.values():
            _order(worker, Ask())

    def close(self) -> None:
        for worker in self._workers:
            worker.ask_to_end()
        for worker in self._workers:
            worker.wait()

    def _hire(self) -> Child:
        try:
            worker = Child(partial(self._serve, next(self._sites)))
        except OSError as error:
            raise JobError(f"cannot start a worker: {error.strerror}. Lower --workers") from None
        self._workers.append(worker)
        self._selector.register(worker.channel, selectors.EVENT_READ, partial(self._hear, worker))
        return worker

    def _hear(self, worker: Child) -> None:
        try:
            message = worker.channel.recv()
        except (EOFError, OSError):
            self._workers.remove(worker)
            tasks = "".join(
                f" of task {a.task}" for a, busy in self._busy.items() if busy is worker
            )
            raise JobError(f"the worker{tasks} {describe_exit(worker.wait())}") from None
        if isinstance(message, ApproxSWError):
            raise message
        if isinstance(message, Ended):
            self._idle.append(self._busy.pop(message.attempt))
            self.readings.pop(message.attempt, None)
            self._master.ended(message.attempt)
        else:
            self.readings[message.attempt] = message


def _order(worker: Child, order: object) -> None:
    # A worker that has died is noticed when its channel is next read.
    with suppress(OSError):
        worker.channel.send(order)
