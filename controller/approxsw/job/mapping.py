"""What a worker needs of a running mapper."""

from collections.abc import Iterable
from typing import Protocol

from approxsw.job.outbox import Outbox


class MapperRun(Protocol):
    """It never blocks, since its worker must keep the transport going."""

    done: bool
    read_bytes: int

    @property
    def consumed(self) -> float:
        """The share of its input that the mapper has worked through, or 0 if that is unknown."""

    def waits_for(self, *, output: bool) -> Iterable[tuple[int, int]] | None:
        """Descriptors with their poll events, or None if there is work to do now."""

    def advance(self, outbox: Outbox | None) -> None:
        """Without an outbox, the mapper's output is left unread."""

    def close(self) -> None: ...
