"""The experiment's pictures. Whiskers are one standard error."""

import io
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from approxsw.lab.paper.datasets import Dataset
from approxsw.lab.paper.experiment import SWEEPS, Cell, table_one

_CORRECT, _ERROR = "#2b7bba", "#e0793a"
_AXIS_NAMES = {
    "theta": "θ",
    "exponent": "exponent",
    "table_bits": "bits of the key table",
    "stragglers": "stragglers of 16",
    "slowdown": "times slower",
}

Painter = Callable[[Axes, Sequence[Cell]], None]


def pictures(datasets: Sequence[Dataset], cells: Sequence[Cell]) -> Iterator[tuple[str, bytes]]:
    """Yields the name and the PNG bytes of each picture."""
    compared = [cell for cell in cells if not cell.swept]
    panels = partial(_panels, compared, lambda cell: cell.dataset.name)
    # Matplotlib would read dollar signs in a file's name as a formula.
    with matplotlib.rc_context({"text.parse_math": False}):
        yield "table-1.png", _png(_table(datasets))
        yield "figure-3.png", _png(panels(_proxy_output, "The output that stood in", "% of it"))
        yield "figure-4.png", _png(panels(_whole_result, "The whole result", "% of the exact one"))
        yield (
            "share-error.png",
            _png(panels(_share_error, "Share error", "% of stragglers' output")),
        )
        if swept := [cell for cell in cells if cell.swept]:
            title = f"Share error on {swept[0].dataset.name}"
            yield "sweeps.png", _png(_panels(swept, lambda c: str(c.swept), _sweep, title, "%"))


def _table(datasets: Sequence[Dataset]) -> Figure:
    figure = Figure((9, 0.6 + 0.3 * len(datasets)), layout="constrained")
    axes = figure.subplots()
    axes.axis("off")
    rows = [
        [row["dataset"], row["files"], f"{row['words']:,}", f"{row['words_per_task']:,}"]
        for row in table_one(datasets)
    ]
    headings = ["", "Files", "Words", "Words a task"]
    axes.table(rows, colLabels=headings, colWidths=[0.24, 0.46, 0.13, 0.17], loc="center")
    return figure


def _panels(
    cells: Sequence[Cell], name_of: Callable[[Cell], str], paint: Painter, title: str, unit: str
) -> Figure:
    groups = [(name, list(members)) for name, members in groupby(cells, name_of)]
    figure = Figure((1.2 + 2.6 * len(groups), 3.4), layout="constrained")
    [row] = figure.subplots(1, len(groups), sharey=True, squeeze=False)
    for axes, (name, members) in zip(row, groups, strict=True):
        paint(axes, members)
        axes.set_xlabel(_AXIS_NAMES.get(name, name))
        axes.spines[["top", "right"]].set_visible(False)
    row[0].set_ylabel(unit)
    row[0].set_ylim(bottom=0)
    if (legend := row[0].get_legend_handles_labels())[0]:
        figure.legend(*legend, loc="outside upper right", ncols=2, frameon=False)
    figure.suptitle(title)
    return figure


def _percent(cells: Sequence[Cell], measure: str) -> tuple[list[float], list[float]]:
    means = [cell.measures[measure] for cell in cells]
    return [100 * m.mean for m in means], [100 * (m.standard_error or 0) for m in means]


def _methods(axes: Axes, cells: Sequence[Cell]) -> range:
    places = range(len(cells))
    axes.set_xticks(places, [cell.setup.method for cell in cells], rotation=35, ha="right")
    return places


def _proxy_output(axes: Axes, cells: Sequence[Cell]) -> None:
    cells = [cell for cell in cells if "proxy_correct" in cell.measures]
    correct, errors = _percent(cells, "proxy_correct")
    _stack(axes, cells, correct, errors, [100 - share for share in correct])


def _whole_result(axes: Axes, cells: Sequence[Cell]) -> None:
    _stack(axes, cells, *_percent(cells, "job_correct"), _percent(cells, "job_surplus")[0])


def _stack(
    axes: Axes, cells: Sequence[Cell], correct: list[float], errors: list[float], wrong: list[float]
) -> None:
    places = _methods(axes, cells)
    axes.bar(places, correct, yerr=errors, color=_CORRECT, label="correct")
    axes.bar(places, wrong, bottom=correct, color=_ERROR, label="error")


def _share_error(axes: Axes, cells: Sequence[Cell]) -> None:
    means, errors = _percent(cells, "share_error")
    axes.bar_label(axes.bar(_methods(axes, cells), means, yerr=errors, color=_ERROR), fmt="%.0f")


def _sweep(axes: Axes, cells: Sequence[Cell]) -> None:
    values = SWEEPS[str(cells[0].swept)]
    axes.set_xticks(range(len(values)), list(map(str, values)))
    for method, line in groupby(cells, lambda cell: cell.setup.method):
        means, errors = _percent(list(line), "share_error")
        axes.errorbar(range(len(values)), means, errors, marker="o", label=method)


def _png(figure: Figure) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=120)
    return picture.getvalue()
