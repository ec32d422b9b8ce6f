"""Puts a mapper's output through the user's combiner, a sorted buffer at a time."""

from collections.abc import Callable, Iterable, Iterator

from approxsw.job.pipes.piped import MapperRun, PipedProcess, Sink
from approxsw.job.records.aggregates import LineBuffer
from approxsw.job.records.keys import KeyFormat

_BUFFER_BYTES = 4 << 20


class CombinedMapper:
    """A mapper followed by a combiner. The mapper's output waits while the combiner runs."""

    def __init__(
        self, mapper: MapperRun, start: Callable[[Iterator[bytes]], PipedProcess], keys: KeyFormat
    ) -> None:
        self.done = False
        self._mapper = mapper
        self._start = start
        self._held = LineBuffer(keys)
        self._combiner: PipedProcess | None = None

    @property
    def read_bytes(self) -> int:
        return self._mapper.read_bytes

    @property
    def consumed(self) -> float:
        return self._mapper.consumed

    @property
    def mapped_records(self) -> int:
        return self._held.records

    def waits_for(self, *, output: bool) -> Iterable[tuple[int, int]] | None:
        if self._combiner:
            return self._combiner.waits_for(output=output)
        return self._mapper.waits_for(output=True)

    def advance(self, outbox: Sink | None) -> None:
        if self._combiner:
            self._combiner.advance(outbox)
            if not self._combiner.done:
                return
            self._combiner.close_pipes()
            self._combiner = None
        if not self._mapper.done:
            self._mapper.advance(self._held)
        if self._held.used_bytes >= _BUFFER_BYTES or (self._mapper.done and self._held.used_bytes):
            self._combiner = self._start(iter([self._held.sorted_lines()]))
        self.done = self._mapper.done and not self._combiner

    def close(self) -> None:
        self._mapper.close()
        if self._combiner:
            self._combiner.close()
