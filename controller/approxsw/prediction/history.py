"""Turns reports into a predictor's history."""

import hashlib
import logging
from collections.abc import Iterable

from approxsw.errors import InputError
from approxsw.prediction.samples import PastJob, Sample, features
from approxsw.reports.load import load_report
from approxsw.reports.model import Report, TaskReport

_SHORTEST_SECONDS = 0.001

log = logging.getLogger(__name__)


def load_history(names: Iterable[str]) -> list[PastJob]:
    """Reads past jobs from reports, leaving out repeats and those without glimpses."""
    jobs: dict[str, PastJob] = {}
    for name in names:
        if (report := load_report(name)).glimpse_delay is None:
            log.warning("%s is left out: its release took no glimpses of tasks", name)
        elif (job := past_job(name, report)).fingerprint in jobs:
            log.warning("%s is left out: it is the job of %s", name, jobs[job.fingerprint].name)
        else:
            jobs[job.fingerprint] = job
    if not jobs:
        raise InputError("too little history: no report holds glimpses. Run the jobs again")
    first, *others = jobs.values()
    check_delays(others, first.delay, first.name)
    return [first, *others]


def check_delays(jobs: Iterable[PastJob], delay: float, whose: str) -> None:
    """Raises `InputError` unless every job has this glimpse delay, which is that of `whose`."""
    for job in jobs:
        if job.delay != delay:
            raise InputError(
                f"{job.name} has a --glimpse-delay of {job.delay:g} s, and {whose} of {delay:g} s. "
                "Use jobs that agree"
            )


def past_job(name: str, report: Report) -> PastJob:
    """Returns a report's watched tasks as samples, with a fingerprint of the run."""
    assert report.glimpse_delay is not None
    tasks = report.task_details
    samples = [
        Sample(features(task.size, len(task.input), task.glimpse), max(seconds, _SHORTEST_SECONDS))
        for task in tasks
        if (task.watched or report.watched_by == "hosts") and (seconds := _seconds(task))
    ]
    moments = repr([(task.started, task.ended) for task in tasks]).encode()
    return PastJob(name, hashlib.sha256(moments).hexdigest()[:16], report.glimpse_delay, samples)


def _seconds(task: TaskReport) -> float | None:
    """Returns how long a task's first attempt took or would have taken, if that is known."""
    if task.split and task.split.won:
        return task.split.seconds
    failed = not task.split and (task.attempts or 1) > 1 + (task.backup_started is not None)
    if task.started is None or failed:
        return None
    stretch = task.expected_records / task.records if task.proxied and task.records else 1
    return (task.ended - task.started) * stretch
