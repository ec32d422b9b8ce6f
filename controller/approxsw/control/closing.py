"""The closing stage: drops a task's late output, and turns its heartbeats into terminations."""

from collections.abc import Iterable

from approxsw.pipeline.entities import Entry

# No job may fill the table. A task past this is still terminated, by its master.
_MOST_A_JOB = 512


def entries(job: int, proxied_tasks: Iterable[int]) -> list[Entry]:
    """Returns the rules that silence tasks. The master must have closed them, or output is lost."""
    latest = sorted(proxied_tasks)[-_MOST_A_JOB:]
    return [Entry("closed_tasks", (job, task), "discard") for task in latest]
