"""How a worker in another process, or on another machine, meets its master.

Each runs what the other sends, so both first prove that they know a shared secret.
"""

import os
import secrets
import socket
from collections.abc import Sequence
from contextlib import suppress
from enum import Enum, auto
from ipaddress import IPv4Address
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, answer_challenge, deliver_challenge
from typing import NamedTuple

import approxsw
from approxsw.errors import InputError
from approxsw.job.spec.commands import Mapper
from approxsw.job.spec.plan import JobPlan
from approxsw.job.spec.shipping import ShippedFiles
from approxsw.job.transport.udp import Site
from approxsw.runtime.daemons import registry
from approxsw.wire.packet import Address

DEFAULT_PORT = 27135
SECRET_VARIABLE = "APPROXSW_SECRET"
_CONNECT_SECONDS = 5.0
_KEEPALIVE_SECONDS = 30


class Role(Enum):
    WORKER = auto()
    SPARE = auto()
    LENT = auto()
    FILES = auto()
    """A second connection, over which a worker asks for files."""


class Welcome(NamedTuple):
    """The master's answer to a worker's role. The worker says None once it can work."""

    plan: JobPlan
    mapper: Mapper | None
    sites: Sequence[Site] = ()
    """Each worker is given one. Without any, it sends from its own address."""
    shipped: ShippedFiles | None = None


def parse_address(
    text: str, default_port: int = DEFAULT_PORT, *, any_host: bool = False
) -> Address:
    host, colon, port = text.partition(":")
    with suppress(ValueError):
        number = int(port) if colon else default_port
        if bool(colon) <= number < 1 << 16 and IPv4Address(host).is_unspecified <= any_host:
            return host, number
    raise InputError(f"{text} is not the master's IPv4 address, such as 10.0.0.1 or 10.0.0.1:9000")


def connect(master: Address) -> socket.socket:
    return socket.create_connection(master, _CONNECT_SECONDS)


def introduce(connection: socket.socket, secret: bytes, role: Role) -> Connection:
    """The worker's half."""
    connection.settimeout(_CONNECT_SECONDS)
    connection.recv(1, socket.MSG_PEEK)
    channel = channel_over(connection)
    try:
        answer_challenge(channel, secret)
        deliver_challenge(channel, secret)
    except (AuthenticationError, AssertionError):
        raise InputError(
            f"the master has another secret. Set {SECRET_VARIABLE} alike on both hosts"
        ) from None
    if (version := channel.recv()) != approxsw.__version__:
        here = f"{socket.gethostname()} has {approxsw.__version__}"
        raise InputError(f"the master runs ApproxSW {version}, and {here}. Install the same there")
    channel.send(role)
    return channel


def greet(connection: socket.socket, secret: bytes) -> tuple[Connection, Role]:
    """The master's half."""
    channel = channel_over(connection)
    deliver_challenge(channel, secret)
    answer_challenge(channel, secret)
    channel.send(approxsw.__version__)
    return channel, channel.recv()


def secret() -> bytes:
    """One user's processes on one machine, Mininet's hosts included, share it through a file."""
    if given := os.environ.get(SECRET_VARIABLE):
        return os.fsencode(given)
    path = registry.folder() / "secret"
    draft = path.with_name(f"secret-{os.getpid()}")
    draft.write_text(secrets.token_hex(32), "ascii")
    with suppress(FileExistsError):
        path.hardlink_to(draft)
    draft.unlink()
    return path.read_bytes()


def channel_over(connection: socket.socket) -> Connection:
    """The socket stays open beside it, so that either end can be shut down at any time."""
    connection.settimeout(None)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option in (socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL):
        connection.setsockopt(socket.IPPROTO_TCP, option, _KEEPALIVE_SECONDS)
    return Connection(os.dup(connection.fileno()))


def hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
