"""What reducers hand back."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from approxsw.job.output.totals import Subtotal, Total
from approxsw.job.pipes.stderr import Reported
from approxsw.job.records.sums import Number, render, sorted_lines

__all__ = ["Answer", "Bounds", "ReducerOutput", "Reduction", "Share", "Summary", "TopKey", "Total"]

Bounds = Mapping[bytes, tuple[Number, Number]]
Matrices = Mapping[int, Sequence[Sequence[int]]]


@dataclass(frozen=True)
class Share:
    """What the result holds for one task."""

    records: int
    """The task's own Map records."""
    stand_ins: Mapping[int, int] = field(default_factory=dict)
    """Copied records that stand in for the rest, by donor."""
    weights: Mapping[int, float] = field(default_factory=dict)
    """Each donor's weight in the estimate of the rest."""
    shed: int = 0
    """Those of its own records that were shed."""


@dataclass(frozen=True)
class TopKey:
    """Numbers are text, as in the output, since JSON's readers would round them."""

    key: str
    value: str
    low: str | None = None
    high: str | None = None


@dataclass(frozen=True)
class Answer:
    """The sums of one range of keys."""

    sums: Mapping[bytes, Number]
    bounds: Bounds | None = None
    total: Subtotal | None = None
    weights: Mapping[int, Mapping[int, float]] = field(default_factory=dict)

    def lines(self) -> bytes:
        if (bounds := self.bounds) is None:
            return sorted_lines(self.sums)
        rows = ((key, *map(render, (n, *bounds[key]))) for key, n in sorted(self.sums.items()))
        return b"".join([b"\t".join(row) + b"\n" for row in rows])


@dataclass
class Summary:
    """One reducer's figures. Those by task are as in `Share`."""

    records: list[int]
    stand_ins: dict[int, Mapping[int, int]] = field(default_factory=dict)
    weights: Mapping[int, Mapping[int, float]] = field(default_factory=dict)
    copies: int = 0
    total: Subtotal | None = None
    intervals: bool = False
    similarity: Matrices = field(default_factory=dict)
    reported: Reported = field(default_factory=Reported)
    spilled_bytes: int = 0
    shed: dict[int, int] = field(default_factory=dict)


class ReducerOutput(Protocol):
    """One reducer's part of the result. Its three members are read once each, in this order."""

    def blocks(self) -> Iterator[bytes]: ...

    def finished_blocks(self) -> Iterator[bytes]:
        """The sums of the finished tasks alone, if any other was proxied."""

    @property
    def summary(self) -> Summary: ...


@dataclass(frozen=True)
class Reduction:
    blocks: Iterable[bytes]
    keys: int
    shares: Mapping[int, Share]
    copies: int
    total: Total | None
    top_keys: Sequence[TopKey]
    similarity: Matrices
    finished_blocks: Iterable[bytes] = ()
    summed: bool = True
    reducers: int = 1
    reported: Reported = field(default_factory=Reported)
    spilled_bytes: int = 0

    @property
    def lines(self) -> bytes:
        return b"".join(self.blocks)

    @property
    def finished_lines(self) -> bytes | None:
        return b"".join(self.finished_blocks) or None
