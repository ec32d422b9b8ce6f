"""A network that is ready for jobs, and the one that needs neither root nor P4 tools."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Protocol

from approxsw.errors import SwitchError
from approxsw.job.link import Site
from approxsw.runtime.daemon import Daemon
from approxsw.topology.model import Target, loopback_topology


class Vital(Protocol):
    """A process that a job cannot outlive. Its descriptor becomes readable when it ends."""

    def fileno(self) -> int: ...

    def failure(self) -> SwitchError: ...


@dataclass(frozen=True)
class Fabric:
    master: Site
    reducer: Site
    workers: Sequence[Site]
    switches: Sequence[Vital] = ()
    """The controller is not vital: without it a job ends exact, only later."""


@contextmanager
def loopback_fabric() -> Iterator[Fabric]:
    topology = loopback_topology()
    with (
        closing(Daemon("the embedded switch", "approxsw.runtime.switch_daemon")) as switch,
        closing(Daemon("the controller", "approxsw.runtime.controller_daemon")) as controller,
    ):
        switch.configure({host.port.number: host.ip for host in topology.hosts})
        grpc_port, data_port = switch.wait_until_ready()
        controller.configure((topology, [Target(topology.switches[0], f"127.0.0.1:{grpc_port}")]))
        controller.wait_until_ready()

        master, *workers, reducer = (Site(h.ip, ("127.0.0.1", data_port)) for h in topology.hosts)
        yield Fabric(master, reducer, workers, [switch])
