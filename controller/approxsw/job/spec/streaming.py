"""The parts of a job that follow Hadoop Streaming, the mapper aside."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from approxsw.job.input.splits import Split
from approxsw.job.records.aggregates import SUM, Aggregate, Identity
from approxsw.job.records.keys import BY_TAB, KeyFormat
from approxsw.job.spec.commands import Command


@dataclass(frozen=True)
class Streaming:
    """What follows the mapper. With neither `reducer` nor `map_only`, values are summed by key."""

    reducer: Command | None = None
    map_only: bool = False
    combiner: Command | None = None
    keys: KeyFormat = BY_TAB
    partition: KeyFormat = BY_TAB
    """Lines that agree in this much of their key meet at one reducer."""
    mapper_keys: KeyFormat = BY_TAB
    """Where this has another separator, a tab takes its place after each key."""
    variables: Mapping[str, str] = field(default_factory=dict)
    folder: str | None = None
    """Where the commands run, if they were given files."""

    @property
    def aggregate(self) -> Aggregate:
        return Identity(self.keys) if self.reducer or self.map_only else SUM


SUMMING = Streaming()


def task_variables(job: int, stage: str, task: int, attempt: int, reducers: int) -> dict[str, str]:
    """Returns Hadoop's environment for a task. `stage` is m for a mapper, r for a reducer."""
    name = f"{job}_0001_{stage}_{task:06}"
    return {
        "mapreduce_job_id": f"job_{job}_0001",
        "mapreduce_job_reduces": str(reducers),
        "mapreduce_task_id": f"task_{name}",
        "mapreduce_task_attempt_id": f"attempt_{name}_{attempt}",
        "mapreduce_task_partition": str(task),
        "mapreduce_task_ismap": str(stage == "m").lower(),
    }


def input_variables(split: Split) -> dict[str, str]:
    """Returns Hadoop's variables that name a split's file, or none if it has several."""
    # A join would take all the lines of such a split for one table's.
    if len(split.pieces) != 1:
        return {}
    [piece] = split.pieces
    return {
        "mapreduce_map_input_file": piece.source.name,
        "map_input_file": piece.source.name,
        "mapreduce_map_input_start": str(piece.start),
        "mapreduce_map_input_length": str(piece.end - piece.start),
    }
