"""Seeded models and rates to try the planners on."""

import math
from random import Random

from approxsw.shedding.model import Branch, Model, Operator, Stream


def random_model(rng: Random, most_outputs: int = 4) -> Model:
    """Returns a model of up to five nodes. Paths fork and meet, and about a third have a split."""
    nodes = [f"n{number}" for number in range(rng.randint(1, 5))]

    def path(start: int) -> tuple[list[Operator], int]:
        stops = sorted(rng.choices(range(start, len(nodes)), k=rng.randint(1, 3)))
        costs = [_spread(rng, 0.2, 2) for _ in stops]
        steps = zip(stops, costs, strict=True)
        return [Operator(nodes[n], cost, rng.uniform(0.3, 1.3)) for n, cost in steps], stops[-1]

    streams: list[Stream] = []
    outputs = rng.randint(1, most_outputs)
    while outputs:
        trunk, end = path(0)
        arms = "ab" if outputs > 1 and rng.random() < 0.3 else ""
        split = [Branch(arm, path(end)[0], _spread(rng, 0.5, 8)) for arm in arms]
        max_rate = _spread(rng, 1, 6)
        mean_rate = max_rate * rng.uniform(0.2, 1) if rng.random() < 0.5 else None
        weight = _spread(rng, 0.5, 8)
        streams.append(Stream(f"s{len(streams)}", trunk, max_rate, weight, split, mean_rate))
        outputs -= len(split) or 1
    return Model({node: _spread(rng, 0.5, 3) for node in nodes}, streams)


def random_rates(rng: Random, model: Model) -> list[float]:
    """Returns a rate for each stream, from the distribution that solver-w expects."""
    return [
        -s.mean_rate * math.log1p(rng.random() * math.expm1(-s.max_rate / s.mean_rate))
        if s.mean_rate
        else rng.uniform(0, s.max_rate)
        for s in model.streams
    ]


def two_node_chain(streams: int) -> Model:
    """Returns the talk's n x 2 network: every stream passes both nodes, at the same total cost.

    Streams that are cheap on one node are dear on the other, so neither node can plan alone.
    """

    def stream(number: int) -> Stream:
        first = (1 + 2 * (number + 0.5) / streams) / streams
        path = [Operator("A", first), Operator("B", 4 / streams - first)]
        return Stream(f"s{number}", path, max_rate=2, weight=1 + number / streams, mean_rate=0.5)

    return Model({"A": 1, "B": 1}, [stream(number) for number in range(streams)])


def _spread(rng: Random, low: float, high: float) -> float:
    return low * math.pow(high / low, rng.random())
