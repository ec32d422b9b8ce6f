"""A board has no elections. Whoever holds this lock may control it, or program it."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from approxsw.errors import InputError


@contextmanager
def holding_board(folder: Path) -> Iterator[None]:
    with (folder / "sume.lock").open("wb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError("another controller has the board. End it first") from None
        yield
