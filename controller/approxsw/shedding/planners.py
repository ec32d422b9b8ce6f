"""The talk's four planners. Each works in advance, so that a burst costs only a lookup."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from approxsw.errors import InputError
from approxsw.shedding.fit import FeasibleInputTable
from approxsw.shedding.model import MAX_AMOUNT, Model
from approxsw.shedding.network import FlowNetwork
from approxsw.shedding.plan import Allotter, Plan
from approxsw.shedding.table import Table

PLANNERS = ("solver", "solver-w", "c-fit", "d-fit")

Rates = Sequence[float] | Mapping[str, float]
"""In the order of the model's streams, or by name. A stream that a mapping leaves out is idle."""


class Planner:
    """Looks up plans in tables made in advance, one for each group of competing streams."""

    def __init__(self, network: FlowNetwork, tables: Sequence[tuple[list[int], Table]]) -> None:
        self.model = network.model
        self.entries = sum(table.entries for _, table in tables)
        self.message_bytes = sum(table.message_bytes for _, table in tables)
        self._allotter = Allotter(network)
        self._tables = [
            (streams, [n for n in network.outputs if network.streams[n] in streams], table)
            for streams, table in tables
        ]

    def lookup(self, rates: Rates) -> Plan:
        """Returns a feasible plan. It is within epsilon of the best if no rate tops `max_rate`."""
        rates = checked_rates(self.model, rates)
        if whole := self._allotter.whole(rates):
            return whole
        advice: list[tuple[int, float]] = []
        for streams, outputs, table in self._tables:
            advice += zip(outputs, table.flows([rates[n] for n in streams]), strict=True)
        return self._allotter.allot(rates, advice)


def make_planner(name: str, model: Model, epsilon: float = 0.05) -> Planner:
    """Builds the named planner's tables for a model, to lose at most the share `epsilon`."""
    if name not in PLANNERS:
        raise InputError(f"the planner is one of {', '.join(PLANNERS)}, not {name!r}")
    if not 0 < epsilon < 1:
        raise InputError(f"epsilon is a share over 0 and under 1, such as 0.05, not {epsilon:g}")
    network = FlowNetwork(model)
    groups = list(network.groups())
    if name == "solver-w":
        # The whole loses no more than its worst group, but the expectation of that is only
        # bounded by the sum of theirs.
        epsilon /= max(1, len(groups))
    make_table = table_maker(name)
    return Planner(network, [(streams, make_table(part, epsilon)) for streams, part in groups])


def checked_rates(model: Model, rates: Rates) -> list[float]:
    """Returns one rate for each stream, in the model's order, or raises `InputError`."""
    if isinstance(rates, Mapping):
        names = [stream.name for stream in model.streams]
        if unknown := rates.keys() - names:
            raise InputError(f"the model has no stream named {min(unknown)!r}")
        rates = [rates.get(name, 0.0) for name in names]
    if len(rates) != len(model.streams):
        listed = ", ".join(stream.name for stream in model.streams)
        raise InputError(f"give one rate for each stream ({listed}), not {len(rates)} in all")
    for stream, rate in zip(model.streams, rates, strict=True):
        if not 0 <= rate <= MAX_AMOUNT:
            raise InputError(
                f"the rate of {stream.name!r} must be from 0 to {MAX_AMOUNT:g}, not {rate:g}"
            )
    return list(map(float, rates))


def table_maker(name: str) -> Callable[[FlowNetwork, float], Table]:
    """Returns the function that builds the named planner's table. Only solvers import SciPy."""
    if name.endswith("fit"):
        return partial(FeasibleInputTable, distributed=name == "d-fit")
    try:
        from approxsw.shedding.region_quadtree import RegionQuadtree
    except ModuleNotFoundError:
        raise InputError(f"{name} needs SciPy. Run: pip install 'approxsw[shed]'") from None
    return partial(RegionQuadtree, weighted=name == "solver-w")
