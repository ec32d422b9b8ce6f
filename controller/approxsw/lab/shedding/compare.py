"""What each planner's advance plan costs, against epsilon and against the number of streams."""

import json
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from approxsw.lab.shedding.models import two_node_chain
from approxsw.shedding.model import Model
from approxsw.shedding.planners import PLANNERS, make_planner
from approxsw.shedding.table import PlanTooLargeError

_FORMAT_VERSION = 1
_STREAMS_WHILE_EPSILON_VARIES = 3
_EPSILON_WHILE_STREAMS_VARY = 0.1


class Point(NamedTuple):
    """One planner's costs at one setting. They are None if the plan would pass its size limit."""

    swept: str
    planner: str
    streams: int
    epsilon: float
    seconds: float | None = None
    entries: int | None = None
    message_bytes: int | None = None


def measure(
    model: Model | None, epsilons: Sequence[float], streams: Sequence[int]
) -> Iterator[Point]:
    """Yields each planner's costs as epsilon varies, and as the number of streams does.

    Both vary on `two_node_chain`, except that epsilon varies on `model` if there is one.
    """
    model = model or two_node_chain(_STREAMS_WHILE_EPSILON_VARIES)
    make_planner("solver", two_node_chain(2), 0.5)  # Loads SciPy before anything is timed.
    for planner in PLANNERS:
        for epsilon in epsilons:
            yield _point("epsilon", planner, model, epsilon)
        for count in streams:
            yield _point("streams", planner, two_node_chain(count), _EPSILON_WHILE_STREAMS_VARY)


def to_json(points: Sequence[Point]) -> str:
    """Returns the points as the text of `results.json`."""
    document = {"version": _FORMAT_VERSION, "points": [point._asdict() for point in points]}
    return json.dumps(document, indent=1) + "\n"


def _point(swept: str, name: str, model: Model, epsilon: float) -> Point:
    setting = (swept, name, len(model.streams), epsilon)
    began_at = time.thread_time()
    try:
        planner = make_planner(name, model, epsilon)
    except PlanTooLargeError:
        return Point(*setting)
    return Point(*setting, time.thread_time() - began_at, planner.entries, planner.message_bytes)
