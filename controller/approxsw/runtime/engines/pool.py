"""Where a job's workers come from."""

from collections.abc import Callable, MutableSequence, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import Protocol

from approxsw.errors import JobError
from approxsw.job.processes import Channel, Child, describe_exit
from approxsw.job.transport.udp import Site


@dataclass(frozen=True, eq=False)
class Worker:
    channel: Channel
    host: str
    fate: Callable[[], str]
    """Says how the worker has ended, once its channel has closed."""
    lent: bool = False
    """It is ours for one attempt at a time, and says when it is ready for another."""


class Pool(Protocol):
    @property
    def places(self) -> int:
        """How many unmarked tasks may run at once."""

    @property
    def has_worker(self) -> bool: ...

    def take(self, avoid: str | None) -> Worker:
        """A worker on another host than `avoid`, if there is one: the host may be the fault."""

    def give_back(self, worker: Worker) -> None: ...

    def drop(self, worker: Worker) -> None:
        """It has died."""

    def expect(self, running: int, waiting: int) -> None:
        """Tells of the job's attempts, for a pool that must ask for its workers in advance."""
        return

    def close(self) -> None: ...


def pop_worker(idle: MutableSequence[Worker], avoid: str | None) -> Worker | None:
    worker = next((worker for worker in reversed(idle) if worker.host != avoid), None)
    if worker:
        idle.remove(worker)
    return worker


class ForkedPool(Pool):
    """Processes on this machine, forked as they are needed and then reused."""

    def __init__(
        self, serve: Callable[[Site, Channel], None], sites: Sequence[Site], places: int
    ) -> None:
        self._places = places
        self._serve = serve
        self._sites = cycle(sites)
        self._one_host = len(sites) == 1
        self._children: list[Child] = []
        self._idle: list[Worker] = []

    @property
    def places(self) -> int:
        return self._places

    @property
    def has_worker(self) -> bool:
        return True

    def take(self, avoid: str | None) -> Worker:
        avoid = None if self._one_host else avoid
        if worker := pop_worker(self._idle, avoid):
            return worker
        site = next(site for site in self._sites if site.name != avoid)
        try:
            child = Child(partial(self._serve, site))
        except OSError as error:
            raise JobError(f"cannot start a worker: {error.strerror}. Lower --workers") from None
        self._children.append(child)
        return Worker(child.channel, site.name, partial(self._bury, child))

    def give_back(self, worker: Worker) -> None:
        self._idle.append(worker)

    def drop(self, worker: Worker) -> None:
        if worker in self._idle:
            self._idle.remove(worker)

    def close(self) -> None:
        for child in self._children:
            child.ask_to_end()
        for child in self._children:
            child.wait()

    def _bury(self, child: Child) -> str:
        self._children.remove(child)
        return describe_exit(child.wait())
