"""Walks through sorted streams of lines side by side, a range of keys at a time."""

from collections.abc import Callable, Iterable, Iterator

from approxsw.job.records.aggregates import Rank

RankOf = Callable[[bytes], Rank]


class Cursor:
    def __init__(self, blocks: Iterable[bytes], rank_of: RankOf, block_bytes: int) -> None:
        self._blocks = iter(blocks)
        self._rank_of = rank_of
        self._block_bytes = block_bytes
        self._lines = b""

    def look_ahead(self) -> Rank | None:
        """Tops up what it holds, and returns the last line's rank. None is the stream's end."""
        while len(self._lines) < self._block_bytes and (block := next(self._blocks, b"")):
            self._lines += block
        if not self._lines:
            return None
        return self._rank_of(self._lines[self._lines.rfind(b"\n", 0, -1) + 1 : -1])

    def take_held(self, bound: Rank) -> bytes:
        """Those of the lines that it holds which rank no higher than `bound`."""
        lines, low, high = self._lines, 0, len(self._lines)
        while low < high:
            start = lines.rfind(b"\n", 0, (low + high) // 2) + 1
            end = lines.index(b"\n", start)
            low, high = (
                (end + 1, high) if self._rank_of(lines[start:end]) <= bound else (low, start)
            )
        self._lines = lines[low:]
        return lines[:low]

    def take(self, bound: Rank) -> bytes:
        """All the stream's lines that rank no higher than `bound`."""
        pieces = []
        while self.look_ahead() is not None and (piece := self.take_held(bound)):
            pieces.append(piece)
        return b"".join(pieces)


def ranges(cursors: Iterable[Cursor]) -> Iterator[bytes]:
    """Every stream's lines in one range of ranks after another. Each range is left to sort."""
    lasts = {cursor: last for cursor in cursors if (last := cursor.look_ahead()) is not None}
    while lasts:
        bound = min(lasts.values())
        yield b"".join([cursor.take_held(bound) for cursor in lasts])
        lasts = {cursor: last for cursor in lasts if (last := cursor.look_ahead()) is not None}
