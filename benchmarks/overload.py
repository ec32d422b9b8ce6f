"""Two jobs in a tree on Mininet, each offering three times what its reducer's link can take."""

import json
import logging
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from approxsw.errors import InputError
from approxsw.lab import priced_mapper, workload
from approxsw.options.placement import SwitchOptions
from approxsw.runtime.networks.mininet import mininet_network
from approxsw.shedding.model import Model, Operator, Stream
from approxsw.shedding.overload import NOTICE_BYTES
from approxsw.wire.constants import MAX_PAYLOAD_BYTES
from benchmarks.jobs import JobRun, run_job
from benchmarks.measure import BenchSetup, Figure, check, ratios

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


def figures(setup: BenchSetup) -> Iterator[Figure]:
    rng = random.Random(0)

    def burst() -> str:
        return " ".join(f"{rng.getrandbits(128):032x}" for _ in range(_RECORDS_A_BURST)) + "\n"

    texts = ["".join(burst() for _ in range(_BURSTS)) for _ in range(_TASKS)]
    folder = workload.write_inputs(texts, setup.scratch / "in")
    (topology := setup.scratch / "tree.json").write_text(json.dumps(_TOPOLOGY), "utf-8")
    for switch in ("embedded", "bmv2"):
        try:
            with mininet_network(SwitchOptions(switch=switch, topology=topology), standing=True):
                yield from _contest(f"Overload on {switch}", folder, setup)
        except InputError as error:
            log.warning("the overload on %s is left out: %s", switch, error)


def _contest(title: str, inputs: Path, setup: BenchSetup) -> Iterator[Figure]:
    seconds, worths = defaultdict[bool, list[float]](list), defaultdict[bool, list[float]](list)
    for seed in range(setup.repeats):
        for shed in (True, False):
            with ThreadPoolExecutor() as pool:
                outcomes = list(pool.map(partial(_run, inputs, seed, shed), _WEIGHTS))
            seconds[shed].append(max(outcome.seconds for outcome in outcomes))
            worths[shed].append(_worth(dict(zip(_WEIGHTS, map(_rate, outcomes), strict=True))))
    yield Figure(f"{title}: back-pressure", "s", seconds[False], title)
    yield Figure(f"{title}: ApproxSW with --shed", "s", seconds[True], title)
    yield Figure(f"{title}: time against back-pressure", "times", ratios(*seconds.values()))

    best = _worth(_planned([["trunk", *_WEIGHTS]]))
    rivals = {
        "--shed": worths[True],
        "back-pressure": worths[False],
        "each switch alone, at best": [_worth(_planned([["trunk"], list(_WEIGHTS)]))],
    }
    for name, samples in rivals.items():
        shares = [100 * worth / best for worth in samples]
        yield Figure(f"{title}: weighted throughput of {name}", "% of best", shares)


def _run(inputs: Path, seed: int, shed: bool, host: str) -> JobRun:
    (folder := inputs.with_name(host)).mkdir(exist_ok=True)
    mapper = priced_mapper.command(_SECONDS / _BURSTS)
    options: list[object] = [
        "--net",
        "--reducer-hosts",
        host,
        "--workers",
        _TASKS,
        "--method",
        "wait",
    ]
    options += ["--shed", "--weight", _WEIGHTS[host], "--seed", seed] * shed
    outcome = run_job(folder, inputs, "--mapper", mapper, *options)
    report, records = outcome.report, _TASKS * _BURSTS * _RECORDS_A_BURST
    check(report["exact"] != shed and report["records"] == records, "a job was labelled wrongly")
    check(
        abs(float(sum(outcome.sums().values())) / records - 1) < 0.2, "the sums are not scaled back"
    )
    return outcome


def _rate(outcome: JobRun) -> float:
    tasks = outcome.report["task_details"]
    kept = sum(task["records"] - task["shed_records"] for task in tasks)
    seconds = max(task["ended"] for task in tasks) - min(task["started"] for task in tasks)
    return float(kept * _LINE_BYTES / seconds)


def _worth(rates: Mapping[str, float]) -> float:
    return sum(_WEIGHTS[host] * rate for host, rate in rates.items())


def _planned(stages: Sequence[Sequence[str]]) -> dict[str, float]:
    """The rates that are left when each stage in turn sheds the best for its own links."""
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
