"""Finds a job's source files, and checks them before it starts."""

import codecs
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from approxsw.errors import InputError, JobError
from approxsw.job.input.formats import CODECS, HEAD_BYTES
from approxsw.job.input.listing import is_url, local_files, remote_files
from approxsw.job.input.sources import BLOCK_BYTES, Piece, Source, raw_blocks, reading, stamp_of

_WIDE_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


class InputFinder:
    """`scratch` takes plain copies of what cannot be read in place."""

    def __init__(self, scratch: Path, encoding: str | None, *, must_be_text: bool) -> None:
        self._scratch = scratch
        self._encoding_given = encoding is not None
        self._encoding = _transcoding(encoding)
        self._must_be_text = must_be_text

    def find(self, names: Iterable[str]) -> list[Source]:
        sources: list[Source] = []
        for name in names:
            if is_url(name):
                sources += (self._inspect(*found) for found in self._remote_files(name))
            else:
                sources += (self._inspect(file, file) for file in local_files(name))
        if not sources:
            raise InputError("there is no input. Name at least one file or folder")
        return sources

    def make_plain(self, source: Source) -> Source:
        if source.plain:
            return source
        path = self._spool(source.name, raw_blocks(Piece(source, 0, source.size)))
        return Source(
            source.name, path, path.stat().st_size, None, None, stamp_of(path), source.format
        )

    def _remote_files(self, url: str) -> Iterator[tuple[str, str]]:
        for file in remote_files(url):
            yield file.name, file.local_path or str(self._spool(file.name, file.blocks))

    def _inspect(self, name: str, place: str) -> Source:
        with reading(name):
            path = Path(os.path.realpath(place))
            # Pipes cannot be read twice, and files such as those in /proc do not know their size.
            if name == "-" or not path.is_file() or path.stat().st_size == 0:
                path = self._spool(name, _stream(place))
            source = Source(name, path, path.stat().st_size, None, self._encoding, stamp_of(path))
            with path.open("rb") as file:
                head = file.read(HEAD_BYTES)
        if kind := next((kind for kind, c in CODECS.items() if head.startswith(c.magic)), None):
            with reading(name, codec=kind), CODECS[kind].open(path) as unpacked:
                head, size = unpacked.read(HEAD_BYTES), CODECS[kind].stated_size(path)
            source = replace(source, codec=kind, size=size or 0)
            source = self.make_plain(source) if size is None else source
        # UTF-16 passes for UTF-8 full of NULs, which would be counted without complaint.
        suspect = b"\0" in head and (self._must_be_text or head.startswith(_WIDE_BOMS))
        if suspect and not self._encoding_given:
            raise InputError(
                f"{name} holds NUL bytes, so it is binary or UTF-16. "
                "Name its encoding with --encoding, such as --encoding utf-16"
            )
        return source

    def _spool(self, name: str, blocks: Iterable[bytes]) -> Path:
        try:
            with tempfile.NamedTemporaryFile(dir=self._scratch, delete=False) as copy:
                copy.writelines(blocks)
        except OSError as error:
            raise JobError(
                f"cannot keep a copy of {name} in {self._scratch.parent}: {error.strerror}. "
                "Set TMPDIR to a folder with more room"
            ) from None
        return Path(copy.name)


def _transcoding(encoding: str | None) -> str | None:
    if encoding is None:
        return None
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding {encoding} is unknown. Try utf-8, utf-16 or latin-1"
        ) from None
    return None if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig") else encoding


def _stream(name: str) -> Iterator[bytes]:
    with (
        reading(name),
        open(sys.stdin.fileno() if name == "-" else name, "rb", closefd=name != "-") as file,
    ):
        yield from iter(lambda: file.read(BLOCK_BYTES), b"")
