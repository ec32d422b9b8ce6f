"""The forwarding stage: one entry a host, and the flood group."""

from approxsw.pipeline.entities import Entity, Entry, Group, Replica
from approxsw.topology.routes import Routes
from approxsw.wire.constants import FLOOD_GROUP


def entities(routes: Routes) -> list[Entity]:
    """Returns the flood group and the `hosts` entries for a switch's routes."""
    flood = Group(FLOOD_GROUP, frozenset(Replica(port, 0) for port in routes.flood_ports))
    hosts = [Entry("hosts", (mac,), "forward", (port,)) for mac, port in routes.port_by_mac.items()]
    return [flood, *hosts]
