"""Nodes of limited capacity, and the streams that pass through them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from approxsw.errors import InputError

MAX_NODES = 1024
MAX_BRANCHES = 256
MAX_AMOUNT = 1e18


class ModelError(InputError):
    """A fault in a model, with the place where it is."""

    def __init__(self, place: str, problem: str) -> None:
        super().__init__(f"{place}: {problem}")


@dataclass(frozen=True)
class Operator:
    """One step of a stream's processing, on one node."""

    node: str
    cost: float
    """How much of the node's capacity each arriving record takes."""
    selectivity: float = 1.0
    """Records out for each record in."""


@dataclass(frozen=True)
class Branch:
    """One arm of a split. It is offered every record that reaches the split."""

    name: str
    path: Sequence[Operator] = ()
    weight: float | None = None
    """By default, that of the stream or branch that splits."""
    split: Sequence["Branch"] = ()


@dataclass(frozen=True)
class Stream:
    """An input whose records pass along a path of operators, and may then split."""

    name: str
    path: Sequence[Operator]
    max_rate: float
    weight: float = 1.0
    """The worth of each record that comes out at the end."""
    split: Sequence[Branch] = ()
    mean_rate: float | None = None
    """For solver-w: rates are exponential with this mean, cut at `max_rate`. Otherwise uniform."""


@dataclass(frozen=True)
class Model:
    """The nodes' capacities and the streams through them. A bad one raises `ModelError`."""

    capacities: Mapping[str, float]
    streams: Sequence[Stream]

    def __post_init__(self) -> None:
        if len(self.capacities) > MAX_NODES:
            raise ModelError("nodes", f"a model has at most {MAX_NODES:,} nodes")
        for name, capacity in self.capacities.items():
            _check_amount(f"nodes.{name}.capacity", capacity)
        _check_names("streams", self.streams)
        for count, (place, branch, _) in enumerate(_walk("streams", self.streams)):
            if count == MAX_BRANCHES:
                raise ModelError(place, f"a model has at most {MAX_BRANCHES} streams and branches")
            self._check_branch(place, branch)
        self._check_acyclic()

    def links(self) -> dict[tuple[str, str], str]:
        """Returns each pair of nodes where one feeds the other, with a place that says so."""
        links: dict[tuple[str, str], str] = {}
        for place, branch, upstream in _walk("streams", self.streams):
            for step, operator in enumerate(branch.path):
                if upstream is not None and upstream != operator.node:
                    links[upstream, operator.node] = f"{place}.path[{step}]"
                upstream = operator.node
        return links

    def _check_branch(self, place: str, branch: Stream | Branch) -> None:
        _check_amount(f"{place}.weight", branch.weight or 0)
        _check_names(f"{place}.split", branch.split)
        if isinstance(branch, Stream):
            _check_amount(f"{place}.max_rate", branch.max_rate)
            if branch.mean_rate is not None and not 0 < branch.mean_rate <= branch.max_rate:
                raise ModelError(f"{place}.mean_rate", "this must be over 0, and at most max_rate")
        for step, operator in enumerate(branch.path):
            here = f"{place}.path[{step}]"
            if operator.node not in self.capacities:
                raise ModelError(
                    f"{here}.node",
                    f"{branch.name!r} passes the unknown node {operator.node!r}. "
                    "Add it to nodes, or match the spelling there",
                )
            _check_amount(f"{here}.cost", operator.cost)
            _check_amount(f"{here}.selectivity", operator.selectivity)

    def _check_acyclic(self) -> None:
        links = self.links()
        order = TopologicalSorter[str]()
        for upstream, downstream in links:
            order.add(downstream, upstream)
        try:
            order.prepare()
        except CycleError as error:
            # The last of its links in the file is the one that closes it.
            steps = list(pairwise(error.args[1]))
            last = steps.index(max(steps, key=list(links).index))
            cycle = [node for _, node in (*steps[last:], *steps[: last + 1])]
            raise ModelError(
                links[steps[last]],
                f"the nodes form a cycle, {' -> '.join(cycle)}. Records must flow one way",
            ) from None


def _walk(
    place: str, branches: Sequence[Stream | Branch], upstream: str | None = None
) -> Iterator[tuple[str, Stream | Branch, str | None]]:
    """Yields every stream and branch, with its place and the node that feeds it."""
    for number, branch in enumerate(branches):
        yield f"{place}[{number}]", branch, upstream
        last = branch.path[-1].node if branch.path else upstream
        yield from _walk(f"{place}[{number}].split", branch.split, last)


def _check_names(place: str, branches: Sequence[Stream | Branch]) -> None:
    seen = set()
    for number, branch in enumerate(branches):
        if not branch.name or branch.name in seen:
            problem = f"{branch.name!r} is used twice" if branch.name else "a name cannot be empty"
            raise ModelError(f"{place}[{number}].name", problem)
        seen.add(branch.name)


def _check_amount(place: str, amount: float) -> None:
    if amount < 0:
        raise ModelError(place, f"this cannot be negative, but is {amount:g}")
    if not amount <= MAX_AMOUNT:
        raise ModelError(place, f"this must be a number up to {MAX_AMOUNT:g}, not {amount:g}")
