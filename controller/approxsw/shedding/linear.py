"""Solves the talk's linear program: the greatest weighted throughput that overloads no node."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import coo_array

from approxsw.errors import JobError
from approxsw.shedding.model import Model
from approxsw.shedding.network import Floats, FlowNetwork
from approxsw.shedding.plan import Allotter, Plan

# A call to HiGHS costs as much as dozens of these small programs, so they go in side by side.
_BATCH = 256


def optimum(model: Model, rates: Sequence[float]) -> Plan:
    """Returns the best plan for these rates, given in stream order. It takes milliseconds."""
    network = FlowNetwork(model)
    allotter = Allotter(network)
    if whole := allotter.whole(rates):
        return whole
    [flows], _ = solve(network, np.array([rates], float))
    return allotter.allot(rates, zip(network.outputs, flows[network.outputs].tolist(), strict=True))


def solve(network: FlowNetwork, rates: Floats) -> tuple[Floats, Floats]:
    """Returns, for each row of rates, the best flow in each segment and each node's price."""
    # A cap keeps the program well scaled. It is loose, since a binding cap hides a node's price.
    flows = np.minimum(rates[:, network.streams], 2 * network.ceilings)
    prices = np.zeros((len(rates), len(network.nodes)))
    overloaded = np.flatnonzero((flows @ network.costs > network.capacities).any(axis=1))
    for start in range(0, len(overloaded), _BATCH):
        batch = overloaded[start : start + _BATCH]
        flows[batch], prices[batch] = _solve_batch(network, flows[batch])
    return flows, prices


def upper_bound(network: FlowNetwork, prices: Floats, rates: Floats) -> Floats:
    """Returns a bound on the best throughput, given a row of prices for each matrix of rates.

    By weak duality, no plan beats the worth of all capacity plus each record's profit.
    """
    profits = np.where(network.ceilings > 0, network.gains - prices @ network.costs.T, 0)
    by_stream = np.zeros((len(prices), rates.shape[-1]))
    for number, segment in reversed(list(enumerate(network.segments))):
        if segment.chain[1:]:
            profits[:, segment.chain[-2]] += np.maximum(profits[:, number], 0)
        else:
            by_stream[:, segment.stream] = np.maximum(profits[:, number], 0)
    worth: Floats = prices @ network.capacities
    profit: Floats = (rates * by_stream[:, None, :]).sum(axis=2)
    return worth[:, None] + profit


def _solve_batch(network: FlowNetwork, offered: Floats) -> tuple[Floats, Floats]:
    """Solves many programs in one call, scaled to about 1 since HiGHS's tolerances are absolute."""
    count, width = offered.shape
    capacities = np.where(network.capacities > 0, network.capacities, 1)
    arms = [segment.chain[-2:] for segment in network.segments if segment.chain[1:]]
    nodes, height = len(capacities), len(capacities) + len(arms)

    segments, rows = np.nonzero(network.costs)
    terms = [(rows, segments, offered[:, segments] * (network.costs / capacities)[segments, rows])]
    if arms:  # A branch gets no more than reaches its split.
        above, below = np.array(arms).T
        rows = np.arange(nodes, height)
        ratios = offered[:, below] / np.where(offered[:, above] > 0, offered[:, above], 1)
        terms += [(rows, below, ratios), (rows, above, -np.ones_like(ratios))]
    rows, columns, values = (np.concatenate(part, axis=-1) for part in zip(*terms, strict=True))
    block = np.arange(count)[:, None]
    places = ((block * height + rows).ravel(), (block * width + columns).ravel())

    gains = offered * network.gains
    scales = gains.max(axis=1, keepdims=True)
    result = linprog(
        -(gains / np.where(scales > 0, scales, 1)).ravel(),
        A_ub=coo_array((values.ravel(), places), shape=(count * height, count * width)),
        b_ub=np.tile(np.arange(height) < nodes, count).astype(float),
        bounds=(0, 1),
        method="highs-ds",
        options={"presolve": False},
    )
    if not result.success:
        raise JobError(f"HiGHS could not solve the model: {result.message}. Try c-fit")
    duals = np.maximum(-result.ineqlin.marginals, 0).reshape(count, height)[:, :nodes]
    return result.x.reshape(count, width).clip(0, 1) * offered, duals * scales / capacities
