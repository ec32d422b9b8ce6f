"""How a file's bytes become lines: a codec unpacks them, and a format cuts and cleans them."""

import codecs
import gzip
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

HEAD_BYTES = 512
_SEARCH_BYTES = 1 << 16
# Deflate shrinks a file by at most this much, and gzip states sizes modulo 4 GiB.
_MAX_DEFLATE_RATIO = 1032


class CompressionCodec(NamedTuple):
    """One kind of compressed file, which is known by its first bytes."""

    magic: bytes
    open: Callable[[Path], BufferedIOBase]
    errors: tuple[type[Exception], ...]
    """What reading a damaged file raises."""
    stated_size: Callable[[Path], int | None]
    """Gives the unpacked size, if that can be told without unpacking."""


class InputFormat(NamedTuple):
    """One way to divide unpacked bytes into records."""

    finish_record: Callable[[BufferedIOBase], None]
    """Moves a file to the end of the record that it is in, where a split may be cut."""
    lines: Callable[[Iterable[bytes], int], Iterator[bytes]]
    """Turns blocks that start at a given offset of the file into what the mapper reads."""


def _gzip_size(path: Path) -> int | None:
    with path.open("rb") as file:
        packed = file.seek(-4, os.SEEK_END) + 4
        size = int.from_bytes(file.read(4), "little")
    return size if packed - HEAD_BYTES <= size <= _MAX_DEFLATE_RATIO * packed else None


def _finish_line(file: BufferedIOBase) -> None:
    while (rest := file.readline(_SEARCH_BYTES)) and not rest.endswith(b"\n"):
        pass


def _clean_lines(blocks: Iterable[bytes], start: int) -> Iterator[bytes]:
    """Drops a BOM, turns CRLF into LF, and ends the last line."""
    carried, ended = b"", True
    for number, raw in enumerate(blocks):
        block = raw.removeprefix(codecs.BOM_UTF8) if number == start == 0 else carried + raw
        # A CRLF can straddle two blocks.
        block, carried = (block[:-1], b"\r") if block.endswith(b"\r") else (block, b"")
        if block:
            ended = block.endswith(b"\n")
            yield block.replace(b"\r\n", b"\n") if b"\r" in block else block
    if carried or not ended:
        yield b"\n"


_GZIP_ERRORS = EOFError, zlib.error, gzip.BadGzipFile
CODECS = {"gzip": CompressionCodec(b"\x1f\x8b\x08", gzip.GzipFile, _GZIP_ERRORS, _gzip_size)}
FORMATS = {"text": InputFormat(_finish_line, _clean_lines)}
