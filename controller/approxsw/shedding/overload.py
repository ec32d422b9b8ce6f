"""Decides how much of each job's output to keep. docs/shedding.md has the method."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

from approxsw.shedding.model import Model, Operator, Stream

if TYPE_CHECKING:
    from approxsw.shedding.planners import Planner

PERIOD_SECONDS = 0.2
# Every record must have a chance, or no sum could be scaled back.
LEAST_KEEP = 1 / 32
NOTICE_BYTES = 90

# A sender with a backlog would send more. How much is unknown, so demand rises by this factor.
_GROWTH = 1.25
_BACKLOGGED_SHARE = 0.25
_PATIENCE_PERIODS = 3
_HEADROOM = 0.99
_PROBING = 1.02
_SMOOTHING = 0.25
# Costs and capacities are rounded to this, so that one advance plan lasts.
_STEP = 0.01

_ByNode = tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class Traffic:
    """What a job's senders put into the network in the last period, in frames and their bytes."""

    weight: float
    bytes_a_second: float
    packets_a_second: float
    backlogged: float
    """The share of it that came from senders with a backlog."""
    links: Mapping[str, float]
    """The share of it that crosses each link of known capacity."""
    reducers: Mapping[str, float]
    """The same for its reducers' hosts."""


@dataclass
class _Job:
    keep: float = 1.0
    demand: float = 0.0
    backlogged_periods: int = 0
    full_link_periods_ago: int = _PATIENCE_PERIODS


@dataclass
class _Reducer:
    """A host that cannot keep up, though no known link explains that."""

    rate: float
    best_rate: float
    """The peak rate. Shedding lowers the current rate, which would cause more shedding."""
    allowance: float = 1.0


@dataclass
class Overload:
    """Follows jobs' traffic from period to period, and sets the share of each to keep."""

    links: Mapping[str, float]
    """Capacities, in bytes a second."""
    _jobs: dict[int, _Job] = field(default_factory=dict)
    _reducers: dict[str, _Reducer] = field(default_factory=dict)

    def step(self, traffic: Mapping[int, Traffic]) -> dict[int, float]:
        """Returns each job's chance of keeping a packet in the next period."""
        self._jobs = {id_: self._jobs.get(id_) or _Job() for id_ in traffic}
        pressed = []
        for id_, job in self._jobs.items():
            _follow(job, traffic[id_])
            if job.backlogged_periods >= _PATIENCE_PERIODS:
                pressed.append(id_)
        self._measure_reducers(traffic, pressed)
        if pressed or any(job.keep < 1 for job in self._jobs.values()):
            self._plan(traffic)
        else:
            self._reducers.clear()
        return {id_: job.keep for id_, job in self._jobs.items()}

    def _measure_reducers(self, traffic: Mapping[int, Traffic], pressed: list[int]) -> None:
        loads: defaultdict[str, float] = defaultdict(float)
        for id_, seen in traffic.items():
            keep = self._jobs[id_].keep
            passed = seen.bytes_a_second * (keep + (1 - keep) * _notice_share(seen))
            for node, share in {**seen.links, **seen.reducers}.items():
                loads[node] += share * passed

        for reducer in self._reducers.values():
            reducer.allowance *= _PROBING
        for id_, seen in traffic.items():
            job = self._jobs[id_]
            if any(loads[link] * _GROWTH > self.links[link] for link in seen.links):
                job.full_link_periods_ago = 0
                for host in seen.reducers:
                    self._reducers.pop(host, None)
            elif id_ in pressed and job.full_link_periods_ago >= _PATIENCE_PERIODS:
                for host in seen.reducers:
                    old = self._reducers.get(host, _Reducer(loads[host], 0.0))
                    rate = old.rate + _SMOOTHING * (loads[host] - old.rate)
                    self._reducers[host] = _Reducer(rate, max(rate, old.best_rate))

    def _plan(self, traffic: Mapping[int, Traffic]) -> None:
        """Divides the capacity left by shed notices and `LEAST_KEEP`, which always pass."""
        capacities = {link: _HEADROOM * capacity for link, capacity in self.links.items()}
        capacities |= {host: r.best_rate * r.allowance for host, r in self._reducers.items()}
        room, rates, streams = dict(capacities), [], []
        for id_, seen in traffic.items():
            demand = self._jobs[id_].demand
            rates.append(demand * (1 - _notice_share(seen)) * (1 - LEAST_KEEP))
            costs = {n: c for n, c in {**seen.links, **seen.reducers}.items() if n in capacities}
            for node, cost in costs.items():
                room[node] -= cost * (demand - rates[-1])
            rounded = ((node, _STEP * round(cost / _STEP)) for node, cost in costs.items())
            streams.append((seen.weight, tuple(sorted(rounded))))

        used = sorted({node for _, costs in streams for node, _ in costs})
        nodes = tuple((node, _rounded(room[node], capacities[node])) for node in used)
        plan = _planner(nodes, tuple(streams)).lookup(rates)
        for job, share in zip(self._jobs.values(), plan.keep.values(), strict=True):
            job.keep = 1.0 if share == 1 else LEAST_KEEP + (1 - LEAST_KEEP) * share


def _follow(job: _Job, seen: Traffic) -> None:
    job.full_link_periods_ago += 1
    backlogged = seen.backlogged > _BACKLOGGED_SHARE
    job.backlogged_periods = job.backlogged_periods + 1 if backlogged else 0
    demand = seen.bytes_a_second * (1 + (_GROWTH - 1) * seen.backlogged)
    if backlogged:
        job.demand = max(demand, (job.demand + demand) / 2)
    elif demand * _GROWTH < job.demand:  # The backlog has gone, or the burst has ended.
        job.demand = demand
    else:
        job.demand += _SMOOTHING * (demand - job.demand)


def _notice_share(seen: Traffic) -> float:
    return min(NOTICE_BYTES * seen.packets_a_second / (seen.bytes_a_second or 1), 1)


def _rounded(room: float, capacity: float) -> float:
    step = _STEP * capacity
    return max(round(room / step) * step, 0) if step else 0


@lru_cache(maxsize=256)
def _planner(nodes: _ByNode, streams: tuple[tuple[float, _ByNode], ...]) -> "Planner":
    from approxsw.shedding.planners import make_planner  # NumPy is slow to import.

    # No stream can use more than this of any node, at the least cost.
    most = sum(capacity for _, capacity in nodes) / _STEP
    jobs = [
        Stream(str(number), [Operator(*cost) for cost in costs], most, weight)
        for number, (weight, costs) in enumerate(streams)
    ]
    # A table has an axis for each job but one, and must be made within a period.
    return make_planner("c-fit", Model(dict(nodes), jobs), 0.02 if len(streams) < 4 else 0.1)
