"""`approxsw worker`: lends this host to a master that was started by hand, for one job."""

import os
import socket
import time
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing import AuthenticationError
from multiprocessing.connection import answer_challenge, deliver_challenge

import approxsw
from approxsw.errors import InputError, JobError
from approxsw.job.link import Site
from approxsw.job.processes import Channel, fork, serve_until_closed
from approxsw.job.worker import serve_tasks
from approxsw.runtime import handshake
from approxsw.wire.packet import Address

_CONNECT_SECONDS = 5.0
_RETRY_SECONDS = 0.1


def work_for(master: Address, places: int, wait_seconds: float) -> None:
    """Returns when the job has ended."""
    secret = handshake.secret()
    children: dict[int, socket.socket] = {}
    with ExitStack() as stack:
        stack.callback(_wait_for, children)
        for number in range(2 * places):
            try:
                connection = _connect(master, 0 if children else wait_seconds)
                stack.callback(handshake.hang_up, connection)
                with handshake.channel_over(connection) as channel:
                    welcome = _introduce(channel, secret, is_spare=number >= places)
                    ip = connection.getsockname()[0]
                    children[fork(partial(_serve, welcome, Site(ip, ip), channel))] = connection
            except (OSError, EOFError) as error:
                if children:  # A short job can end before the last of us has joined it.
                    break
                raise JobError(
                    f"no master answers at {master[0]}:{master[1]}: {error or 'it hung up'}. "
                    "Start approxsw run --listen there, or raise --wait"
                ) from None
        _wait_for(children)


def _connect(master: Address, wait_seconds: float) -> socket.socket:
    give_up_at = time.monotonic() + wait_seconds
    while time.monotonic() < give_up_at:
        with suppress(OSError):
            return socket.create_connection(master, _CONNECT_SECONDS)
        time.sleep(_RETRY_SECONDS)
    return socket.create_connection(master, _CONNECT_SECONDS)


def _introduce(channel: Channel, secret: bytes, *, is_spare: bool) -> handshake.Welcome:
    if not channel.poll(_CONNECT_SECONDS):
        raise TimeoutError("it says nothing")
    try:
        answer_challenge(channel, secret)
        deliver_challenge(channel, secret)
    except (AuthenticationError, AssertionError):
        raise InputError(
            f"the master has another secret. Set {handshake.SECRET_VARIABLE} alike on both hosts"
        ) from None
    if (version := channel.recv()) != approxsw.__version__:
        raise InputError(f"the master runs ApproxSW {version}. Install the same here")
    channel.send(is_spare)
    welcome: handshake.Welcome = channel.recv()
    return welcome


def _serve(welcome: handshake.Welcome, site: Site, channel: Channel) -> None:
    os.setsid()
    serve_until_closed(partial(serve_tasks, welcome.plan, welcome.mapper, site), channel)


def _wait_for(children: dict[int, socket.socket]) -> None:
    while children:
        # The master must learn of a worker's death, which our copy of its socket would hide.
        if connection := children.pop(os.wait()[0], None):
            handshake.hang_up(connection)
