"""Shortest paths for known addresses, and a spanning tree for floods."""

from collections import defaultdict, deque
from dataclasses import dataclass, field

from approxsw.topology.model import Port, Topology


@dataclass
class Routes:
    """What one switch needs in order to forward."""

    port_by_mac: dict[int, int] = field(default_factory=dict)
    flood_ports: set[int] = field(default_factory=set)


def plan_routes(topology: Topology) -> dict[str, Routes]:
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


def tree_from(topology: Topology, root: str, turn: int = 0) -> list[tuple[Port, Port]]:
    """A breadth-first tree of trunks, the end nearer the root first.

    `turn` rotates the choice among equal paths, which spreads hosts over the spines.
    """
    trunks: defaultdict[str, deque[tuple[Port, Port]]] = defaultdict(deque)
    for one, other in topology.trunks:
        trunks[one.switch].append((one, other))
        trunks[other.switch].append((other, one))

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
