"""Cuts the input into one split for each task."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from approxsw.errors import InputError
from approxsw.job.sources import Piece, Source, reading
from approxsw.wire.constants import MAX_TASKS

SPLIT_BYTES = 32 << 20
_SEARCH_BYTES = 1 << 16


@dataclass(frozen=True)
class Split:
    pieces: tuple[Piece, ...]

    @property
    def size(self) -> int:
        """At least 1, since rates and shares divide by it."""
        return max(sum(piece.end - piece.start for piece in self.pieces), 1)

    def __str__(self) -> str:
        names = [piece.source.name for piece in self.pieces] or ["no input"]
        return names[0] if len(names) == 1 else f"{names[0]} to {names[-1]}"


def plan_splits(
    sources: Sequence[Source], tasks: int | None, make_plain: Callable[[Source], Source]
) -> list[Split]:
    if tasks is not None:
        return _cut(list(map(make_plain, sources)), tasks)
    if len(sources) > MAX_TASKS:
        raise InputError(
            f"{len(sources):,} files are more than a job's {MAX_TASKS:,} tasks. "
            "Join them into fewer with --tasks"
        )
    splits = []
    for source in sources:
        if source.size <= SPLIT_BYTES:
            splits.append(Split((Piece(source, 0, source.size),)))
        else:
            plain = make_plain(source)
            splits += (s for s in _cut([plain], -(-plain.size // SPLIT_BYTES)) if s.pieces)
    if len(splits) > MAX_TASKS:
        raise InputError(f"the input needs more than {MAX_TASKS:,} tasks. Set fewer with --tasks")
    return splits


def _cut(sources: Sequence[Source], parts: int) -> list[Split]:
    """Each line goes to the part in which it starts, so a part can be empty."""
    total = sum(source.size for source in sources)
    pieces: list[list[Piece]] = [[] for _ in range(parts)]
    before = 0
    for source in sources:
        for part, piece in _pieces(source, before, total, parts):
            pieces[part].append(piece)
        before += source.size
    return [Split(tuple(part)) for part in pieces]


def _pieces(source: Source, before: int, total: int, parts: int) -> Iterator[tuple[int, Piece]]:
    with reading(source.name), source.path.open("rb") as file:
        start = 0
        while start < source.size:
            part = (before + start) * parts // total
            last_byte = -(-(part + 1) * total // parts) - before - 1
            file.seek(min(last_byte, source.size))
            while (rest := file.readline(_SEARCH_BYTES)) and not rest.endswith(b"\n"):
                pass
            end = min(file.tell(), source.size)
            yield part, Piece(source, start, end)
            start = end
