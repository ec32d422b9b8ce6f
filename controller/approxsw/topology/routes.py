"""Shortest paths for known addresses, and a spanning tree for floods."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from approxsw.topology.model import Host, Port, Topology


@dataclass
class Routes:
    """What one switch needs in order to forward."""

    port_by_mac: dict[int, int] = field(default_factory=dict)
    flood_ports: set[int] = field(default_factory=set)


def plan_routes(topology: Topology) -> dict[str, Routes]:
    """Returns each switch's routes, by its name."""
    routes = {switch: Routes() for switch in topology.switches}
    for turn, host in enumerate(topology.hosts):
        routes[host.port.switch].port_by_mac[host.mac] = host.port.number
        routes[host.port.switch].flood_ports.add(host.port.number)
        for _, far in tree_from(topology, host.port.switch, turn):
            routes[far.switch].port_by_mac[host.mac] = far.number

    for trunk in tree_from(topology, topology.hosts[0].port.switch):
        for end in trunk:
            routes[end.switch].flood_ports.add(end.number)
    return routes


def ports_on_way(
    topology: Topology, routes: Mapping[str, Routes], switch: str, host: Host
) -> Iterator[Port]:
    """Yields the ports that a packet leaves by, on its way from a switch to a host."""
    far_ends = _far_ends(topology)
    while (port := Port(switch, routes[switch].port_by_mac[host.mac])) != host.port:
        yield port
        switch = far_ends[port].switch
    yield port


def link_capacities(topology: Topology) -> dict[Port, float]:
    """Returns the bytes a second that can leave each port whose link has a bandwidth."""
    far_ends = _far_ends(topology)
    return {
        end: link.megabits * 1e6 / 8
        for port, link in topology.impairments.items()
        if link.megabits
        for end in (port, far_ends.get(port, port))
    }


def _far_ends(topology: Topology) -> dict[Port, Port]:
    return {near: far for trunk in topology.trunks for near, far in (trunk, trunk[::-1])}


def tree_from(topology: Topology, root: str, turn: int = 0) -> list[tuple[Port, Port]]:
    """Returns a breadth-first tree of trunks, each with the end nearer the root first.

    `turn` rotates the choice among equal paths, which spreads hosts over the spines.
    """
    trunks: defaultdict[str, deque[tuple[Port, Port]]] = defaultdict(deque)
    for near, far in _far_ends(topology).items():
        trunks[near.switch].append((near, far))

    tree = []
    reached = {root}
    frontier = deque([root])
    while frontier:
        choices = trunks[frontier.popleft()]
        choices.rotate(-turn)
        for near, far in choices:
            if far.switch not in reached:
                reached.add(far.switch)
                frontier.append(far.switch)
                tree.append((near, far))
    return tree
