"""The master's side of workers that join it over the network: its TCP port, and their pool."""

import logging
import os
import pickle
import selectors
import socket
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import cycle
from multiprocessing import AuthenticationError

from approxsw.errors import InputError, JobError
from approxsw.job.spec import shipping
from approxsw.runtime.engines.pool import Pool, Welcome, Worker
from approxsw.runtime.engines.remote import handshake
from approxsw.runtime.engines.remote.handshake import Role
from approxsw.wire.packet import Address

log = logging.getLogger(__name__)


class Listener:
    """The master's TCP port, which authenticates and admits workers, and serves them files."""

    def __init__(
        self,
        address: Address,
        welcome: Welcome,
        secret: bytes,
        selector: selectors.BaseSelector,
        admit: Callable[[Worker, Role], None],
        dumps: Callable[[object], bytes] = pickle.dumps,
    ) -> None:
        sites = [[site] for site in welcome.sites] or [[]]
        self._welcomes = cycle([dumps(welcome._replace(sites=site)) for site in sites])
        try:
            self._listener = socket.create_server(address, backlog=512)
        except OSError as error:
            problem = f"cannot listen on {address[0]}:{address[1]}: {os.strerror(error.errno or 0)}"
            raise InputError(f"{problem}. Give --listen another port") from None
        self.port: int = self._listener.getsockname()[1]
        self._secret = secret
        self._admit = admit
        self._connections: set[socket.socket] = set()
        self._callbacks: deque[Callable[[], None]] = deque()
        self._wakeup, self._waker = socket.socketpair()
        selector.register(self._listener, selectors.EVENT_READ, self._accept)
        selector.register(self._wakeup, selectors.EVENT_READ, self._run_callback)

    def hand_over(self, errand: Callable[[], None]) -> None:
        """Has the master's thread call `errand`. Any thread may use this."""
        self._callbacks.append(errand)
        with suppress(OSError):  # The job has ended.
            self._waker.send(b"!")

    def close(self) -> None:
        for connection in (self._listener, self._wakeup, self._waker, *self._connections.copy()):
            handshake.hang_up(connection)

    def _run_callback(self) -> None:
        self._wakeup.recv(1)
        self._callbacks.popleft()()

    def _accept(self) -> None:
        connection, (host, _) = self._listener.accept()
        self._connections.add(connection)
        # On a thread, so that a caller who says nothing holds up no one.
        threading.Thread(target=self._greet, args=(connection, host), daemon=True).start()

    def _greet(self, connection: socket.socket, host: str) -> None:
        try:
            channel, role = handshake.greet(connection, self._secret)
            if role is Role.FILES:
                shipping.serve_files(channel)
            channel.send_bytes(next(self._welcomes))
            channel.recv()
        except (OSError, EOFError, AuthenticationError, AssertionError):
            self._connections.discard(connection)
            handshake.hang_up(connection)
            return
        worker = Worker(channel, host, lambda: f"on {host} has gone", lent=role is Role.LENT)
        self.hand_over(partial(self._admit, worker, role))


class JoinedPool(Pool):
    """Workers started by hand. Each place has a spare, for while a straggler holds the first."""

    def __init__(
        self, address: Address, welcome: Welcome, most_places: int, selector: selectors.BaseSelector
    ) -> None:
        super().__init__()
        self._listener = Listener(address, welcome, handshake.secret(), selector, self._admit)
        self._most_places = most_places
        self._alive = 0
        relay = welcome.sites[0].next_hop if welcome.sites else None
        log.info("waiting for: approxsw worker %s:%d", *(relay or address))

    def drop(self, worker: Worker) -> None:
        super().drop(worker)
        self._alive -= 1

    def expect(self, running: int, waiting: int) -> None:
        if waiting and self.places and not self._alive:
            raise JobError("every worker has gone, and tasks are left. Start the job again")

    def close(self) -> None:
        self._listener.close()

    def _admit(self, worker: Worker, role: Role) -> None:
        (self._idle.appendleft if role is Role.SPARE else self._idle.append)(worker)
        if role is Role.WORKER:
            self.places = min(self.places + 1, self._most_places)
        self._alive += 1
