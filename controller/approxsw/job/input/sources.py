"""Reads input files as clean lines: unpacked, without a BOM, and each ending in LF."""

import codecs
import gzip
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from approxsw.errors import InputError

BLOCK_BYTES = 1 << 18
MAX_RECORD_BYTES = 16 << 20

FileStamp = tuple[int, int]
"""A file's size and time, by which another machine tells whether it has the same file."""


@dataclass(frozen=True)
class Source:
    name: str
    """The file as the user gave it."""
    path: Path
    size: int
    """Bytes of text. It is an estimate unless the file is plain."""
    gzipped: bool = False
    encoding: str | None = None
    look: FileStamp | None = field(default=None, compare=False)

    @property
    def plain(self) -> bool:
        return not self.gzipped and self.encoding is None

    def __reduce__(self) -> tuple[object, ...]:
        # It travels with every task, and a Path is slow to take apart and put together.
        rest = self.size, self.gzipped, self.encoding, self.look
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
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return None


@contextmanager
def reading(name: str, encoding: str | None = None) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"{name} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding, "
            "such as --encoding latin-1"
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name} is a damaged gzip file: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None


def raw_blocks(piece: Piece) -> Iterator[bytes]:
    """The piece's bytes, unpacked and, if it has an encoding, turned into UTF-8."""
    source = piece.source
    with reading(source.name, source.encoding):
        if source.encoding is None:
            yield from _stored_blocks(piece)
        else:
            yield from map(str.encode, codecs.iterdecode(_stored_blocks(piece), source.encoding))


def _stored_blocks(piece: Piece) -> Iterator[bytes]:
    source = piece.source
    with gzip.open(source.path) if source.gzipped else source.path.open("rb") as file:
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
    carried, ended = b"", True
    for number, raw in enumerate(raw_blocks(piece)):
        block = raw.removeprefix(codecs.BOM_UTF8) if number == piece.start == 0 else carried + raw
        # A CRLF can straddle two blocks.
        block, carried = (block[:-1], b"\r") if block.endswith(b"\r") else (block, b"")
        if block:
            ended = block.endswith(b"\n")
            yield block.replace(b"\r\n", b"\n") if b"\r" in block else block
    if carried or not ended:
        yield b"\n"


def text_blocks(pieces: Iterable[Piece]) -> Generator[tuple[Source, str], None, None]:
    for piece in pieces:
        with reading(piece.source.name):
            for text in codecs.iterdecode(clean_blocks(piece), "utf-8"):
                yield piece.source, text
