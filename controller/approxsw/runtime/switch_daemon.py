"""The embedded switch's process."""

from collections.abc import Callable, Mapping

from approxsw.runtime import daemon
from approxsw.softswitch.ports import Ports
from approxsw.softswitch.switch import running_switch


def main(loopback_hosts: Mapping[int, str], ready: Callable[[object], None]) -> None:
    ports = Ports(loopback_hosts, {})
    with running_switch(ports) as grpc_port:
        ready((grpc_port, ports.loopback_port))
        daemon.wait_for_parent()


if __name__ == "__main__":
    daemon.serve(main)
