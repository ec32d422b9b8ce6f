"""A task that is predicted long, run again in parts. Each part is an attempt of the task."""

from dataclasses import dataclass, field

from approxsw.wire.packet import Packet

MAX_PARTS = 32


@dataclass
class AttemptGroup:
    count: int
    dismissed: list[int] = field(default_factory=list)
    """The numbers of the attempts that were ended to make way for them."""
    attempts: list[int] = field(default_factory=list)
    """The numbers of those that have started, in the order of the input."""
    completions: dict[int, Packet] = field(default_factory=dict)
    given_up: bool = False

    @property
    def waiting(self) -> int:
        return 0 if self.given_up else self.count - len(self.attempts)

    @property
    def won(self) -> bool:
        return len(self.completions) == self.count

    @property
    def seconds(self) -> float:
        return sum(completion.age_ms for completion in self.completions.values()) / 1000
