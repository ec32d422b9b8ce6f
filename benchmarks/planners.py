"""The planners on random models: loss against the optimum, and CPU time to plan and look up."""

import time
from collections.abc import Iterator, Sequence
from random import Random
from statistics import fmean, median
from typing import NamedTuple

from approxsw.lab.shedding.models import random_model, random_rates
from approxsw.shedding.model import Model
from approxsw.shedding.planners import PLANNERS, make_planner
from benchmarks.measure import BenchSetup, Figure, check

_EPSILON = 0.05
_MODELS, _RATES = 100, 20


class _Trial(NamedTuple):
    planning_ms: float
    lookup_us: float
    losses: list[float]


def figures(setup: BenchSetup, models: int = _MODELS) -> Iterator[Figure]:
    from approxsw.shedding.linear import optimum  # The other benchmarks run without SciPy.

    samples: dict[tuple[str, str], list[float]] = {}
    for seed in range(setup.repeats):
        rng = Random(seed)
        trials: dict[str, list[_Trial]] = {name: [] for name in PLANNERS}
        while len(trials["solver"]) < models:
            model = random_model(rng)
            plans = [
                (r, optimum(model, r)) for r in (random_rates(rng, model) for _ in range(_RATES))
            ]
            # Rates that overload nothing never reach a table, and would flatter every figure.
            cases = [(r, plan.throughput) for r, plan in plans if min(plan.keep.values()) < 1]
            for name in PLANNERS if cases else ():
                trials[name].append(_trial(name, model, cases))
        for name, results in trials.items():
            for (label, unit), value in _summary(name, results).items():
                samples.setdefault((f"{name}, {label}", unit), []).append(value)
    yield from (Figure(label, unit, values) for (label, unit), values in samples.items())


def _trial(name: str, model: Model, cases: Sequence[tuple[list[float], float]]) -> _Trial:
    began_at = time.thread_time()
    planner = make_planner(name, model, _EPSILON)
    planned_at = time.thread_time()
    rounds = -(-100 // len(cases))
    for _ in range(rounds):
        plans = [planner.lookup(rates) for rates, _ in cases]
    lookup_seconds = (time.thread_time() - planned_at) / rounds / len(cases)
    shares = (load / model.capacities[node] for plan in plans for node, load in plan.load.items())
    check(max(shares) <= 1 + 1e-9, f"{name} overloaded a node")
    losses = [1 - plan.throughput / best for plan, (_, best) in zip(plans, cases, strict=True)]
    return _Trial(1e3 * (planned_at - began_at), 1e6 * lookup_seconds, losses)


def _summary(name: str, trials: Sequence[_Trial]) -> dict[tuple[str, str], float]:
    losses = [loss for trial in trials for loss in trial.losses]
    bounded = fmean(losses) if name == "solver-w" else max(losses)
    check(bounded <= _EPSILON + 1e-6, f"{name} lost more than epsilon")
    return {
        ("mean loss", "%"): 100 * fmean(losses),
        ("worst loss", "%"): 100 * max(losses),
        ("planning, median model", "ms"): median(trial.planning_ms for trial in trials),
        ("planning, slowest model", "ms"): max(trial.planning_ms for trial in trials),
        ("lookup, median model", "µs"): median(trial.lookup_us for trial in trials),
        ("lookup, slowest model", "µs"): max(trial.lookup_us for trial in trials),
    }
