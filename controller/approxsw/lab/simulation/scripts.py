"""Mappers as scripts: what they write, and when."""

from collections.abc import Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Script:
    """A task that writes its bursts of lines at even intervals, the last as it ends."""

    size: int
    bursts: Sequence[bytes]
    seconds: float
    slowdown: float = 1.0
    """Applies to the first attempt."""

    def duration(self, attempt: int) -> float:
        return self.seconds * (self.slowdown if attempt == 0 else 1.0)

    def part(self, number: int, parts: int) -> "Script":
        """Returns one of several equal ranges of the task."""
        start, end = (len(self.bursts) * n // parts for n in (number, number + 1))
        return replace(self, bursts=self.bursts[start:end] or [b""], seconds=self.seconds / parts)
