"""C-FIT and D-FIT: Feasible Input Tables, which need no solver.

A table has an axis for each output, so an entry holds its local plans: a stream's input is the
greatest flow among its outputs, and the other branches keep less.
"""

import math
from collections.abc import Sequence
from functools import reduce
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from approxsw.shedding.network import Floats, FlowNetwork, most_within
from approxsw.shedding.point_quadtree import PointQuadtree
from approxsw.shedding.table import PlanTooLargeError

MAX_GRID_POINTS = 4_000_000
_INFEASIBLE = -1.0
_ROUNDING = 1e-12


class Frontier(NamedTuple):
    """The entries of a table that no other entry exceeds. Nodes send each other only these."""

    shape: tuple[int, ...]
    places: NDArray[np.int32]
    heights: Floats

    @classmethod
    def of(cls, heights: Floats) -> "Frontier":
        maximal = heights >= 0
        for axis in range(heights.ndim):
            along = np.moveaxis(heights, axis, 0)
            np.moveaxis(maximal, axis, 0)[:-1] &= along[:-1] > along[1:]
        return cls(heights.shape, np.flatnonzero(maximal).astype(np.int32), heights[maximal])

    def expand(self) -> Floats:
        """Returns the whole table, in which whatever lies under a feasible entry is feasible."""
        heights = np.full(self.shape, _INFEASIBLE)
        heights.flat[self.places] = self.heights
        for axis in range(heights.ndim):
            downwards = np.flip(heights, axis)
            np.maximum.accumulate(downwards, axis=axis, out=downwards)
        return heights

    @property
    def bytes(self) -> int:
        return self.places.nbytes + self.heights.nbytes


class Grid:
    """Flows for all outputs but one. A table gives that one's greatest flow, its height, at each.

    The steps are so short that rounding every flow up takes at most ε of any node. The best plan,
    scaled by 1 - ε, leaves that much free, so some entry is at least 1 - ε of it in every output.
    """

    def __init__(self, network: FlowNetwork, epsilon: float) -> None:
        self._network = network
        self._contested = network.contested()
        costs = {n: network.chain_costs(n) * self._contested for n in network.outputs}
        tops = network.tops
        useful = [n for n in network.outputs if network.gains[n] and tops[n]]
        self._fixed = {n: tops[n] for n in useful if not costs[n].any()}
        rounded = [n for n in useful if n not in self._fixed]

        def fullness(output: int) -> float:
            return float(tops[output] / most_within(network.capacities, costs[output]))

        self._exact = max(rounded, key=fullness, default=None)
        rounded = [output for output in rounded if output != self._exact]
        sharers = sum((costs[output] > 0 for output in rounded), np.zeros(len(network.nodes)))
        allowance = network.capacities / np.maximum(sharers, 1)
        steps = [float(tops[n]) / most_within(allowance, costs[n]) / epsilon for n in rounded]
        counts = [max(1, math.ceil(min(count, MAX_GRID_POINTS))) + 1 for count in steps]
        if math.prod(counts) > MAX_GRID_POINTS:
            raise PlanTooLargeError(f"{MAX_GRID_POINTS:,} grid points")
        self._levels = {n: np.linspace(0, tops[n], k) for n, k in zip(rounded, counts, strict=True)}

    def table_of(self, node: int) -> Floats:
        """Returns the table of what one node can take. An axis that it ignores has length 1."""
        network = self._network
        flat = np.zeros((1,) * (len(self._levels) + 1))
        heights = flat + (0 if self._exact is None else network.tops[self._exact])
        if not self._contested[node]:
            return heights
        flows = [flat] * len(network.segments)
        axes = np.ix_(*self._levels.values(), np.zeros(1))
        for output, levels in zip(self._levels, axes, strict=False):
            for segment in network.segments[output].chain:
                if network.costs[segment, node]:
                    flows[segment] = np.maximum(flows[segment], levels)
        costs, capacity = network.costs[:, node], network.capacities[node]
        spare = capacity - sum((flow * cost for flow, cost in zip(flows, costs, strict=True)), flat)

        # The exact output rides free on what its siblings already draw through shared segments.
        # So its load is the greatest of several lines, one for each end of its chain.
        room, slope = np.maximum(spare, 0), 0.0
        for segment in reversed(() if self._exact is None else network.segments[self._exact].chain):
            if costs[segment]:
                room, slope = room + flows[segment] * costs[segment], slope + costs[segment]
                heights = np.minimum(heights, room / slope)
        return np.where(spare >= -_ROUNDING * capacity, heights, _INFEASIBLE)

    def entries(self, table: Floats) -> Floats:
        """Returns a row for each entry of the frontier, with a flow for each output."""
        frontier = Frontier.of(table)
        flows: dict[int | None, Floats | float] = {self._exact: frontier.heights}
        flows.update(self._fixed.items())
        places = np.unravel_index(frontier.places, frontier.shape)
        for (output, levels), steps in zip(self._levels.items(), places, strict=False):
            flows[output] = levels[steps]
        entries = np.empty((len(frontier.places), len(self._network.outputs)))
        for column, output in enumerate(self._network.outputs):
            entries[:, column] = flows.get(output, 0)
        return entries


class FeasibleInputTable:
    """The flows that all nodes can take, merged centrally (C-FIT) or node by node (D-FIT)."""

    def __init__(self, network: FlowNetwork, epsilon: float, *, distributed: bool) -> None:
        grid = Grid(network, epsilon)
        if distributed:
            table, self.message_bytes = _merge_upstream(network, grid)
        else:
            tables = map(grid.table_of, range(len(network.nodes)))
            table, self.message_bytes = reduce(np.minimum, tables), 0
        entries = grid.entries(table)
        self.entries = len(entries)
        self._streams: list[int] = network.streams[network.outputs].tolist()
        self._index = PointQuadtree(entries, network.gains[network.outputs])

    def flows(self, rates: Sequence[float]) -> list[float]:
        return self._index.best([rates[stream] for stream in self._streams])


def _merge_upstream(network: FlowNetwork, grid: Grid) -> tuple[Floats, int]:
    """Each node cuts its children's tables down to what it can take itself, and passes that on.

    Those that no node feeds send theirs to the controller. Returns its table, and the bytes sent.
    """
    children: dict[str, list[str]] = {node: [] for node in network.nodes}
    for upstream, downstream in network.model.links():
        children[upstream].append(downstream)
    sent: dict[str, Frontier] = {}
    for node in TopologicalSorter(children).static_order():
        received = (sent[child].expand() for child in children[node])
        own = grid.table_of(network.nodes.index(node))
        sent[node] = Frontier.of(reduce(np.minimum, received, own))
    fed = [child for nodes in children.values() for child in nodes]
    roots = [node for node in network.nodes if node not in fed]
    table = reduce(np.minimum, (sent[root].expand() for root in roots))
    return table, sum(sent[sender].bytes for sender in fed + roots)
