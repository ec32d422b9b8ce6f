"""The files that an input names: a file, a folder, a glob or an fsspec URL."""

import glob
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from approxsw.errors import InputError
from approxsw.job.input.sources import BLOCK_BYTES, reading

_URL = re.compile(r"([a-z][a-z0-9+_-]*::)*[a-z][a-z0-9+_-]*://", re.IGNORECASE)
_WILDCARD = re.compile(r"[*?[]")


class RemoteFile(NamedTuple):
    name: str
    blocks: Iterator[bytes]
    local_path: str | None


def is_url(name: str) -> bool:
    return bool(_URL.match(name)) and not os.path.lexists(name)


def local_files(name: str) -> list[str]:
    """A file that really has that name comes before a pattern."""
    is_pattern = _WILDCARD.search(name) and not os.path.lexists(name)
    matches = sorted(glob.glob(name, recursive=True)) if is_pattern else [name]
    # `**` matches a folder and the files in it too.
    files = list(dict.fromkeys(file for match in matches for file in _walk(match, ())))
    if not files:
        raise InputError(
            f"no file matches {name}" if is_pattern else f"the folder {name} holds no files"
        )
    return files


def remote_files(url: str) -> list[RemoteFile]:
    import fsspec  # Slow to import.

    with _asking(url):
        system, path = fsspec.url_to_fs(url)
        if system.isfile(path):
            paths = {url: path}
        else:
            paths = {system.unstrip_protocol(file): file for file in _matches(system, path)}
    if not paths:
        raise InputError(f"no file can be read at {url}. Check the address, and your access to it")
    is_local = getattr(system, "local_file", False) and "::" not in url
    return [
        RemoteFile(name, _download(system, path, name), path if is_local else None)
        for name, path in paths.items()
    ]


def _matches(system: Any, path: str) -> list[str]:
    """As on a local disk, hidden files are left out unless they are asked for."""
    matches = system.glob(path) if _WILDCARD.search(path) else [path]
    files = {file for match in matches for file in system.find(match)}
    return sorted(file for file in files if f"/{file}".count("/.") <= f"/{path}".count("/."))


def _download(system: Any, path: str, name: str) -> Iterator[bytes]:
    # Without a block size, HTTP is read in one request, which every server can answer.
    options = {"block_size": 0} if "http" in system.protocol else {}
    with _asking(name), system.open(path, "rb", **options) as file:
        yield from iter(lambda: file.read(BLOCK_BYTES), b"")


@contextmanager
def _asking(url: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each file system has errors of its own.
        raise InputError(f"cannot read {url}: {str(error) or type(error).__name__}") from None


def _walk(name: str, ancestors: tuple[os.stat_result, ...]) -> Iterator[str]:
    """A folder's files by name, those of its folders included, and hidden ones left out."""
    if name == "-":
        yield name
        return
    with reading(name):
        status = os.stat(name)
        children = sorted(os.listdir(name)) if stat.S_ISDIR(status.st_mode) else None
    if children is None:
        if not ancestors or stat.S_ISREG(status.st_mode):
            yield name
    elif not any(os.path.samestat(status, ancestor) for ancestor in ancestors):
        for child in children:
            if not child.startswith("."):
                yield from _walk(os.path.join(name, child), (*ancestors, status))
