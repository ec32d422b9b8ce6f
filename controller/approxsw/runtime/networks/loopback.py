"""The embedded switch on loopback, which needs neither root nor P4 tools."""

import secrets
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from approxsw.job.transport.udp import Site
from approxsw.options.placement import Addresses, ClusterOptions, SwitchOptions
from approxsw.runtime.daemons import setup
from approxsw.runtime.networks.fabric import Fabric
from approxsw.topology.model import Target, loopback_topology

_ANY_IP = "0.0.0.0"


def embedded_fabric(options: ClusterOptions) -> AbstractContextManager[Fabric]:
    """Runs the embedded switch on loopback or, given a topology, on Mininet."""
    if options.topology is None:
        return loopback_fabric(options, options.addresses)
    from approxsw.runtime.networks.mininet import mininet_fabric  # Slow to import.

    return mininet_fabric(options)


@contextmanager
def loopback_fabric(deployment: SwitchOptions, relay: Addresses | None = None) -> Iterator[Fabric]:
    """Starts a switch and its controller. A `relay` takes other machines' packets too."""
    topology = loopback_topology()
    relay_port = topology.hosts[1].port.number
    gateway = relay and setup.Gateway(relay.listen, relay_port, secrets.randbits(64))
    [name] = topology.switches
    pcap = deployment.make_pcap_folder()
    with (
        tempfile.TemporaryDirectory(prefix="approxsw-") as folder,
        closing(setup.EmbeddedSwitch(name, Path(folder))) as switch,
        closing(setup.ControllerProcess(Path(folder))) as controller,
    ):
        target = Target(name, "127.0.0.1:0")
        ports = {host.port.number: host.ip for host in topology.hosts}
        switch.configure(setup.SwitchSetup(target, pcap, loopback_hosts=ports, gateway=gateway))
        grpc_port, data_port = switch.wait_until_ready()
        targets = [Target(name, f"127.0.0.1:{grpc_port}")]
        controller.configure(setup.ControllerSetup(topology, targets, policy=deployment.policy))
        controller.wait_until_ready()

        ip = relay.listen[0] if relay and relay.listen[0] != _ANY_IP else "127.0.0.1"
        hosts = [Site(host.name, host.ip, (ip, data_port)) for host in topology.hosts]
        if relay:
            hosts[1:-1] = [Site("relay", _ANY_IP, relay.advertised(data_port))]
        yield Fabric(hosts, [switch.handle], controller, token=gateway.token if gateway else None)
