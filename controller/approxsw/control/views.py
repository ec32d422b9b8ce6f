"""What a controller knows, as JSON for `approxsw ctl`."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from approxsw.control import duplication
from approxsw.control.service import Service
from approxsw.control.shedding import Shedder
from approxsw.control.switch import Switch
from approxsw.control.watched_job import WatchedJob
from approxsw.pipeline.codec import Codec
from approxsw.pipeline.entities import Entry, Group
from approxsw.policy.snapshot import Task
from approxsw.topology.model import mac_text
from approxsw.wire.constants import Outcome
from approxsw.wire.messages import group_of

Row = dict[str, Any]


def job_name(job: int) -> str:
    """Returns a job's id as operators see it, in 16 hexadecimal digits."""
    return f"{job:016x}"


def switches(service: Service) -> Iterator[Row]:
    """Yields a row for each switch, with its connection's state and its free banks."""
    for name, connection in service.connections.items():
        switch = service.controller.switches.get(name)
        yield {
            **asdict(connection.target),
            "state": connection.state,
            "free_banks": len(switch.banks.free) if switch else None,
            "error": connection.error,
        }


def jobs(jobs: Iterable[WatchedJob], shedder: Shedder | None = None) -> Iterator[Row]:
    """Yields a row for each job, with its stragglers and the share of its output that is kept."""
    for job in jobs:
        yield {
            "job": job_name(job.id),
            "switch": job.switch.name,
            "method": str(job.policy.settings.method),
            "open_tasks": job.totals.open_tasks,
            "marked": sorted(job.decisions.marked),
            "proxied": sorted(job.proxied),
            "keep": round(shedder.keep(job.id), 4) if shedder else 1.0,
        }


def tasks(jobs: Iterable[WatchedJob]) -> Iterator[Row]:
    """Yields a row for each task of the groups that are still open."""
    for job in jobs:
        for task in (task for group in job.groups.values() for task in group.tasks):
            donors = job.decisions.copies.get(task.id, {})
            parts = job.groups[group_of(task.id)].parts.get(task.id)
            yield {
                "job": job_name(job.id),
                "task": task.id,
                "state": task_state(job, task),
                "records": task.records,
                "seconds": round(task.age, 3),
                "parts": parts and {"finished": parts[0], "all": parts[1]},
                "donors": {donor: round(p, 4) for donor, p in donors.items() if p},
            }


def task_state(job: WatchedJob, task: Task) -> str:
    """Returns the word for a task's state, such as "running" or "marked"."""
    done, parts = job.groups[group_of(task.id)].parts.get(task.id, (0, 0))
    states = {
        "proxied": task.id in job.proxied and not 0 < done == parts,
        "finished": task.finished or 0 < done == parts,
        "in parts": parts > 0,
        "marked": task.id in job.decisions.marked,
        "suspect": task.id in job.decisions.suspects,
        "running": task.started,
    }
    return next((state for state, holds in states.items() if holds), "waiting")


def similarity(jobs: Iterable[WatchedJob]) -> Iterator[Row]:
    """Yields the matrix of shared keys for each group that has one."""
    for job in jobs:
        for group in job.groups.values():
            if group.matrix is not None:
                yield {
                    "job": job_name(job.id),
                    "tasks": [task.id for task in group.tasks],
                    "shared_keys": [list(group.shared_keys(t.id).values()) for t in group.tasks],
                }


def rules(switches: Iterable[Switch], codec: Codec) -> Iterator[Row]:
    """Yields a row for each rule, read from the switches and not from the controller's records."""
    for switch in switches:
        for entity in sorted(switch.driver.read_entities(), key=lambda entity: entity.identity):
            rule = _group(entity) if isinstance(entity, Group) else _entry(entity, codec)
            yield {"switch": switch.name, **rule}


def counters(switches: Iterable[Switch]) -> Iterator[Row]:
    """Yields each switch's packets and bytes for each outcome."""
    for switch in switches:
        for outcome, count in zip(Outcome, switch.driver.read_counter("outcomes"), strict=False):
            yield {"switch": switch.name, "outcome": outcome.name.lower(), **count._asdict()}


def _group(group: Group) -> Row:
    match = {"group": group.id}
    arguments = {"replicas": [list(replica) for replica in sorted(group.replicas)]}
    return {"table": "multicast", "match": match, "action": "replicate", "arguments": arguments}


def _entry(entry: Entry, codec: Codec) -> Row:
    fields = codec.named("table", entry.table).match_fields
    match = {f.name: _shown(f.name, value) for f, value in zip(fields, entry.key, strict=True)}
    parameters = codec.named("action", entry.action).params
    arguments: Row = {p.name: value for p, value in zip(parameters, entry.arguments, strict=True)}
    if entry.action == "donate":
        seed, *words = entry.arguments
        arguments = {"seed": seed, "lanes": duplication.probabilities(*words)}
    return {"table": entry.table, "match": match, "action": entry.action, "arguments": arguments}


def _shown(field: str, value: int) -> int | str:
    return job_name(value) if field == "job" else mac_text(value) if field == "mac" else value
