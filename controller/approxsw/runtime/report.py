"""What a job reports of itself. docs/report.md describes the JSON."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from approxsw.job.ledger import Entry
from approxsw.job.master import Master
from approxsw.job.reducer import Reduction, Share
from approxsw.job.splits import Split
from approxsw.wire.messages import Status, group_of
from approxsw.wire.settings import Settings

VERSION = 1


@dataclass(frozen=True)
class TaskReport:
    """Times are seconds since the job began."""

    id: int
    input: Sequence[Mapping[str, Any]]
    size: int
    host: str | None
    started: float
    marked: float | None
    ended: float
    watched: bool
    proxied: bool
    records: int
    expected_records: int
    stand_ins: Mapping[int, int]
    shortfall: int


@dataclass(frozen=True)
class Report:
    method: str
    exact: bool
    tasks: int
    proxied_tasks: list[int]
    copies: int
    seconds: float
    seconds_saved: float
    keys: int
    records: int
    settings: Mapping[str, float | None]
    task_details: Sequence[TaskReport]

    def to_json(self) -> str:
        return json.dumps({"version": VERSION, **asdict(self)}, indent=1, allow_nan=False) + "\n"


def make_report(
    master: Master,
    reduction: Reduction,
    splits: Sequence[Split],
    settings: Settings,
    began_at: float,
    now: float,
) -> Report:
    entries = master.ledger.tasks
    watched = {g for g, status in master.leases.statuses.items() if status is Status.WATCHED}
    tasks = [
        _task_report(entry, splits[entry.id], reduction.shares[entry.id], watched, began_at)
        for entry in entries
    ]
    proxied = [task.id for task in tasks if task.proxied]
    last_end = max(task.ended for task in tasks)
    foreseen_ends = [tasks[e.id].ended + e.proxy.seconds_left for e in entries if e.proxy]
    options = {name: v if v < math.inf else None for name, v in asdict(settings).items()}
    del options["method"]
    return Report(
        method=str(settings.method),
        exact=not proxied,
        tasks=len(tasks),
        proxied_tasks=proxied,
        copies=reduction.copies,
        seconds=round(now - began_at, 4),
        seconds_saved=round(max([last_end, *foreseen_ends]) - last_end, 4),
        keys=reduction.keys,
        records=sum(task.records + sum(task.stand_ins.values()) for task in tasks),
        settings=options,
        task_details=tasks,
    )


def _task_report(
    entry: Entry, split: Split, share: Share, watched_groups: set[int], began_at: float
) -> TaskReport:
    assert entry.started_at is not None and entry.closed_at is not None
    expected = max(entry.proxy.expected_records if entry.proxy else 0, share.records)
    marked_at = entry.first_marked_at
    return TaskReport(
        id=entry.id,
        input=[{"file": p.source.name, "start": p.start, "end": p.end} for p in split.pieces],
        size=entry.size,
        host=entry.host,
        started=round(entry.started_at - began_at, 4),
        marked=None if marked_at is None else round(marked_at - began_at, 4),
        ended=round(entry.closed_at - began_at, 4),
        watched=group_of(entry.id) in watched_groups,
        proxied=entry.proxy is not None,
        records=share.records,
        expected_records=expected,
        stand_ins=share.stand_ins,
        shortfall=expected - share.records - sum(share.stand_ins.values()),
    )
