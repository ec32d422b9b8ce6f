"""Draws the comparison: a row for each sweep, and a column for each cost."""

import io
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from approxsw.lab.shedding.compare import Point

_COSTS = {
    "seconds": "Planning, CPU seconds",
    "entries": "Table entries",
    "message_bytes": "D-FIT's messages, bytes",
}
# The two FITs make the same table, so one line has to show through the other.
_STYLES = {
    "solver": ("#2b7bba", "o-"),
    "solver-w": ("#7fb8e0", "o-"),
    "c-fit": ("#e0793a", "s-"),
    "d-fit": ("#5a2d0c", "x:"),
}


def draw(points: Sequence[Point]) -> bytes:
    """Returns the comparison as a PNG picture."""
    figure = Figure((10, 5.6), layout="constrained")
    rows = figure.subplots(2, len(_COSTS), squeeze=False)
    for row, swept in zip(rows, ("epsilon", "streams"), strict=True):
        sweep = [point for point in points if point.swept == swept]
        for axes, cost in zip(row, _COSTS, strict=True):
            _panel(axes, sweep, swept, cost)
    legend = rows[1][0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside upper center", ncols=len(_STYLES), frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()


def _panel(axes: Axes, sweep: Sequence[Point], swept: str, cost: str) -> None:
    for planner, (colour, style) in _STYLES.items():
        line = [point for point in sweep if point.planner == planner and getattr(point, cost)]
        values = [getattr(point, cost) for point in line]
        axes.plot([getattr(p, swept) for p in line], values, style, color=colour, label=planner)
    if any(getattr(point, cost) for point in sweep):
        axes.set_yscale("log")
    if swept == "epsilon":
        axes.set_xscale("log")
        axes.set_xlabel(f"ε, with {sweep[0].streams} streams")
    else:
        axes.set_xlabel(f"streams, with ε = {sweep[0].epsilon:g}")
    ticks = sorted({getattr(point, swept) for point in sweep})
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_xticks([], minor=True)
    axes.set_title(_COSTS[cost], loc="left", fontsize="medium")
    axes.spines[["top", "right"]].set_visible(False)
