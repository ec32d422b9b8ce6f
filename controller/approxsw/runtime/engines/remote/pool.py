"""The master's side of workers that join it over the network."""

import logging
import selectors
from collections import deque

from approxsw.errors import JobError
from approxsw.runtime.engines.pool import Pool, Welcome, Worker, pop_worker
from approxsw.runtime.engines.remote import handshake
from approxsw.runtime.engines.remote.handshake import Role
from approxsw.runtime.engines.remote.listener import Listener
from approxsw.wire.packet import Address

log = logging.getLogger(__name__)


class RemotePool(Pool):
    """A pool whose workers come to it."""

    def __init__(self) -> None:
        self._idle: deque[Worker] = deque()

    @property
    def has_worker(self) -> bool:
        return bool(self._idle)

    def take(self, avoid: str | None) -> Worker:
        return pop_worker(self._idle, avoid) or self._idle.pop()

    def give_back(self, worker: Worker) -> None:
        self._idle.append(worker)

    def drop(self, worker: Worker) -> None:
        if worker in self._idle:
            self._idle.remove(worker)


class JoinedPool(RemotePool):
    """Workers started by hand. Each place has a spare, for while a straggler holds the first."""

    def __init__(
        self,
        address: Address,
        welcome: Welcome,
        most_places: int,
        selector: selectors.BaseSelector,
    ) -> None:
        super().__init__()
        self._listener = Listener(address, welcome, handshake.secret(), selector, self._admit)
        self._most_places = most_places
        self._joined_places = 0
        self._alive = 0
        relay = welcome.sites[0].next_hop if welcome.sites else None
        log.info("waiting for: approxsw worker %s:%d", *(relay or address))

    @property
    def places(self) -> int:
        return min(self._joined_places, self._most_places)

    def drop(self, worker: Worker) -> None:
        super().drop(worker)
        self._alive -= 1

    def expect(self, running: int, waiting: int) -> None:
        if waiting and self._joined_places and not self._alive:
            raise JobError("every worker has gone, and tasks are left. Start the job again")

    def close(self) -> None:
        self._listener.close()

    def _admit(self, worker: Worker, role: Role) -> None:
        (self._idle.appendleft if role is Role.SPARE else self._idle.append)(worker)
        self._joined_places += role is Role.WORKER
        self._alive += 1
