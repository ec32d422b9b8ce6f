"""What the peers' workers run. Each task returns its attempt's number and its counts."""

import os
import shlex
import subprocess
from collections import Counter
from typing import NamedTuple

from approxsw.lab.paced_mapper import words_of


class PeerTask(NamedTuple):
    """One input file, and the mapper command to run on it, if any."""

    number: int
    path: str
    mapper: str | None = None


def run_task(task: PeerTask, attempt: int = 0) -> tuple[int, Counter[str]]:
    """Counts a file's words, with the task's mapper or else in this process."""
    with open(task.path, "rb") as file:
        text = file.read()
    if task.mapper is None:
        return attempt, Counter(words_of(text.decode()))
    variables = {
        "mapreduce_task_partition": str(task.number),
        "mapreduce_task_attempt_id": f"attempt_{attempt}",
    }
    command, environment = shlex.split(task.mapper), {**os.environ, **variables}
    lines = subprocess.check_output(command, input=text, env=environment).decode().splitlines()
    return attempt, Counter(line.removesuffix("\t1") for line in lines)


def run_spark_task(task: PeerTask) -> tuple[int, Counter[str]]:
    """Runs a task under the attempt number that Spark gave it."""
    from pyspark import TaskContext

    return run_task(task, TaskContext.get().attemptNumber())
