"""What the reducer hands back."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from approxsw.job.sums import Number, render, sorted_lines

Bounds = Mapping[bytes, tuple[Number, Number]]

_TOP_KEYS = 25
_SHOWN_KEY_BYTES = 200


@dataclass(frozen=True)
class Share:
    """What the result holds for one task."""

    records: int
    """The task's own Map records."""
    stand_ins: Mapping[int, int] = field(default_factory=dict)
    """Copied records that stand in for the rest, by donor."""
    weights: Mapping[int, float] = field(default_factory=dict)
    """Each donor's weight in the estimate of the rest."""


@dataclass(frozen=True)
class Total:
    """The sum over all keys. What only `--intervals` can tell is None without it."""

    value: int | float
    unattributed: int | float = 0
    """The part of it that no key has been given."""
    low: int | float | None = None
    high: int | float | None = None
    expected_error: float | None = None
    """The sum of all keys' errors, as a share of the proxied tasks' output."""
    warning: str | None = None


@dataclass(frozen=True)
class TopKey:
    """Numbers are text, as in the output, since JSON's readers would round them."""

    key: str
    value: str
    low: str | None = None
    high: str | None = None


@dataclass(frozen=True)
class Answer:
    sums: Mapping[bytes, Number]
    bounds: Bounds | None = None
    total: Total | None = None
    weights: Mapping[int, Mapping[int, float]] = field(default_factory=dict)

    def lines(self) -> bytes:
        if self.bounds is None:
            return sorted_lines(self.sums)
        return b"".join([b"\t".join([key, *self._row(key)]) + b"\n" for key in sorted(self.sums)])

    def top_keys(self) -> list[TopKey]:
        largest = heapq.nlargest(
            _TOP_KEYS, zip(map(abs, self.sums.values()), self.sums, strict=True)
        )
        return [
            TopKey(
                key[:_SHOWN_KEY_BYTES].decode(errors="backslashreplace"),
                *map(bytes.decode, self._row(key)),
            )
            for _, key in largest
        ]

    def _row(self, key: bytes) -> list[bytes]:
        return list(map(render, (self.sums[key], *(self.bounds[key] if self.bounds else ()))))


@dataclass(frozen=True)
class Reduction:
    lines: bytes
    keys: int
    shares: Mapping[int, Share]
    copies: int
    total: Total | None
    top_keys: Sequence[TopKey]
    similarity: Mapping[int, Sequence[Sequence[int]]]
    finished_lines: bytes | None
    """The sums of the finished tasks alone, if any other was proxied."""
