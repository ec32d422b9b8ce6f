"""A topology on Mininet. Every node has a namespace of its own, so the machine's is untouched."""

import importlib
import importlib.util
import sys
from typing import Any

from approxsw.errors import InputError, SwitchError
from approxsw.net import impairments, requirements
from approxsw.topology.model import Host, Impairment, Port, Topology, mac_text

_NO_IPV6 = "for all in /proc/sys/net/ipv6/conf/{all,default}; do echo 1 > $all/disable_ipv6; done"
_NO_OFFLOADS = ("rx", "off", "tx", "off", "sg", "off")


class Emulation:
    """Hosts, links, and an empty node for each switch to run in."""

    def __init__(self) -> None:
        network_class = import_mininet("net").Mininet
        # Mininet's one-time set-up would otherwise raise limits for the whole machine.
        network_class.inited = True
        self.mininet = network_class(controller=None, build=False)

    def build(self, topology: Topology) -> None:
        switch_class = import_mininet("node").Switch
        for number, name in enumerate(topology.switches, 1):
            self.mininet.addSwitch(name, switch_class, inNamespace=True, dpid=f"{number:x}")
        for host in topology.hosts:
            self.mininet.addHost(host.name)
        for node in self.mininet.values():
            node.cmd(_NO_IPV6)  # Neighbour discovery would fill the counters and the captures.

        for host in topology.hosts:
            self._attach(host, topology.impairments.get(host.port))
        for one, other in topology.trunks:
            self._link(one, other.switch, other.number, topology.impairments.get(one))

    def namespace(self, node: str) -> str:
        """Returns the path of a node's network namespace."""
        return f"/proc/{self.mininet[node].pid}/ns/net"

    def interfaces(self, switch: str) -> dict[int, str]:
        return {port: interface.name for port, interface in self.mininet[switch].intfs.items()}

    def close(self) -> None:
        """Ends each node's shell. Links and namespaces go with the last process in them."""
        for node in self.mininet.values():
            node.shell.kill()
            node.cleanup()

    def _attach(self, host: Host, impairment: Impairment | None) -> None:
        interface = self._link(host.port, host.name, 0, impairment, addr2=mac_text(host.mac)).intf2
        interface.setIP(host.ip, host.prefix)
        _run(interface.node, ["ip", "link", "set", "lo", "up"])
        # The network is one L2 segment, whatever the hosts' subnets say.
        _run(interface.node, ["ip", "route", "add", "default", "dev", interface.name])

    def _link(
        self, port: Port, node: str, number: int, impairment: Impairment | None, **options: str
    ) -> Any:
        try:
            link = self.mininet.addLink(port.switch, node, port.number, number, **options)
        except Exception as error:  # Mininet raises nothing narrower.
            raise SwitchError(f"Mininet could not link {port} to {node}: {error}") from None
        for interface in (link.intf1, link.intf2):
            # With offloads, frames reach a switch unfinished: too long, and without checksums.
            _run(interface.node, ["ethtool", "-K", interface.name, *_NO_OFFLOADS])
            for command, needs in impairments.steps(interface.name, impairment or Impairment()):
                try:
                    _run(interface.node, command)
                except SwitchError as error:
                    remedy = f"Load it, or take the setting out ({error})"
                    raise InputError(f"the link from {port} to {node}: {needs}. {remedy}") from None
        return link


def needs_of(topology: Topology) -> list[requirements.Requirement]:
    """Returns what the machine needs in order to emulate a topology."""
    settings = topology.impairments.values()
    return [
        *requirements.MININET,
        *([requirements.NFT] if any(link.loss for link in settings) else []),
        *([requirements.TC] if any(link.delay_ms or link.megabits for link in settings) else []),
    ]


def import_mininet(module: str) -> Any:
    """Imports a Mininet module, without exposing the system's other Python packages."""
    if "mininet" not in sys.modules and (spec := requirements.mininet_spec()):
        sys.modules["mininet"] = importlib.util.module_from_spec(spec)
    try:
        return importlib.import_module(f"mininet.{module}")
    except ImportError as error:
        raise InputError(
            f"Mininet does not load: {error}. If it lacks distutils, pip install setuptools"
        ) from None


def _run(node: Any, command: list[str]) -> None:
    _, errors, status = node.pexec(command)
    if status:
        raise SwitchError(f"{command[0]} failed on {node.name}: {errors.strip()}")
