"""What every planner makes in advance for a group of competing streams."""

from collections.abc import Sequence
from typing import Protocol

from approxsw.errors import InputError


class Table(Protocol):
    """A planner's advance work for one group of competing streams."""

    entries: int
    message_bytes: int
    """Sent between nodes to make the table."""

    def flows(self, rates: Sequence[float]) -> list[float]:
        """Returns the flow to let through to each output, as far as its stream offers it."""


class PlanTooLargeError(InputError):
    """A planner's table would pass a size limit."""

    def __init__(self, limit: str) -> None:
        super().__init__(
            f"the advance plan would pass the limit of {limit}. "
            "Use a larger epsilon, or fewer streams and branches on the same nodes"
        )
