"""Joins the core to sockets. The forwarding itself runs in `native/socket_ports.c`."""

import os
import socket
from collections.abc import Iterator, Mapping
from ipaddress import IPv4Address

from approxsw.softswitch import library
from approxsw.softswitch.core import Core
from approxsw.wire.constants import CPU_PORT

_RECEIVE_BUFFER_BYTES = 8 << 20
_LARGEST_FRAME_BYTES = 1 << 14


class Ports:
    """A switch's ports: the CPU's, loopback hosts', and sockets that carry whole frames."""

    def __init__(
        self, loopback_hosts: Mapping[int, str], frame_sockets: Mapping[int, socket.socket]
    ) -> None:
        self._cpu, self._cpu_inside = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._frame_sockets = {**frame_sockets, CPU_PORT: self._cpu_inside}
        self._ports = [library.Port(n, end.fileno(), 0) for n, end in self._frame_sockets.items()]

        self._loopback = socket.socket(type=socket.SOCK_DGRAM)
        self._loopback.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
        self._loopback.bind(("127.0.0.1", 0))
        self.loopback_port: int = self._loopback.getsockname()[1]
        for number, ip in loopback_hosts.items():
            self._ports.append(library.Port(number, -1, int(IPv4Address(ip))))

    def forward(self, core: Core) -> None:
        """Blocks until `close`."""
        ports = (library.Port * len(self._ports))(*self._ports)
        with self._cpu_inside, self._loopback:
            error = library.load().core_serve(
                core.handle, self._loopback.fileno(), ports, len(ports)
            )
        if error:
            raise OSError(error, os.strerror(error))

    def packet_out(self, frame: bytes) -> None:
        if 0 < len(frame) <= _LARGEST_FRAME_BYTES:
            self._cpu.send(frame)

    def packet_ins(self) -> Iterator[bytes]:
        with self._cpu:
            while frame := self._cpu.recv(_LARGEST_FRAME_BYTES):
                yield frame

    def close(self) -> None:
        self._cpu.shutdown(socket.SHUT_RDWR)
