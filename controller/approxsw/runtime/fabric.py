"""A network that is ready for jobs, and the one that needs neither root nor P4 tools."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from approxsw.job.link import Site
from approxsw.runtime.daemon import Daemon
from approxsw.runtime.deployment import (
    ControllerProcess,
    ControllerSetup,
    Deployment,
    EmbeddedSwitch,
    SwitchSetup,
)
from approxsw.runtime.supervised import Vital
from approxsw.topology.model import Target, loopback_topology


@dataclass(frozen=True)
class Fabric:
    """The master runs on the first host, the reducer on the last, and workers on the rest."""

    hosts: Sequence[Site]
    switches: Sequence[Vital] = ()
    controller: Daemon | None = None

    @property
    def master(self) -> Site:
        return self.hosts[0]

    @property
    def reducer(self) -> Site:
        return self.hosts[-1]

    @property
    def workers(self) -> Sequence[Site]:
        """Never the reducer's host, from which output would not cross a switch."""
        return self.hosts[1:-1] or [self.master]

    def check(self) -> None:
        """A controller may die: without it a job ends exact, only later."""
        for switch in self.switches:
            switch.check()
        if self.controller:
            self.controller.raise_any_error()


@contextmanager
def loopback_fabric(deployment: Deployment) -> Iterator[Fabric]:
    topology = loopback_topology()
    [name] = topology.switches
    pcap = deployment.make_pcap_folder()
    with (
        tempfile.TemporaryDirectory(prefix="approxsw-") as folder,
        closing(EmbeddedSwitch(name, Path(folder))) as switch,
        closing(ControllerProcess(Path(folder))) as controller,
    ):
        target = Target(name, "127.0.0.1:0")
        ports = {host.port.number: host.ip for host in topology.hosts}
        switch.configure(SwitchSetup(target, pcap, loopback_hosts=ports))
        grpc_port, data_port = switch.wait_until_ready()
        targets = [Target(name, f"127.0.0.1:{grpc_port}")]
        controller.configure(ControllerSetup(topology, targets, policy=deployment.policy))
        controller.wait_until_ready()

        hosts = [Site(host.name, host.ip, ("127.0.0.1", data_port)) for host in topology.hosts]
        yield Fabric(hosts, [switch.vital], controller)
