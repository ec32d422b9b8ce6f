"""What a job returns to a Python program."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from approxsw.errors import InputError
from approxsw.files import Content, blocks_of
from approxsw.job.records.sums import Number, parse
from approxsw.job.shuffle.log import Log
from approxsw.reports.model import Report


@dataclass(frozen=True)
class Result:
    """A finished job's output and its report."""

    report: Report
    _lines: Content = field(repr=False)
    """A large result stays on disk, in a file without a name."""

    def __post_init__(self) -> None:
        if isinstance(self._lines, Log) and self._lines.held_bytes == self._lines.size:
            object.__setattr__(self, "_lines", b"".join(self._lines))

    def __reduce__(self) -> tuple[object, ...]:
        return Result, (self.report, b"".join(blocks_of(self._lines)))

    @property
    def exact(self) -> bool:
        return self.report.exact

    @property
    def proxied_tasks(self) -> list[int]:
        return self.report.proxied_tasks

    def lines(self) -> Iterator[bytes]:
        """Yields the output's lines, without their newlines."""
        for block in blocks_of(self._lines):
            yield from block.split(b"\n")[:-1]

    @cached_property
    def sums(self) -> dict[str, Number]:
        """Each key's sum, in order of key. Bytes that are not UTF-8 become lone surrogates."""
        return {key: parse(numbers[0]) for key, numbers in self._rows()}

    @cached_property
    def intervals(self) -> dict[str, tuple[Number, Number]]:
        """Each key's 95% interval. It is empty unless the job ran with `intervals=True`."""
        return {key: (parse(n[1]), parse(n[2])) for key, n in self._rows() if len(n) > 1}

    def _rows(self) -> Iterator[tuple[str, list[bytes]]]:
        if not self.report.summed:
            raise InputError("this job's output is not sums. Read it with result.lines()")
        for line in self.lines():
            key, *numbers = line.split(b"\t")
            yield key.decode(errors="surrogateescape"), numbers
