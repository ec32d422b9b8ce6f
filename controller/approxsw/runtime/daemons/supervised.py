"""A process with a log, which is shown if the process dies."""

import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from approxsw.errors import SwitchError

_LOG_TAIL_BYTES = 4096


def is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class ProcessHandle(NamedTuple):
    """Enough for any process to check on this one."""

    name: str
    pid: int
    log: str

    def check(self) -> None:
        if not is_running(self.pid):
            raise self.failure()

    def failure(self) -> SwitchError:
        tail = ""
        with suppress(OSError), open(self.log, "rb") as log:
            log.seek(max(os.path.getsize(self.log) - _LOG_TAIL_BYTES, 0))
            tail = log.read().decode(errors="backslashreplace").rstrip()
        return SwitchError(
            f"{self.name} has died. Its log {f'ends:{os.linesep}{tail}' if tail else 'is empty'}"
        )


class Supervised:
    """It has a session of its own, so that Ctrl-C reaches only the process that will end it."""

    def __init__(
        self, name: str, command: Sequence[str], log: Path, *, piped: bool = False
    ) -> None:
        with log.open("wb") as file:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
                stdout=subprocess.PIPE if piped else file,
                stderr=file,
                start_new_session=True,
            )
        self.handle = ProcessHandle(name, self.process.pid, str(log))

    def close(self) -> None:
        with suppress(BrokenPipeError), self.process:
            self.process.kill()
