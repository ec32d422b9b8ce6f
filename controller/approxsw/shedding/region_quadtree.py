"""Solver and Solver-W: optimal plans at the corners of a region quadtree over the rates.

The talk gives a region the plan of its lowest corner. Here a lookup blends the corners' plans,
which is feasible because the constraints are linear, and exact wherever the optimum is linear too.
So only regions across a bend in the optimum are divided.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from approxsw.shedding import linear
from approxsw.shedding.network import Floats, FlowNetwork
from approxsw.shedding.table import PlanTooLargeError

MAX_PLANS = 100_000
MAX_STREAMS = 8
_LIMIT = f"{MAX_PLANS:,} solved plans"
_SMALLEST_SIDE = 2.0**-50
_LEAF = 0

Indices = NDArray[np.intp]


class RegionQuadtree:
    """A table of optimal plans at the corners of cubes of rates, each scaled to its useful top."""

    message_bytes = 0

    def __init__(self, network: FlowNetwork, epsilon: float, *, weighted: bool) -> None:
        self._network = network
        self._width = width = len(network.model.streams)
        if width > MAX_STREAMS:
            raise PlanTooLargeError(f"{MAX_STREAMS} competing streams")
        inputs = [number for number, s in enumerate(network.segments) if not s.chain[1:]]
        self._tops = network.tops[inputs]
        self._top_list: list[float] = self._tops.tolist()
        # Bit k of a corner's number, or of a child's, says which half of axis k it is in.
        self._offsets = (np.arange(1 << width)[:, None] >> np.arange(width)) & 1

        self._plan_at: dict[bytes, int] = {}
        self._flows = np.empty((0, len(network.segments)))
        self._prices = np.empty((0, len(network.nodes)))
        self._lows, self._sides = np.zeros((1, width)), np.ones(1)
        self._corners = self._plans_for(self._offsets[None].astype(float))
        self._first_child = np.full(1, _LEAF)

        errors = self._errors(0, weighted)
        while len(regions := _to_divide(errors, epsilon, weighted)):
            known = len(errors)
            self._divide(regions)
            errors[regions] = 0
            errors = np.concatenate([errors, self._errors(known, weighted)])
        self.entries = len(self._flows)
        self._output_flows = np.ascontiguousarray(self._flows[:, network.outputs])
        self._children: list[int] = self._first_child.tolist()

    def flows(self, rates: Sequence[float]) -> list[float]:
        place = [r / top if r < top else 1.0 for r, top in zip(rates, self._top_list, strict=True)]
        region, axes = 0, range(self._width)
        while (child := self._children[region]) != _LEAF:
            for axis in axes:
                place[axis] *= 2
                if place[axis] >= 1:
                    place[axis] -= 1
                    child += 1 << axis
            region = child
        # Kuhn's triangulation: of the 2ⁿ corners, the n + 1 whose simplex holds the place.
        corners, weights, previous = [0], [], 1.0
        for axis in sorted(axes, key=place.__getitem__, reverse=True):
            corners.append(corners[-1] + (1 << axis))
            weights.append(previous - place[axis])
            previous = place[axis]
        plans = self._output_flows.take(self._corners[region].take(corners), axis=0)
        flows: list[float] = np.dot([*weights, previous], plans).tolist()
        return flows

    def _divide(self, regions: Indices) -> None:
        lows, halves = self._lows[regions, None], self._sides[regions, None, None] / 2
        # Each child needs a plan of its own, at its lowest corner.
        if len(regions) << self._width > MAX_PLANS or halves.min() < _SMALLEST_SIDE:
            raise PlanTooLargeError(_LIMIT)
        lattice = np.array(list(product(range(3), repeat=self._width)))[:, ::-1]
        plans = self._plans_for(lows + halves * lattice)
        in_lattice = self._offsets @ 3 ** np.arange(self._width)
        count = len(self._offsets)

        self._first_child[regions] = len(self._sides) + count * np.arange(len(regions))
        corners = plans[:, in_lattice[:, None] + in_lattice].reshape(-1, count)
        self._corners = np.concatenate([self._corners, corners])
        self._lows = np.concatenate([self._lows, *(lows + halves * self._offsets)])
        self._sides = np.concatenate([self._sides, halves.repeat(count)])
        self._first_child = np.concatenate([self._first_child, np.full(len(corners), _LEAF)])

    def _plans_for(self, places: Floats) -> Indices:
        """Returns the number of the plan at each place. New places are solved, all at once."""
        points, plan_at = places.reshape(-1, self._width), self._plan_at
        numbers = np.array([plan_at.setdefault(p.tobytes(), len(plan_at)) for p in points], np.intp)
        if len(plan_at) > MAX_PLANS:
            raise PlanTooLargeError(_LIMIT)
        distinct, first = np.unique(numbers, return_index=True)
        fresh = points[first[distinct >= len(self._flows)]]
        flows, prices = linear.solve(self._network, fresh * self._tops)
        self._flows = np.concatenate([self._flows, flows])
        self._prices = np.concatenate([self._prices, prices])
        return numbers.reshape(places.shape[:-1])

    def _errors(self, start: int, weighted: bool) -> Floats:
        """The most that a lookup can lose in each region from `start` on, as a share of the best.

        The bound on the best is linear and so is the blend, so the worst case is at a corner.
        """
        throughputs = self._flows @ self._network.gains
        errors = []
        step = max(1, MAX_PLANS // len(self._offsets))
        for first in range(start, len(self._sides), step):
            part = slice(first, first + step)
            corners, lows, sides = self._corners[part], self._lows[part], self._sides[part, None]
            rates = (lows[:, None] + sides[:, None] * self._offsets) * self._tops
            prices, reached = self._prices[corners], throughputs[corners]
            losses = np.ones(len(corners))
            # Any prices give a bound, so each region takes the tightest of a few.
            for guess in (prices.mean(axis=1), prices[:, 0], prices[:, -1]):
                bounds = linear.upper_bound(self._network, guess, rates)
                shares = (bounds - reached) / np.where(bounds > 0, bounds, 1)
                losses = np.minimum(losses, shares.max(axis=1))
            chances = self._chances(lows, lows + sides) if weighted else 1
            errors.append(losses.clip(0) * chances)
        return np.concatenate(errors)

    def _chances(self, lows: Floats, highs: Floats) -> Floats:
        chances = np.ones(len(lows))
        for axis, stream in enumerate(self._network.model.streams):
            edges = np.array([lows[:, axis], highs[:, axis]])
            # Rates past the top are looked up at the top.
            rates = np.where(edges < 1, edges * self._tops[axis], stream.max_rate)
            if stream.mean_rate:
                scale = -1 / stream.mean_rate
                below = np.expm1(rates * scale) / np.expm1(stream.max_rate * scale)
            else:
                below = rates / stream.max_rate if stream.max_rate else np.floor(edges)
            chances *= below[1] - below[0]
        return chances


def _to_divide(errors: Floats, epsilon: float, weighted: bool) -> Indices:
    """Returns the regions over epsilon, or if weighted the fewest that bring the sum down to it."""
    if not weighted:
        return np.flatnonzero(errors > epsilon)
    excess = errors.sum() - epsilon
    if excess <= 0:
        return np.empty(0, np.intp)
    order = np.argsort(-errors, kind="stable")[: np.count_nonzero(errors)]
    # Dividing a region is taken to halve its error.
    return order[: np.searchsorted(errors[order].cumsum() / 2, excess) + 1]
