"""Hosts, switches and the links between them."""

import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Port(NamedTuple):
    """A numbered port of a switch."""

    switch: str
    number: int

    def __str__(self) -> str:
        return f"{self.switch}-p{self.number}"


@dataclass(frozen=True)
class Host:
    """A host, its addresses, and the switch port that it is plugged into."""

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
    """A network of switches and hosts. A trunk is a link between two switches."""

    switches: tuple[str, ...]
    hosts: tuple[Host, ...]
    trunks: tuple[tuple[Port, Port], ...] = ()
    impairments: Mapping[Port, Impairment] = field(default_factory=dict)
    """Each impaired link's settings, by its first switch port."""

    def host_at(self, ip: str) -> Host | None:
        return next((host for host in self.hosts if host.ip == ip), None)


@dataclass(frozen=True)
class Tls:
    """Paths of PEM files for TLS. `certificate` and `key` are for servers that check clients."""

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
    """Returns a locally administered MAC address that ends in the host's IP address."""
    return int.from_bytes(b"\x02\x00" + socket.inet_aton(ip))


def mac_text(mac: int) -> str:
    """Returns a MAC address in hexadecimal, with colons."""
    return mac.to_bytes(6).hex(":")


def loopback_topology() -> Topology:
    """Returns the paper's four-port switch, with a loopback address for each host."""
    ips = {number: f"127.0.0.{10 + number}" for number in range(1, 5)}
    hosts = (Host(f"h{n}", ip, mac_for(ip), Port("s1", n)) for n, ip in ips.items())
    return Topology(("s1",), tuple(hosts))
