"""Mappers as scripts: what they write, and when."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, takewhile
from pathlib import Path

from approxsw.job.input.dealer import Dealer
from approxsw.job.input.hands import Hand, line_numbers
from approxsw.job.input.sources import Source
from approxsw.job.input.splits import Split, whole_split


@dataclass(frozen=True)
class Script:
    """A task that writes one burst of output for each line of its input, the last as it ends."""

    size: int
    bursts: Sequence[bytes]
    seconds: float
    slowdown: float = 1.0
    """Applies to the first attempt."""
    costs: Sequence[float] = ()
    """Each line's time, against an even share of `seconds`. By default all are 1."""

    def duration(self, attempt: int) -> float:
        return self.seconds * (self.slowdown if attempt == 0 else 1.0)

    def times(self, attempt: int) -> list[float]:
        """Returns the age at which an attempt writes each burst."""
        interval = self.duration(attempt) / len(self.bursts)
        return [cost * interval for cost in accumulate(self.costs or [1] * len(self.bursts))]

    def part(self, number: int, parts: int) -> "Script":
        """Returns one of several equal ranges of the task."""
        start, end = (len(self.bursts) * n // parts for n in (number, number + 1))
        return replace(self, bursts=self.bursts[start:end] or [b""], seconds=self.seconds / parts)

    def lines_of(self, hands: Sequence[Hand]) -> Sequence[int]:
        """Returns the numbers of the lines that the hands pick."""
        lines: Sequence[int] = range(len(self.bursts))
        if hands and (cell := hands[0].cell_bytes):
            cells = takewhile(lambda n: n * cell < self.size, hands[0].numbers())
            # Lines are of equal length, and belong to the cell in which they start.
            ends = (
                [-(-min(m * cell, self.size) * len(self.bursts) // self.size) for m in (n, n + 1)]
                for n in cells
            )
            lines = [line for first, end in ends for line in range(first, end)]
        return [lines[n] for n in takewhile(len(lines).__gt__, line_numbers(hands))]

    def dealt(self, hands: Sequence[Hand]) -> "Script":
        """Returns the script for the lines that the hands pick."""
        if not hands:
            return self
        lines = self.lines_of(hands)
        return replace(
            self,
            bursts=[self.bursts[n] for n in lines] or [b""],
            seconds=self.seconds * max(len(lines), 1) / len(self.bursts),
            costs=[self.costs[n] for n in lines] if self.costs else (),
        )


def splits_of(scripts: Sequence[Script]) -> list[Split]:
    """Returns a split for each script, of a file that is named by the script's number."""
    return [whole_split(Source(str(n), Path(), script.size)) for n, script in enumerate(scripts)]


def script_of(split: Split, scripts: Sequence[Script]) -> Script:
    """Returns the whole script that a split, or a part of one, is taken from."""
    return scripts[int(split.pieces[0].source.name)]


@dataclass(frozen=True)
class ScriptDealer(Dealer):
    """Deals scripts' lines, as the real dealer does those of files."""

    scripts: Sequence[Script] = ()

    def count_lines(self, split: Split, enough: int | None) -> int:
        return len(script_of(split, self.scripts).lines_of(split.hands))

    def name_line(self, part: Split) -> str:
        return f"line {script_of(part, self.scripts).lines_of(part.hands)[0] + 1} of {part}"
