"""A host's UDP socket. It keeps the next hop apart from the destination."""

import ctypes
import errno
import os
import random
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache

from approxsw.errors import InputError, JobError
from approxsw.wire.constants import SERVICE_PORTS
from approxsw.wire.packet import Address, MalformedPacketError, Outgoing, Packet, pack, unpack

_RECEIVE_BUFFER_BYTES = 4 << 20
_DATAGRAM_BYTES = 2048
FAR_END_BYTES = 6
# A busy sender must not keep the receiver from answering.
_BURST_PACKETS = 32


@dataclass(frozen=True)
class Site:
    """Where a host's processes run."""

    name: str
    ip: str
    next_hop: Address | None = None
    """The embedded switch's socket. Without one, the kernel finds the way."""
    namespace: str | None = None
    """The path of the host's network namespace."""

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Enters the host's namespace, for the sockets and processes that this thread makes."""
        if self.namespace is None:
            yield
            return
        with open("/proc/thread-self/ns/net", "rb") as home, open(self.namespace, "rb") as host:
            _set_namespace(host.fileno())
            try:
                yield
            finally:
                _set_namespace(home.fileno())


class Link:
    """A non-blocking UDP socket that sends and receives our packets."""

    def __init__(self, site: Site, *, service: bool = False) -> None:
        """Binds it. A `service` (master or reducer) takes a port that the switch knows as ours."""
        self._relayed = site.next_hop is not None
        with site.entered():
            self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        self._bind(site.ip, random.sample(SERVICE_PORTS, len(SERVICE_PORTS)) if service else [0])
        self.address: Address = self._socket.getsockname()
        if site.next_hop is not None:
            # The kernel then refuses whatever has not come through the switch.
            self._socket.connect(site.next_hop)
        self.malformed_packets = 0

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def send(self, outgoing: Iterable[Outgoing]) -> None:
        for destination, packet in outgoing:
            # A packet that cannot leave is a lost packet, and is sent again like one.
            with suppress(OSError):
                if self._relayed:
                    self._socket.send(_pack_address(destination) + pack(packet))
                else:
                    self._socket.sendto(pack(packet), destination)

    def receive(self, handle: Callable[[Address, Packet], None]) -> None:
        for _ in range(_BURST_PACKETS):
            try:
                datagram, source = self._socket.recvfrom(_DATAGRAM_BYTES)
            except OSError:  # Nothing has come, or only the error for a lost packet.
                return
            try:
                if self._relayed:
                    far_end, datagram = datagram[:FAR_END_BYTES], datagram[FAR_END_BYTES:]
                    source = socket.inet_ntoa(far_end[:4]), int.from_bytes(far_end[4:])
                handle(source, unpack(datagram))
            except MalformedPacketError:
                self.malformed_packets += 1

    def _bind(self, ip: str, ports: Iterable[int]) -> None:
        for port in ports:
            try:
                return self._socket.bind((ip, port))
            except OSError as error:
                reason = error
                if error.errno != errno.EADDRINUSE:
                    break
        self.close()
        if reason.errno == errno.EADDRNOTAVAIL:
            raise InputError(f"{ip} is not an address of this host")
        raise JobError(f"cannot open a UDP port on {ip}: {reason.strerror}")


@lru_cache(maxsize=1024)
def _pack_address(address: Address) -> bytes:
    return socket.inet_aton(address[0]) + address[1].to_bytes(2)


def _set_namespace(descriptor: int) -> None:
    # os.setns needs Python 3.12.
    if ctypes.CDLL(None, use_errno=True).setns(descriptor, 0):
        raise JobError(f"cannot enter a host's network: {os.strerror(ctypes.get_errno())}")
