"""Every planner against the linear program. APPROXSW_SHED_MODELS sets how many models."""

import os
from dataclasses import replace
from random import Random
from statistics import fmean

import pytest

from approxsw.lab.shedding.models import random_model, random_rates
from approxsw.shedding.linear import optimum
from approxsw.shedding.model import Branch, Model, Operator
from approxsw.shedding.network import FlowNetwork
from approxsw.shedding.planners import PLANNERS, make_planner, table_maker
from tests.shedding.oracle import best_throughput, checked_throughput

MODELS = int(os.environ.get("APPROXSW_SHED_MODELS", 24))
RATES = 12


def assert_within(epsilon, name, losses):
    assert min(losses) >= -1e-6
    assert (fmean(losses) if name == "solver-w" else max(losses)) <= epsilon + 1e-6


def check_every_planner(rng, model, epsilon):
    drawn = [random_rates(rng, model) for _ in range(RATES)]
    cases = [(rates, best_throughput(model, rates)) for rates in drawn]
    for name in PLANNERS:
        planner = make_planner(name, model, epsilon)
        reached = [(checked_throughput(model, r, planner.lookup(r)), best) for r, best in cases]
        assert_within(epsilon, name, [1 - got / best if best else 0 for got, best in reached])
        beyond = [rate * rng.choice([0, 1, 1000]) for rate in drawn[0]]
        checked_throughput(model, beyond, planner.lookup(beyond))
    rates, best = cases[0]
    assert checked_throughput(model, rates, optimum(model, rates)) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(MODELS))
def test_plans_are_feasible_and_within_epsilon(seed):
    rng = Random(seed)
    check_every_planner(rng, random_model(rng), rng.choice([0.05, 0.1, 0.2]))


@pytest.mark.parametrize("seed", range(MODELS))
def test_so_they_are_with_zeros_and_far_apart_numbers(seed):
    rng = Random(seed)

    def odd(number):
        return number * rng.choice([0, 0.01, 100, *[1] * 7])

    def oddly(branch):
        path = [Operator(step.node, odd(step.cost), odd(step.selectivity)) for step in branch.path]
        split = [oddly(arm) for arm in branch.split]
        if split and rng.random() < 0.5:
            split = [Branch("both", path[-1:], None, split)]
        return replace(branch, path=path, weight=odd(branch.weight), split=split)

    plain = random_model(rng, most_outputs=3)
    streams = [replace(oddly(s), max_rate=odd(s.max_rate), mean_rate=None) for s in plain.streams]
    capacities = {node: odd(capacity) for node, capacity in plain.capacities.items()}
    check_every_planner(rng, Model(capacities, streams), 0.1)


@pytest.mark.parametrize("name", ["solver", "c-fit"])
@pytest.mark.parametrize("seed", range(MODELS // 3))
def test_a_table_is_within_epsilon_before_spare_capacity_is_handed_out(name, seed):
    rng = Random(seed)
    for _, part in FlowNetwork(random_model(rng, most_outputs=3)).groups():
        table, losses = table_maker(name)(part, 0.05), []
        for _ in range(RATES):
            rates = random_rates(rng, part.model)
            outputs = (part.segments[output] for output in part.outputs)
            advice = zip(outputs, table.flows(rates), strict=True)
            worth = sum(output.gain * min(flow, rates[output.stream]) for output, flow in advice)
            losses.append(1 - worth / best_throughput(part.model, rates))
        assert_within(0.05, name, losses)
