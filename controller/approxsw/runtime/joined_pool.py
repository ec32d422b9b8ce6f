"""The master's side of workers that were started by hand."""

import logging
import os
import selectors
import socket
import threading
from collections import deque
from multiprocessing import AuthenticationError
from multiprocessing.connection import answer_challenge, deliver_challenge

import approxsw
from approxsw.errors import InputError
from approxsw.runtime import handshake
from approxsw.runtime.pools import Worker, pop_worker
from approxsw.wire.packet import Address

log = logging.getLogger(__name__)


class JoinedPool:
    """Each place comes with a spare worker, which serves while a straggler holds the first."""

    def __init__(
        self,
        address: Address,
        welcome: handshake.Welcome,
        most_places: int,
        selector: selectors.BaseSelector,
    ) -> None:
        self._secret = handshake.secret()
        try:
            self._listener = socket.create_server(address, backlog=512)
        except OSError as error:
            problem = f"cannot listen on {address[0]}:{address[1]}: {os.strerror(error.errno or 0)}"
            raise InputError(f"{problem}. Give --listen another port") from None
        self._welcome = welcome
        self._most_places = most_places
        self._joined_places = 0
        self._connections: list[socket.socket] = []
        self._arrivals: deque[tuple[Worker, bool]] = deque()
        self._idle: deque[Worker] = deque()
        self._bell, self._bell_pull = socket.socketpair()
        selector.register(self._listener, selectors.EVENT_READ, self._accept)
        selector.register(self._bell, selectors.EVENT_READ, self._admit)
        log.info("waiting for: approxsw worker %s:%d", *address)

    @property
    def places(self) -> int:
        return min(self._joined_places, self._most_places)

    @property
    def has_worker(self) -> bool:
        return bool(self._idle)

    def take(self, avoid: str | None) -> Worker:
        return pop_worker(self._idle, avoid) or self._idle.pop()

    def give_back(self, worker: Worker) -> None:
        self._idle.append(worker)

    def close(self) -> None:
        for connection in (self._listener, self._bell, self._bell_pull, *self._connections):
            handshake.hang_up(connection)

    def _accept(self) -> None:
        connection, (host, _) = self._listener.accept()
        self._connections.append(connection)
        # On a thread, so that a caller who says nothing holds up no one.
        threading.Thread(target=self._greet, args=(connection, host), daemon=True).start()

    def _greet(self, connection: socket.socket, host: str) -> None:
        try:
            channel = handshake.channel_over(connection)
            deliver_challenge(channel, self._secret)
            answer_challenge(channel, self._secret)
            channel.send(approxsw.__version__)
            is_spare = channel.recv()
            channel.send(self._welcome)
            self._arrivals.append((Worker(channel, host, lambda: f"on {host} has gone"), is_spare))
            self._bell_pull.send(b"!")
        except (OSError, EOFError, AuthenticationError, AssertionError):
            handshake.hang_up(connection)

    def _admit(self) -> None:
        self._bell.recv(1)
        worker, is_spare = self._arrivals.popleft()
        (self._idle.appendleft if is_spare else self._idle.append)(worker)
        self._joined_places += not is_spare
