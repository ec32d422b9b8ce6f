"""What a master and a worker say to each other over their channel."""

from typing import NamedTuple

from approxsw.errors import ApproxSWError
from approxsw.job.input.splits import Split
from approxsw.job.pipes.stderr import Reported
from approxsw.job.spec.plan import Attempt


class Start(NamedTuple):
    attempt: Attempt
    split: Split
    known_as: Attempt
    """What the mapper is told. It differs when a task is run again for an earlier job."""
    pushed_back: bool = False


class Terminate(NamedTuple):
    attempt: Attempt


class StepAside(NamedTuple):
    """The attempt has been marked, and no longer counts against its host's places."""


class Ask(NamedTuple):
    """Asks for a `AttemptStatus`. It serves the display and the stall timeout, never the policy."""


class AttemptStatus(NamedTuple):
    attempt: Attempt
    read_bytes: int
    records: int
    acknowledged_packets: int
    delivering: bool
    reporter_lines: int = 0
    status: str | None = None


class Ready(NamedTuple):
    """A worker that is lent for one attempt at a time has been lent again."""


class Ended(NamedTuple):
    attempt: Attempt
    reported: Reported | None = None
    failure: ApproxSWError | None = None
