"""How a worker that was started by hand meets its master.

Each runs what the other sends, so both first prove that they know a shared secret.
"""

import os
import secrets
import socket
from contextlib import suppress
from ipaddress import IPv4Address
from multiprocessing.connection import Connection
from typing import NamedTuple

from approxsw.errors import InputError
from approxsw.job.mappers import Mapper
from approxsw.job.plan import Plan
from approxsw.runtime import registry
from approxsw.wire.packet import Address

DEFAULT_PORT = 27135
SECRET_VARIABLE = "APPROXSW_SECRET"


class Welcome(NamedTuple):
    """The master's second message, after its version."""

    plan: Plan
    mapper: Mapper | None


def parse_address(text: str) -> Address:
    host, colon, port = text.partition(":")
    with suppress(ValueError):
        number = int(port) if colon else DEFAULT_PORT
        if 0 < number < 1 << 16 and not IPv4Address(host).is_unspecified:
            return host, number
    raise InputError(f"{text} is not the master's IPv4 address, such as 10.0.0.1 or 10.0.0.1:9000")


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
    return Connection(os.dup(connection.fileno()))


def hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
