"""What a failed attempt costs its job."""

import logging
from collections import Counter

from approxsw.errors import ApproxSWError, InputError, JobError
from approxsw.job.master.attempts import AttemptGroup, Reason
from approxsw.job.master.ledger import TaskRecord
from approxsw.job.processes import KilledError

# A task that takes more workers than this with it is probably the cause.
RERUNS_AFTER_KILLS = 3

log = logging.getLogger(__name__)


class FailureLimits:
    """Counts each task's failures and kills apart, and allows `retries` of each."""

    def __init__(self, retries: int) -> None:
        self._retries = retries
        self._counts: Counter[tuple[int, bool]] = Counter()

    def charge(self, task: TaskRecord, group: AttemptGroup, error: ApproxSWError) -> None:
        """Warns that a group has failed, or raises the error if the job must end."""
        if group.reason is Reason.SPLIT:
            log.warning("task %d goes on whole, since a part has failed: %s", task.id, error)
            return
        # Two attempts at once can clash over a file, where one alone would succeed.
        if group.reason is Reason.BACKUP and any(g.racing for g in task.groups if g is not group):
            log.warning("going on with the other attempt of task %d: %s", task.id, error)
            return
        killed = isinstance(error, KilledError)
        self._counts[task.id, killed] += 1
        allowed = max(self._retries, RERUNS_AFTER_KILLS if killed else 0)
        if isinstance(error, InputError) or not allowed:
            raise error
        if self._counts[task.id, killed] > allowed:
            raise JobError(f"giving up after {task.attempts} attempts: {error}")
        log.warning("running task %d again: %s", task.id, error)
