"""The embedded switch's process."""

from collections.abc import Callable

from approxsw.runtime.daemons import daemon
from approxsw.runtime.daemons.setup import RELAY_JOB_IDS, SwitchSetup
from approxsw.softswitch.ports import Ports, open_interface
from approxsw.softswitch.switch import running_switch


def main(setup: SwitchSetup, ready: Callable[[object], None]) -> None:
    """Runs the embedded switch as a daemon, until its parent goes."""
    interfaces = {port: open_interface(name) for port, name in setup.interfaces.items()}
    if gateway := setup.gateway:
        ports = Ports(setup.loopback_hosts, interfaces, gateway.address)
        ports.open_gateway(gateway.port, gateway.token, RELAY_JOB_IDS)
    else:
        ports = Ports(setup.loopback_hosts, interfaces)
    if setup.pcap is not None:
        ports.capture(f"{setup.pcap}/{setup.target.name}-eth")
    with running_switch(ports, setup.target.address, setup.target.device_id) as grpc_port:
        ready((grpc_port, ports.loopback_port))
        daemon.wait_for_parent()
