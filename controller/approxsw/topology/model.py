"""Hosts, switches and the links between them."""

import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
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
    prefix: int = 8


@dataclass(frozen=True)
class Impairment:
    """What a link does to packets, in each direction."""

    delay_ms: float = 0.0
    megabits: float | None = None
    loss: float = 0.0


@dataclass(frozen=True)
class Topology:
    switches: tuple[str, ...]
    hosts: tuple[Host, ...]
    trunks: tuple[tuple[Port, Port], ...] = ()
    impairments: Mapping[Port, Impairment] = field(default_factory=dict)
    """By a link's first switch port."""

    def host_at(self, ip: str) -> Host | None:
        return next((host for host in self.hosts if host.ip == ip), None)


@dataclass(frozen=True)
class Tls:
    """Paths of PEM files. The client's own two are for servers that ask for them."""

    authority: str
    certificate: str | None = None
    key: str | None = None


@dataclass(frozen=True)
class Target:
    """Where a switch's P4Runtime server is."""

    name: str
    address: str
    device_id: int = 0
    tls: Tls | None = None


def mac_for(ip: str) -> int:
    """A locally administered address that shows its host's IP address."""
    return int.from_bytes(b"\x02\x00" + socket.inet_aton(ip))


def mac_text(mac: int) -> str:
    return mac.to_bytes(6).hex(":")


def loopback_topology() -> Topology:
    """The paper's four ports, with a loopback address for each host."""
    ips = {number: f"127.0.0.{10 + number}" for number in range(1, 5)}
    hosts = (Host(f"h{n}", ip, mac_for(ip), Port("s1", n)) for n, ip in ips.items())
    return Topology(("s1",), tuple(hosts))
