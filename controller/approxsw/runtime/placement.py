"""Where a job's workers run, and which network joins them to the master."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self, get_args

from approxsw.errors import InputError
from approxsw.job.transport.udp import Site
from approxsw.runtime.daemons.setup import Deployment
from approxsw.runtime.engines.dask.client import dask_client, require_dask
from approxsw.runtime.engines.remote.handshake import DEFAULT_PORT, parse_address
from approxsw.runtime.execution.event_loop import JobSpec
from approxsw.runtime.networks.fabric import Addresses, Fabric, loopback_fabric
from approxsw.runtime.networks.standing import find_network
from approxsw.wire.settings import Method

EngineName = Literal["local", "dask"]

_ON_LOOPBACK = Addresses(("127.0.0.1", 0), ("127.0.0.1", 0))
_HOST_AND_PORT = re.compile(r"([A-Za-z0-9][A-Za-z0-9.-]{0,252})(?::([1-9]\d{0,4}))?")
# A backup starts sooner if a ticket is already waiting for it.
_SPARE_TICKETS = 2


@dataclass(frozen=True)
class Placement:
    deployment: Deployment
    net: bool = False
    dask: bool = False
    scheduler: Any = None
    addresses: Addresses | None = None
    relay: bool = False
    reducer_hosts: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        deployment: Deployment,
        *,
        net: bool,
        engine: str | None,
        scheduler: Any,
        listen: str | None,
        advertise: str | None,
        relay: bool | None,
        reducer_hosts: Sequence[str],
    ) -> Self:
        engine = engine.lower() if engine else "local" if scheduler is None else "dask"
        if engine not in get_args(EngineName):
            raise InputError(f"--engine {engine} is unknown. Choose from local, dask")
        if dask := engine == "dask":
            require_dask()
        elif scheduler is not None:
            raise InputError("--scheduler is Dask's, so it does not go with --engine local")
        if listen is None:
            if advertise is not None or relay:
                raise InputError("--advertise and --relay need --listen, with this host's address")
            return cls(deployment, net, dask, scheduler, reducer_hosts=reducer_hosts)

        relay = (dask or advertise is not None) if relay is None else relay
        # Dask tells its workers the port, so several jobs can each take a free one.
        any_host = relay and advertise is not None
        address = parse_address(listen, 0 if dask else DEFAULT_PORT, any_host=any_host)
        addresses = Addresses(address, address if advertise is None else _advertised(advertise))
        return cls(deployment, net, dask, scheduler, addresses, relay, reducer_hosts)

    def __post_init__(self) -> None:
        plain, standing = Deployment(), self.net or (self.addresses and not self.relay)
        if (standing and self.deployment != plain) or (self.net and self.addresses):
            raise InputError(
                "--net and --listen each use a network that is already up, so they go with neither "
                "each other nor --switch, --topology, --pcap, --program or --policy"
            )
        if self.relay and replace(self.deployment, pcap=None, policy=None) != plain:
            raise InputError("the relay is the embedded switch: leave out --switch and --topology")
        if self.addresses and self.reducer_hosts:
            raise InputError("with --listen the reducers run here, so leave out --reducer-hosts")

    @property
    def by_hand(self) -> bool:
        return self.addresses is not None and not self.dask

    @property
    def elsewhere(self) -> bool:
        """Whether others decide how many workers there are."""
        return self.by_hand or self.scheduler is not None

    @contextmanager
    def ready_for(self, job: JobSpec) -> Iterator[tuple[JobSpec, Fabric]]:
        with self._with_workers(job) as placed, self._fabric() as fabric:
            yield placed, fabric.with_reducers_on(self.reducer_hosts)

    @contextmanager
    def _with_workers(self, job: JobSpec) -> Iterator[JobSpec]:
        if not self.dask:
            yield replace(job, listen=self.addresses.listen if self.addresses else None)
            return
        from approxsw.runtime.engines.dask.pool import DaskPool  # It needs the extra.

        spares = _SPARE_TICKETS if job.settings.method is Method.BACKUP else 0
        with dask_client(self.scheduler, job.workers) as client:
            addresses = self.addresses or _ON_LOOPBACK
            yield replace(job, make_pool=partial(DaskPool, client, addresses, job.workers, spares))

    @contextmanager
    def _fabric(self) -> Iterator[Fabric]:
        deployment = self.deployment
        if self.addresses and not self.relay:
            ip = self.addresses.listen[0]
            yield Fabric([Site(ip, ip)], direct=True)
        elif self.net:
            if (standing := find_network()) is None:
                raise InputError("no network of this user is up. Start one with approxsw net up")
            yield standing.fabric
        elif deployment.switch == "sume":
            from approxsw.runtime.networks.sume import board_fabric  # Slow to import.

            with board_fabric(deployment) as fabric:
                yield fabric
        elif deployment.on_mininet:
            from approxsw.runtime.networks.mininet import mininet_network  # Slow to import.

            with mininet_network(deployment) as network:
                yield network.fabric
        else:
            with loopback_fabric(deployment, self.addresses) as fabric:
                yield fabric


def _advertised(text: str) -> tuple[str, int]:
    match = _HOST_AND_PORT.fullmatch(text)
    if not match or match[1] == "0.0.0.0" or int(match[2] or 0) >= 1 << 16:
        raise InputError(f"--advertise {text} is not a host, such as 10.0.0.1 or gateway:9000")
    return match[1], int(match[2] or 0)
