"""Hosts, switches and the links between them."""

import socket
from dataclasses import dataclass
from typing import NamedTuple


class Port(NamedTuple):
    switch: str
    number: int

    def __str__(self) -> str:
        return f"{self.switch}-p{self.number}"


@dataclass(frozen=True)
class Host:
    name: str
    ip: str
    mac: int
    port: Port


@dataclass(frozen=True)
class Topology:
    switches: tuple[str, ...]
    hosts: tuple[Host, ...]
    trunks: tuple[tuple[Port, Port], ...] = ()

    def host_at(self, ip: str) -> Host | None:
        return next((host for host in self.hosts if host.ip == ip), None)


@dataclass(frozen=True)
class Target:
    """Where a switch's P4Runtime server is."""

    name: str
    address: str
    device_id: int = 0


def mac_for(ip: str) -> int:
    """A locally administered address that shows its host's IP address."""
    return int.from_bytes(b"\x02\x00" + socket.inet_aton(ip))


def loopback_topology() -> Topology:
    """The paper's four ports, with a loopback address for each host."""
    ips = {number: f"127.0.0.{10 + number}" for number in range(1, 5)}
    hosts = (Host(f"h{n}", ip, mac_for(ip), Port("s1", n)) for n, ip in ips.items())
    return Topology(("s1",), tuple(hosts))
