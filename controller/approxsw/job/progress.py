"""What a caller is shown of a running job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class RunningTask:
    """One running task, as the progress display shows it."""

    id: int
    input: str
    seconds: float
    records: int
    marked: bool
    status: str | None = None
    """Its mapper's latest status line."""
    parts: tuple[int, int] | None = None
    """If it is running in parts, how many have finished, and how many there are."""


@dataclass(frozen=True)
class Progress:
    """How many tasks a job has, how many are closed, and which are running."""

    tasks: int
    closed: int
    running: Sequence[RunningTask]


OnProgress = Callable[[Progress], None]
