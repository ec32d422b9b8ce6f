"""Turns a table's advice into a plan. Whatever the advice, the plan overloads no node."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from approxsw.shedding.network import FlowNetwork, most_within

# A value this close to a limit counts as at it, so that rounding errors never cause shedding.
_NEARLY = 1 - 1e-12


class Plan(NamedTuple):
    """What to keep of each stream and branch, with the throughput and loads that result."""

    keep: dict[str, float]
    """The share of each stream to let in."""
    local: dict[str, float]
    """For each "stream/branch", the share to keep of what reaches its split."""
    throughput: float
    """Weighted output."""
    load: dict[str, float]
    """On each node, in the unit of its capacity."""


class _Stretch(NamedTuple):
    """The last segments before an output, whose flows rise together up to that of `above`."""

    segments: tuple[int, ...]
    above: int | None
    costs: list[tuple[int, float]]


class Allotter:
    """Makes feasible plans. It uses lists, since NumPy's overhead would be most of a lookup."""

    def __init__(self, network: FlowNetwork) -> None:
        self._segments = network.segments
        self._nodes = network.nodes
        self._capacities: list[float] = network.capacities.tolist()
        self._costs = [_sparse(costs) for costs in network.costs.tolist()]
        self._stretches = {output: _stretches(network, output) for output in network.outputs}

        def worth(output: int) -> float:
            gain = network.segments[output].gain
            return gain and gain * most_within(network.capacities, network.chain_costs(output))

        self._best_first = sorted(network.outputs, key=worth, reverse=True)

    def whole(self, rates: Sequence[float]) -> Plan | None:
        """Returns the plan that sheds nothing, if the nodes can take it."""
        flows = [rates[segment.stream] for segment in self._segments]
        loads = self._loads(flows)
        if any(load * _NEARLY > room for load, room in zip(loads, self._capacities, strict=True)):
            return None
        return self._plan(rates, flows, loads)

    def allot(self, rates: Sequence[float], advice: Iterable[tuple[int, float]]) -> Plan:
        """Grants each output its advised flow, then hands out what capacity is left."""
        flows, spare = [0.0] * len(self._segments), self._capacities.copy()
        for output, flow in advice:
            self._raise(output, min(flow, rates[self._segments[output].stream]), flows, spare)
        for output in self._best_first:
            self._raise(output, rates[self._segments[output].stream], flows, spare)
        return self._plan(rates, flows, self._loads(flows))

    def _raise(self, output: int, target: float, flows: list[float], spare: list[float]) -> None:
        for segments, above, costs in self._stretches[output]:
            goal = target if above is None else min(target, flows[above])
            rise = goal - flows[output]
            if rise <= 0:
                continue
            for node, cost in costs:
                if rise * cost > spare[node]:
                    rise = max(spare[node], 0.0) / cost
            for node, cost in costs:
                spare[node] -= rise * cost
            flow = flows[output] + rise
            reached = flow >= goal * _NEARLY
            for segment in segments:
                flows[segment] = goal if reached else flow
            if not reached:
                return

    def _loads(self, flows: Sequence[float]) -> list[float]:
        loads = [0.0] * len(self._nodes)
        for flow, costs in zip(flows, self._costs, strict=True):
            for node, cost in costs:
                loads[node] += flow * cost
        return loads

    def _plan(self, rates: Sequence[float], flows: Sequence[float], loads: list[float]) -> Plan:
        keep: dict[str, float] = {}
        local: dict[str, float] = {}
        throughput = 0.0
        for (name, stream, chain, _, gain, _), flow in zip(self._segments, flows, strict=True):
            shares, offered = (local, flows[chain[-2]]) if chain[1:] else (keep, rates[stream])
            shares[name] = flow / offered if offered else 1.0
            throughput += flow * gain
        return Plan(keep, local, throughput, dict(zip(self._nodes, loads, strict=True)))


def _stretches(network: FlowNetwork, output: int) -> list[_Stretch]:
    """Returns an output's stretches, shortest first, as flow already at a split is paid for."""
    chain = network.segments[output].chain
    stretches = []
    for start in reversed(range(len(chain))):
        costs = _sparse(network.costs[list(chain[start:])].sum(axis=0).tolist())
        stretches.append(_Stretch(chain[start:], chain[start - 1] if start else None, costs))
    return stretches


def _sparse(costs: Sequence[float]) -> list[tuple[int, float]]:
    return [(node, cost) for node, cost in enumerate(costs) if cost]
