"""When a job stops waiting: `--finish-within`."""

from dataclasses import dataclass

from approxsw.errors import JobError
from approxsw.job.master.ledger import Ledger
from approxsw.policy.closing import within_budget
from approxsw.wire.constants import MAX_PAYLOAD_BYTES
from approxsw.wire.messages import Proxy
from approxsw.wire.settings import Settings

# Kept back for estimating, writing the result and ending the processes.
_RESERVE_SECONDS = 0.6
_RESERVE_SHARE = 0.02
_ESTIMATED_BYTES_A_SECOND = 2e6
_RECORD_BYTES = 64


@dataclass(frozen=True)
class TimeLimit:
    """The time by which a job must end, and the earlier one at which it stops waiting."""

    began_at: float
    seconds: float

    @property
    def ends_at(self) -> float:
        return self.began_at + self.seconds

    @property
    def closes_at(self) -> float:
        reserve = _RESERVE_SECONDS + _RESERVE_SHARE * self.seconds
        return self.ends_at - min(reserve, self.seconds / 2)

    def closing_time(self, ledger: Ledger) -> float:
        """When to stop waiting. The more output there is, the longer the result takes to make."""
        output_bytes = min(
            ledger.finished_packets * MAX_PAYLOAD_BYTES, ledger.finished_records * _RECORD_BYTES
        )
        return self.closes_at - output_bytes / _ESTIMATED_BYTES_A_SECOND

    def proxies(self, now: float, ledger: Ledger, settings: Settings) -> dict[int, Proxy]:
        """Returns a proxy for each open task, once time is up and they fit the job's budget."""
        if now < self.closing_time(ledger) or not ledger.open_tasks:
            return {}
        unfinished = ledger.input_bytes - ledger.finished_bytes
        fits = within_budget(unfinished, ledger.input_bytes, settings.max_proxied)
        allowed = fits and settings.method.may_be_approximate
        long = next((t.id for t in ledger.tasks if t.long and t.running), None) if allowed else None
        if not allowed or long is not None:
            if now >= self.ends_at:
                raise JobError(self._failure(unfinished / ledger.input_bytes, settings, long))
            return {}

        return {
            task.id: Proxy(ledger.usual_records(task), 0.0)
            for task in ledger.tasks
            if task.closed_at is None
        }

    def _failure(self, share: float, settings: Settings, long: int | None) -> str:
        problem = f"after {self.seconds:g} s, tasks with {share:.0%} of the input are unfinished"
        if long is not None:
            return f"{problem}, and task {long} is too long to be proxied. Raise --finish-within"
        if settings.method.may_be_approximate:
            return (
                f"{problem}, which passes --max-proxied {settings.max_proxied:g}. "
                "Raise that, or --finish-within"
            )
        return f"{problem}, and --method {settings.method} must be exact. Raise --finish-within"
