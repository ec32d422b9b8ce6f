"""The competing ways in which a task is being run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from approxsw.job.input.splits import Split
from approxsw.job.pipes.stderr import Reported
from approxsw.wire.packet import Packet

MAX_PARTS = 32


class Reason(Enum):
    """Why a task was given a group of attempts."""

    ORIGINAL = auto()
    RERUN = auto()
    BACKUP = auto()
    SPLIT = auto()


@dataclass(eq=False)
class AttemptGroup:
    """Attempts that cover a task's input between them. The first group to complete wins."""

    reason: Reason
    added_at: float
    parts: Sequence[Split] = ()
    """The input of each attempt. Without parts, one attempt reads the whole task."""
    attempts: list[int] = field(default_factory=list)
    """The numbers of the attempts that have started, in the order of the input."""
    completions: dict[int, Packet] = field(default_factory=dict)
    reports: list[Reported] = field(default_factory=list)
    """The counters of its attempts that have ended. They count only if the group wins."""
    racing: bool = True
    """False once the group has won, has lost, or can no longer complete."""

    @property
    def size(self) -> int:
        return len(self.parts) or 1

    @property
    def waiting(self) -> int:
        """How many of its attempts are still to start."""
        return self.size - len(self.attempts) if self.racing else 0

    @property
    def seconds(self) -> float:
        """The running times of its completed attempts, added up."""
        return sum(completion.age_ms for completion in self.completions.values()) / 1000
