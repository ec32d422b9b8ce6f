"""What a caller is shown of a running job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class RunningTask:
    id: int
    input: str
    seconds: float
    records: int
    marked: bool
    status: str | None = None
    """Its mapper's latest status line."""


@dataclass(frozen=True)
class Progress:
    tasks: int
    closed: int
    running: Sequence[RunningTask]


OnProgress = Callable[[Progress], None]
