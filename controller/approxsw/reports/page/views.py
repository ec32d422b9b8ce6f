"""What each part of the page shows. Positions are in percent, and shades from 0 to 1."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import islice

from approxsw.job.output.types import TopKey
from approxsw.reports.model import Report, TaskReport

MAX_ROWS = 128
_MAX_DONORS = 6
_SMALLEST_SHARE = 0.005


@dataclass(frozen=True)
class Bar:
    """A horizontal bar in a chart."""

    kind: str
    left: float
    width: float


@dataclass(frozen=True)
class Lane:
    """One task's row in the timeline."""

    task: TaskReport
    bars: Sequence[Bar]


@dataclass(frozen=True)
class HeatMap:
    """The similarity between the tasks of one group."""

    tasks: Sequence[TaskReport]
    rows: Sequence[Sequence[tuple[int, float]]]
    """The keys that two tasks share, and that as a share of the row's own."""


@dataclass(frozen=True)
class StandIn:
    """A proxied task, with its main donors' shares and the share of all the others."""

    task: TaskReport
    donors: Sequence[tuple[int, float]]
    others: float


@dataclass(frozen=True)
class KeyRow:
    """One of the top keys, with the length of its bar and its interval."""

    top: TopKey
    value: float
    interval: Bar | None


def span(report: Report) -> float:
    """Returns the seconds that the timeline covers."""
    return max(max(task.ended for task in report.task_details), 0.001)


def lanes(report: Report) -> list[Lane]:
    """Returns the timeline's rows. A large job shows its proxied, late and longest tasks."""

    def interest(task: TaskReport) -> tuple[bool, bool, float]:
        ran = task.started is not None
        return (
            task.proxied and ran,
            task.long or task.marked is not None,
            ran * (task.ended - (task.started or 0)),
        )

    shown = sorted(heapq.nlargest(MAX_ROWS, report.task_details, interest), key=lambda t: t.id)
    scale = 100 / span(report)
    return [Lane(task, list(_bars(task, scale))) for task in shown]


def _bars(task: TaskReport, scale: float) -> Iterator[Bar]:
    starts = {"running": task.started, "late": task.marked, "backup": task.backup_started}
    starts["split"] = task.split.at if task.split else None
    for kind, start in (starts | {"proxied": task.ended if task.proxied else None}).items():
        if start is not None:
            yield Bar(kind, scale * start, scale * (task.ended - start))


def heat_maps(report: Report) -> Iterator[HeatMap]:
    """Yields a heat map for each similarity matrix in the report."""
    for first, matrix in sorted(report.similarity.items()):
        rows = [[(keys, keys / max(row[n], 1)) for keys in row] for n, row in enumerate(matrix)]
        yield HeatMap(report.task_details[first : first + len(rows)], rows)


def stand_ins(report: Report) -> Iterator[StandIn]:
    """Yields the donors of each proxied task, up to `MAX_ROWS` tasks."""
    tasks = (
        task for task in report.task_details if task.proxied and task.estimated_from != "sample"
    )
    for task in islice(tasks, MAX_ROWS):
        amounts = task.weights or task.stand_ins
        total = sum(amounts.values()) or 1
        shares = sorted(((d, n / total) for d, n in amounts.items()), key=lambda p: (-p[1], p[0]))
        shown = [pair for pair in shares[:_MAX_DONORS] if pair[1] >= _SMALLEST_SHARE]
        others = sum(share for _, share in shares[len(shown) :])
        yield StandIn(task, shown, others if others >= _SMALLEST_SHARE else 0)


def key_rows(report: Report) -> Iterator[KeyRow]:
    """Yields the top keys, scaled so that the largest number fills the chart."""
    numbers = [[_number(n) for n in (top.value, top.low, top.high)] for top in report.top_keys]
    largest = max((abs(n) for row in numbers for n in row if n is not None), default=0) or 1
    for top, row in zip(report.top_keys, numbers, strict=True):
        value, *ends = (None if n is None else float(100 * n / largest) for n in row)
        known = sorted(end for end in ends if end is not None)
        yield KeyRow(top, abs(value or 0), _interval(*known) if len(known) == 2 else None)


def _interval(low: float, high: float) -> Bar:
    """Returns an interval's bar. Bars show magnitudes, so one that holds zero starts there."""
    near, far = sorted((abs(low), abs(high)))
    start = 0 if low < 0 < high else near
    return Bar("interval", start, far - start)


def _number(text: str | None) -> Decimal | None:
    try:
        number = Decimal(text or "")
    except InvalidOperation:
        return None
    return number if number.is_finite() else None
