"""A running mapper, and where its output goes."""

from collections.abc import Iterable
from typing import Protocol


class Sink(Protocol):
    def add_lines(self, block: bytes, /) -> object: ...

    def add_words(self, text: str, /) -> object: ...


class MapperRun(Protocol):
    """It never blocks, since its worker must keep the transport going."""

    done: bool

    @property
    def read_bytes(self) -> int: ...

    @property
    def consumed(self) -> float:
        """The share of its input that the mapper has worked through, or 0 if that is unknown."""

    def waits_for(self, *, output: bool) -> Iterable[tuple[int, int]] | None:
        """Descriptors with their poll events, or None if there is work to do now."""

    def advance(self, outbox: Sink | None) -> None:
        """Without an outbox, the mapper's output is left unread."""

    def close(self) -> None: ...
