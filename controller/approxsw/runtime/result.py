"""What a job returns to a Python program."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from approxsw.job.sums import Number, parse
from approxsw.runtime.report import Report


@dataclass(frozen=True)
class Result:
    report: Report
    _lines: bytes = field(repr=False)

    @property
    def exact(self) -> bool:
        return self.report.exact

    @property
    def proxied_tasks(self) -> list[int]:
        return self.report.proxied_tasks

    @cached_property
    def sums(self) -> dict[str, Number]:
        """Each key's sum, in order of key. Bytes that are not UTF-8 become lone surrogates."""
        return {key: parse(numbers[0]) for key, numbers in self._rows()}

    @cached_property
    def intervals(self) -> dict[str, tuple[Number, Number]]:
        """Each key's 95% interval. It is empty unless the job ran with `intervals=True`."""
        return {key: (parse(n[1]), parse(n[2])) for key, n in self._rows() if len(n) > 1}

    def _rows(self) -> Iterator[tuple[str, list[bytes]]]:
        for line in self._lines.split(b"\n")[:-1]:
            key, *numbers = line.split(b"\t")
            yield key.decode(errors="surrogateescape"), numbers
