"""Load shedding: the planners on random models, and two jobs that overload a tree on Mininet."""

import json
import logging
import random
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from approxsw.errors import InputError
from approxsw.lab import priced_mapper, workload
from approxsw.lab.shedding.models import random_model, random_rates
from approxsw.options.placement import SwitchOptions
from approxsw.runtime.networks.mininet import mininet_network
from approxsw.shedding.model import Model, Operator, Stream
from approxsw.shedding.overload import NOTICE_BYTES
from approxsw.shedding.planners import PLANNERS, make_planner
from approxsw.wire.constants import MAX_PAYLOAD_BYTES
from benchmarks.jobs import JobRun, run_job
from benchmarks.measure import BenchSetup, Figure, Label, check, collect, ratios

_EPSILON = 0.05
_MODELS, _RATES = 100, 20

_WEIGHTS = {"red1": 2, "red2": 1}
_LINK_MEGABITS, _TRUNK_MEGABITS = 4, 7
_RACKS = {"master": "rack1", "w1": "rack1", "w2": "rack1", "w3": "rack2", "w4": "rack2"}
_TOPOLOGY = {
    "switches": {name: {} for name in ("core", "rack1", "rack2", "sinks")},
    "hosts": {name: {"ip": f"10.0.0.{n}/8"} for n, name in enumerate([*_RACKS, *_WEIGHTS], 1)},
    "links": [
        *([node, "core"] for node in ("rack1", "rack2")),
        ["core", "sinks", {"bandwidth": _TRUNK_MEGABITS}],
        *_RACKS.items(),
        *([host, "sinks", {"bandwidth": _LINK_MEGABITS}] for host in _WEIGHTS),
    ],
}
_TASKS, _SECONDS, _OVERLOAD = 4, 20, 3
_LINE_BYTES = 32 + len("\t1\n")
_PAYLOAD_BYTES = MAX_PAYLOAD_BYTES // _LINE_BYTES * _LINE_BYTES
_BYTES_A_MEGABIT = 125_000
# Rates are in bytes of Map output a second.
_OFFERED = (
    _OVERLOAD * _LINK_MEGABITS * _BYTES_A_MEGABIT * _PAYLOAD_BYTES / (_PAYLOAD_BYTES + NOTICE_BYTES)
)
_BURSTS = 25 * _SECONDS
_RECORDS_A_BURST = round(_OFFERED * _SECONDS / _TASKS / _BURSTS / _LINE_BYTES)

log = logging.getLogger(__name__)


class _Trial(NamedTuple):
    planning_ms: float
    lookup_us: float
    losses: list[float]


def planners(setup: BenchSetup, models: int = _MODELS) -> Iterator[Figure]:
    """Measures each planner's loss against the optimum, and its CPU time to plan and look up."""
    rounds = (collect(_trials(random.Random(seed), models)) for seed in range(setup.repeats))
    summaries = (_summary(name, trials[name]) for trials in rounds for name in trials)
    for (label, unit), samples in collect(chain.from_iterable(summaries)).items():
        yield Figure(label, unit, samples)


def _trials(rng: random.Random, models: int) -> Iterator[tuple[str, _Trial]]:
    """Yields each planner's trial on each of so many random models that can be overloaded."""
    from approxsw.shedding.linear import optimum  # The other benchmarks run without SciPy.

    while models:
        model = random_model(rng)
        plans = [(r, optimum(model, r)) for r in (random_rates(rng, model) for _ in range(_RATES))]
        # Rates that overload nothing never reach a table, and would flatter every figure.
        if cases := [(r, plan.throughput) for r, plan in plans if min(plan.keep.values()) < 1]:
            yield from ((name, _trial(name, model, cases)) for name in PLANNERS)
            models -= 1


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


def _summary(name: str, trials: Sequence[_Trial]) -> Iterator[tuple[Label, float]]:
    losses = [loss for trial in trials for loss in trial.losses]
    bounded = fmean(losses) if name == "solver-w" else max(losses)
    check(bounded <= _EPSILON + 1e-6, f"{name} lost more than epsilon")
    yield (f"{name}, mean loss", "%"), 100 * fmean(losses)
    yield (f"{name}, worst loss", "%"), 100 * max(losses)
    yield (f"{name}, planning, median model", "ms"), median(trial.planning_ms for trial in trials)
    yield (f"{name}, planning, slowest model", "ms"), max(trial.planning_ms for trial in trials)
    yield (f"{name}, lookup, median model", "µs"), median(trial.lookup_us for trial in trials)
    yield (f"{name}, lookup, slowest model", "µs"), max(trial.lookup_us for trial in trials)


def overload(setup: BenchSetup) -> Iterator[Figure]:
    """Times two jobs that each offer three times what their reducer's link can take."""
    rng = random.Random(0)

    def burst() -> str:
        return " ".join(f"{rng.getrandbits(128):032x}" for _ in range(_RECORDS_A_BURST)) + "\n"

    texts = ["".join(burst() for _ in range(_BURSTS)) for _ in range(_TASKS)]
    folder = workload.write_inputs(texts, setup.scratch / "in")
    (topology := setup.scratch / "tree.json").write_text(json.dumps(_TOPOLOGY), "utf-8")
    for switch in ("embedded", "bmv2"):
        try:
            with mininet_network(SwitchOptions(switch=switch, topology=topology), standing=True):
                yield from _shed_or_wait(f"Overload on {switch}", folder, setup)
        except InputError as error:
            log.warning("the overload on %s is left out: %s", switch, error)


def _shed_or_wait(title: str, inputs: Path, setup: BenchSetup) -> Iterator[Figure]:
    def run_both(seed: int, shed: bool) -> tuple[float, float]:
        with ThreadPoolExecutor() as pool:
            outcomes = list(pool.map(partial(_run, inputs, seed, shed), _WEIGHTS))
        rates = dict(zip(_WEIGHTS, map(_rate, outcomes), strict=True))
        return max(outcome.seconds for outcome in outcomes), _throughput(rates)

    seeds = range(setup.repeats)
    runs = collect((shed, run_both(seed, shed)) for seed in seeds for shed in (True, False))
    shed_times, shed_rates = zip(*runs[True], strict=True)
    wait_times, wait_rates = zip(*runs[False], strict=True)
    yield Figure(f"{title}: back-pressure", "s", wait_times, title)
    yield Figure(f"{title}: ApproxSW with --shed", "s", shed_times, title)
    yield Figure(f"{title}: time against back-pressure", "times", ratios(shed_times, wait_times))

    best = _throughput(_planned([["trunk", *_WEIGHTS]]))
    rivals: dict[str, Sequence[float]] = {
        "--shed": shed_rates,
        "back-pressure": wait_rates,
        "each switch alone, at best": [_throughput(_planned([["trunk"], list(_WEIGHTS)]))],
    }
    for name, samples in rivals.items():
        shares = [100 * rate / best for rate in samples]
        yield Figure(f"{title}: weighted throughput of {name}", "% of best", shares)


def _run(inputs: Path, seed: int, shed: bool, host: str) -> JobRun:
    (folder := inputs.with_name(host)).mkdir(exist_ok=True)
    mapper = priced_mapper.command(_SECONDS / _BURSTS)
    options = ["--net", "--reducer-hosts", host, "--workers", _TASKS, "--method", "wait"]
    options += ["--shed", "--weight", _WEIGHTS[host], "--seed", seed] * shed
    outcome = run_job(folder, inputs, "--mapper", mapper, *options)
    report, records = outcome.report, _TASKS * _BURSTS * _RECORDS_A_BURST
    check(report["exact"] != shed and report["records"] == records, "a job was labelled wrongly")
    total = float(sum(outcome.sums().values()))
    check(abs(total / records - 1) < 0.2, "the sums are not scaled back")
    return outcome


def _rate(outcome: JobRun) -> float:
    kept = sum(task["records"] - task["shed_records"] for task in outcome.report["task_details"])
    return float(kept * _LINE_BYTES / outcome.task_seconds)


def _throughput(rates: Mapping[str, float]) -> float:
    return sum(_WEIGHTS[host] * rate for host, rate in rates.items())


def _planned(stages: Sequence[Sequence[str]]) -> dict[str, float]:
    """Returns the rates that are left when each stage in turn sheds the best for its links."""
    from approxsw.shedding.linear import optimum  # The other benchmarks run without SciPy.

    # Every packet's headers cross the links, whether it is kept or goes on as a notice.
    headers = _OFFERED * NOTICE_BYTES / _PAYLOAD_BYTES
    room = dict.fromkeys(_WEIGHTS, _LINK_MEGABITS * _BYTES_A_MEGABIT - headers)
    room["trunk"] = _TRUNK_MEGABITS * _BYTES_A_MEGABIT - len(_WEIGHTS) * headers
    rates = dict.fromkeys(_WEIGHTS, _OFFERED)
    for links in stages:
        streams = [
            Stream(host, [Operator(n, 1) for n in ("trunk", host) if n in links], _OFFERED, weight)
            for host, weight in _WEIGHTS.items()
        ]
        plan = optimum(Model(room, streams), list(rates.values()))
        rates = {host: rate * plan.keep[host] for host, rate in rates.items()}
    return rates
