"""The linear program and a plan's effect, worked out apart from the planners."""

from collections import Counter

import pytest
from scipy.optimize import linprog


def effect(model, rates, keep, local):
    """Sends the records through, and returns the throughput and each node's load."""
    load = Counter()

    def through(branch, name, records, weight):
        for operator in branch.path:
            load[operator.node] += records * operator.cost
            records *= operator.selectivity
        weight = weight if branch.weight is None else branch.weight
        arms = {f"{name}/{arm.name}": arm for arm in branch.split}
        below = [through(arm, full, records * local[full], weight) for full, arm in arms.items()]
        return sum(below) if arms else records * weight

    streams = zip(model.streams, rates, strict=True)
    return sum(through(s, s.name, rate * keep[s.name], 1) for s, rate in streams), load


def best_throughput(model, rates):
    """A variable for each place to drop at: the share of its stream that gets past it."""
    gains, loads, nested = [], [], []

    def add(branch, records, weight, parent):
        number, load = len(gains), Counter()
        for operator in branch.path:
            load[operator.node] += records * operator.cost
            records *= operator.selectivity
        weight = weight if branch.weight is None else branch.weight
        gains.append(0 if branch.split else -records * weight)
        loads.append(load)
        if parent is not None:
            nested.append((number, parent))
        for arm in branch.split:
            add(arm, records, weight, number)

    for stream, rate in zip(model.streams, rates, strict=True):
        add(stream, rate, 1, None)
    rows = [[load[node] for load in loads] for node in model.capacities]
    rows += [[(n == arm) - (n == parent) for n in range(len(gains))] for arm, parent in nested]
    limits = [*model.capacities.values(), *(0 for _ in nested)]
    return -linprog(gains, rows, limits, bounds=(0, 1)).fun


def checked_throughput(model, rates, plan):
    """Fails unless the plan is feasible, and says truly what it does."""
    assert all(0 <= share <= 1 for share in [*plan.keep.values(), *plan.local.values()])
    throughput, load = effect(model, rates, plan.keep, plan.local)
    assert all(load[node] <= room * (1 + 1e-9) for node, room in model.capacities.items())
    assert plan.throughput == pytest.approx(throughput)
    assert plan.load == pytest.approx({node: load[node] for node in model.capacities})
    return throughput
