"""A running mapper, and where its output goes."""

import re
from collections.abc import Iterable
from typing import Protocol


class Sink(Protocol):
    def add_lines(self, block: bytes, /) -> None: ...

    def add_words(self, text: str, /) -> None: ...


class LineBuffer:
    """A sink that keeps lines as they are."""

    def __init__(self) -> None:
        self.records = 0
        """All that it has ever held."""
        self._held = bytearray()

    @property
    def size(self) -> int:
        return len(self._held)

    def add_lines(self, block: bytes) -> None:
        self._held += block
        self.records += block.count(b"\n")

    def add_words(self, text: str) -> None:
        self.add_lines(word_lines(text))

    def take(self) -> bytes:
        lines, self._held = bytes(self._held), bytearray()
        return lines


def word_lines(text: str) -> bytes:
    return "".join([f"{word}\t1\n" for word in re.findall(r"\w+", text)]).encode()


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
