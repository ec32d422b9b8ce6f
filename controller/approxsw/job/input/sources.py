"""Reads input files as clean lines: unpacked, without a BOM, and each ending in LF."""

import codecs
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from approxsw.errors import InputError
from approxsw.job.input.formats import CODECS, FORMATS

BLOCK_BYTES = 1 << 18
MAX_RECORD_BYTES = 16 << 20

FileStamp = tuple[int, int]
"""A file's size and time, by which another machine tells whether it has the same file."""


@dataclass(frozen=True)
class Source:
    """One input file, and how to read it."""

    name: str
    """The file as the user gave it."""
    path: Path
    size: int
    """Bytes of text. It is an estimate unless the file is plain."""
    codec: str | None = None
    encoding: str | None = None
    stamp: FileStamp | None = field(default=None, compare=False)
    format: str = "text"

    @property
    def plain(self) -> bool:
        return not self.codec and self.encoding is None

    def __reduce__(self) -> tuple[object, ...]:
        # It travels with every task, and a Path is slow to take apart and put together.
        rest = self.size, self.codec, self.encoding, self.stamp, self.format
        return _source, (self.name, str(self.path), *rest)


@lru_cache(maxsize=64)
def _source(name: str, path: str, *rest: Any) -> Source:
    return Source(name, Path(path), *rest)


@dataclass(frozen=True)
class Piece:
    """Whole lines of one file. Only a plain file has more than one piece."""

    source: Source
    start: int
    end: int


def stamp_of(path: Path) -> FileStamp | None:
    """Returns a file's size and modification time, or None if it cannot be reached."""
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return None


@contextmanager
def reading(name: str, encoding: str | None = None, codec: str | None = None) -> Iterator[None]:
    """Turns any error in reading a file into an `InputError` that names it."""
    damage = CODECS[codec].errors if codec else ()
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"{name} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding, "
            "such as --encoding latin-1"
        ) from None
    except damage as error:
        raise InputError(f"{name} is a damaged {codec} file: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None


def raw_blocks(piece: Piece) -> Iterator[bytes]:
    """Yields the piece's bytes, unpacked and, if it has an encoding, turned into UTF-8."""
    source = piece.source
    with reading(source.name, source.encoding, source.codec):
        if source.encoding is None:
            yield from _stored_blocks(piece)
        else:
            yield from map(str.encode, codecs.iterdecode(_stored_blocks(piece), source.encoding))


def _stored_blocks(piece: Piece) -> Iterator[bytes]:
    source = piece.source
    with CODECS[source.codec].open(source.path) if source.codec else source.path.open("rb") as file:
        if not source.plain:
            yield from iter(lambda: file.read(BLOCK_BYTES), b"")
            return
        file.seek(piece.start)
        for start in range(piece.start, piece.end, BLOCK_BYTES):
            size = min(BLOCK_BYTES, piece.end - start)
            if len(block := file.read(size)) < size:
                raise InputError(f"{source.name} has shrunk since the job began. Run it again")
            yield block


def clean_blocks(piece: Piece) -> Iterator[bytes]:
    """Yields the piece as its mapper reads it."""
    return FORMATS[piece.source.format].lines(raw_blocks(piece), piece.start)


def text_blocks(pieces: Iterable[Piece]) -> Generator[tuple[Source, str], None, None]:
    """Yields the pieces as blocks of text, each with the file that it came from."""
    for piece in pieces:
        with reading(piece.source.name):
            for text in codecs.iterdecode(clean_blocks(piece), "utf-8"):
                yield piece.source, text
