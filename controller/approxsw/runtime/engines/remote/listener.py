"""The master's TCP port: it greets workers that call, and serves them files."""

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

from approxsw.errors import InputError
from approxsw.job.spec import shipping
from approxsw.runtime.engines.pool import Welcome, Worker
from approxsw.runtime.engines.remote import handshake
from approxsw.runtime.engines.remote.handshake import Role
from approxsw.wire.packet import Address


class Listener:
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
        self._errands: deque[Callable[[], None]] = deque()
        self._bell, self._bell_pull = socket.socketpair()
        selector.register(self._listener, selectors.EVENT_READ, self._accept)
        selector.register(self._bell, selectors.EVENT_READ, self._run_errand)

    def hand_over(self, errand: Callable[[], None]) -> None:
        """From any thread, to the master's."""
        self._errands.append(errand)
        with suppress(OSError):  # The job has ended.
            self._bell_pull.send(b"!")

    def close(self) -> None:
        for connection in (self._listener, self._bell, self._bell_pull, *self._connections.copy()):
            handshake.hang_up(connection)

    def _run_errand(self) -> None:
        self._bell.recv(1)
        self._errands.popleft()()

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
