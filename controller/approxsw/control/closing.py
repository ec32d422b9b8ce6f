"""The closing stage: drops a task's late output, and turns its heartbeats into terminations."""

from collections.abc import Iterable

from approxsw.pipeline.entities import Entry


def entries(job: int, proxied_tasks: Iterable[int]) -> list[Entry]:
    """Only for tasks that the master has closed. Sooner could lose one with no stand-in."""
    return [Entry("closed_tasks", (job, task), "discard") for task in proxied_tasks]
