"""A model as arrays. Every flow is counted in records of its stream's input."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from approxsw.shedding.model import Branch, Model, ModelError, Stream

Floats = NDArray[np.float64]

_MAX_PRODUCT = 1e100


class OperatorChain(NamedTuple):
    """The operators between two places where records can be dropped: the input, and each split."""

    name: str
    stream: int
    chain: tuple[int, ...]
    """The segments from the stream's input to this one."""
    costs: dict[str, float]
    gain: float
    """Weighted output for each record. Only a segment that ends in an output has any."""
    is_output: bool


class FlowNetwork:
    """A model cut into segments, with arrays of their costs, gains and greatest flows."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.segments: list[OperatorChain] = []
        for number, stream in enumerate(model.streams):
            self._add(stream, stream.name, number, (), stream.weight, 1.0)
        self.nodes = list(model.capacities)
        self.capacities = np.array(list(model.capacities.values()), float)
        self.max_rates = np.array([stream.max_rate for stream in model.streams], float)
        self.outputs = [n for n, segment in enumerate(self.segments) if segment.is_output]
        self.streams = np.array([segment.stream for segment in self.segments], int)
        self.gains = np.array([segment.gain for segment in self.segments], float)
        self.costs: Floats = np.array(
            [[segment.costs.get(node, 0.0) for node in self.nodes] for segment in self.segments]
        ).reshape(len(self.segments), len(self.nodes))

        self.ceilings = np.zeros(len(self.segments))
        """The most of each segment's flow that could reach an output, with the nodes to itself."""
        for output in self.outputs:
            chain = list(self.segments[output].chain)
            alone = most_within(self.capacities, self.chain_costs(output))
            self.ceilings[chain] = np.maximum(self.ceilings[chain], alone)
        self.tops: Floats = np.minimum(self.ceilings, self.max_rates[self.streams])
        """The greatest flows that an advance plan has to cover."""

    def chain_costs(self, segment: int) -> Floats:
        """Returns what a record costs each node, from the input to the end of this segment."""
        costs: Floats = self.costs[list(self.segments[segment].chain)].sum(axis=0)
        return costs

    def contested(self) -> NDArray[np.bool_]:
        """Returns which nodes can be overloaded by streams within their `max_rate`."""
        loads: Floats = self.max_rates[self.streams] @ self.costs
        return loads > self.capacities

    def groups(self) -> Iterator[tuple[list[int], "FlowNetwork"]]:
        """Yields each set of competing streams with its network. Apart, they need fewer plans."""
        groups: list[set[int]] = []
        for costs in self.costs.T[self.contested()]:
            rivals = set(self.streams[costs > 0].tolist())
            joined = rivals.union(*(group for group in groups if group & rivals))
            groups = [*(group for group in groups if not group & rivals), joined]
        for group in groups:
            yield sorted(group), self._part(sorted(group))

    def _part(self, streams: Sequence[int]) -> "FlowNetwork":
        passed = {node for s in self.segments if s.stream in streams for node in s.costs}
        capacities = {node: self.model.capacities[node] for node in self.nodes if node in passed}
        return FlowNetwork(Model(capacities, [self.model.streams[number] for number in streams]))

    def _add(
        self,
        branch: Stream | Branch,
        name: str,
        stream: int,
        above: tuple[int, ...],
        weight: float,
        records: float,
    ) -> None:
        costs: dict[str, float] = {}
        for operator in branch.path:
            costs[operator.node] = costs.get(operator.node, 0.0) + records * operator.cost
            records *= operator.selectivity
            if records > _MAX_PRODUCT:
                raise ModelError(name, f"the selectivities multiply to over {_MAX_PRODUCT:g}")
        weight = weight if branch.weight is None else branch.weight
        chain = (*above, len(self.segments))
        gain = 0.0 if branch.split else weight * records
        self.segments.append(OperatorChain(name, stream, chain, costs, gain, not branch.split))
        for arm in branch.split:
            self._add(arm, f"{name}/{arm.name}", stream, chain, weight, records)


def most_within(room: Floats, costs: Floats) -> float:
    """Returns the greatest flow at these costs that every node has room for."""
    with np.errstate(over="ignore"):
        return float(np.min(room[costs > 0] / costs[costs > 0], initial=np.inf))
