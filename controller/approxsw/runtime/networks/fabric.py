"""A network that is ready for jobs, and the one that needs neither root nor P4 tools."""

import secrets
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple, Self

from approxsw.errors import InputError
from approxsw.job.transport.udp import Site
from approxsw.runtime.daemons.daemon import Daemon
from approxsw.runtime.daemons.setup import (
    ControllerProcess,
    ControllerSetup,
    Deployment,
    EmbeddedSwitch,
    Gateway,
    SwitchSetup,
)
from approxsw.runtime.daemons.supervised import ProcessHandle
from approxsw.topology.model import Target, loopback_topology
from approxsw.wire.packet import Address

_ANY_IP = "0.0.0.0"


@dataclass(frozen=True)
class Fabric:
    """The master runs on the first host, the reducers on the last, and workers on the rest."""

    hosts: Sequence[Site]
    switches: Sequence[ProcessHandle] = ()
    controller: Daemon | None = None
    reducer_hosts: Sequence[Site] = ()
    direct: bool = False
    """Workers send from their own machines, and any switch lies on their way."""
    token: int | None = None
    """A relay lets in only the packets of the job with this id."""

    @property
    def master(self) -> Site:
        return self.hosts[0]

    @property
    def reducer(self) -> Site:
        return self.hosts[-1]

    @property
    def workers(self) -> Sequence[Site]:
        """Never a reducer's host, from which output would not cross a switch."""
        taken = self.reducer_hosts or [self.reducer]
        return [host for host in self.hosts[1:] if host not in taken] or [self.master]

    def sites_for(self, reducers: int) -> list[Site]:
        return list(islice(cycle(self.reducer_hosts or [self.reducer]), reducers))

    def with_reducers_on(self, names: Sequence[str]) -> Self:
        hosts = {host.name.lower(): host for host in self.hosts[1:]}
        if unknown := [name for name in names if name.lower() not in hosts]:
            known = ", ".join(host.name for host in hosts.values())
            raise InputError(f"--reducer-hosts cannot use {unknown[0]}. Choose from {known}")
        if names and hosts.keys() <= set(map(str.lower, names)):
            raise InputError("--reducer-hosts leaves no host for the workers. Name fewer")
        return replace(self, reducer_hosts=[hosts[name.lower()] for name in names])

    def check(self) -> None:
        """A controller may die: without it a job ends exact, only later."""
        for switch in self.switches:
            switch.check()
        if self.controller:
            self.controller.raise_any_error()


class Addresses(NamedTuple):
    """Where the master listens, and where others call it. A port of 0 is left to the system."""

    listen: Address
    advertise: Address

    def advertised(self, bound_port: int) -> Address:
        return self.advertise[0], self.advertise[1] or bound_port


@contextmanager
def loopback_fabric(deployment: Deployment, relay: Addresses | None = None) -> Iterator[Fabric]:
    """As a relay, the switch takes all other machines' packets in by the workers' first port."""
    topology = loopback_topology()
    gateway = relay and Gateway(relay.listen, topology.hosts[1].port.number, secrets.randbits(64))
    [name] = topology.switches
    pcap = deployment.make_pcap_folder()
    with (
        tempfile.TemporaryDirectory(prefix="approxsw-") as folder,
        closing(EmbeddedSwitch(name, Path(folder))) as switch,
        closing(ControllerProcess(Path(folder))) as controller,
    ):
        target = Target(name, "127.0.0.1:0")
        ports = {host.port.number: host.ip for host in topology.hosts}
        switch.configure(SwitchSetup(target, pcap, loopback_hosts=ports, gateway=gateway))
        grpc_port, data_port = switch.wait_until_ready()
        targets = [Target(name, f"127.0.0.1:{grpc_port}")]
        controller.configure(ControllerSetup(topology, targets, policy=deployment.policy))
        controller.wait_until_ready()

        ip = relay.listen[0] if relay and relay.listen[0] != _ANY_IP else "127.0.0.1"
        hosts = [Site(host.name, host.ip, (ip, data_port)) for host in topology.hosts]
        if relay:
            hosts[1:-1] = [Site("relay", _ANY_IP, relay.advertised(data_port))]
        yield Fabric(hosts, [switch.handle], controller, token=gateway.token if gateway else None)
