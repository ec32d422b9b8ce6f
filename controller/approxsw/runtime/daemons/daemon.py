"""Runs a switch or a controller in a process of its own, whose log is shown if it dies.

They need gRPC, which does not survive a fork, so they are kept apart from the job's processes.
A daemon lasts until its stdin closes.
"""

import os
import pickle
import select
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from approxsw.errors import ApproxSWError, SwitchError
from approxsw.startup import load

_LOG_TAIL_BYTES = 4096
_START_SECONDS = 60.0


def is_running(pid: int) -> bool:
    """Returns whether the process exists and is not a zombie."""
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class ProcessHandle(NamedTuple):
    """A process's name, id and log, by which any other process can check on it."""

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
    """A logged child process. It has its own session, so that Ctrl-C reaches only its parent."""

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


class Daemon(Supervised):
    """The parent's handle on a daemon, which starts importing at once and awaits `configure`."""

    def __init__(self, name: str, module: str, log: Path) -> None:
        super().__init__(name, [sys.executable, "-P", "-m", __name__, module], log, piped=True)
        assert self.process.stdin and self.process.stdout
        self._orders = self.process.stdin
        self._answers = Connection(os.dup(self.process.stdout.fileno()), writable=False)
        self._has_failed = False

    @property
    def has_ended(self) -> bool:
        """True if it has died, or has reported the error that it is ending on."""
        return self._has_failed or not is_running(self.handle.pid)

    def configure(self, configuration: object) -> None:
        with suppress(BrokenPipeError):
            pickle.dump(configuration, self._orders)
            self._orders.flush()

    def wait_until_ready(self) -> Any:
        if not self._answers.poll(_START_SECONDS):
            raise SwitchError(f"{self.handle.name} did not start within {_START_SECONDS:.0f} s")
        try:
            return self._answer()
        except EOFError:
            raise self.handle.failure() from None

    def raise_any_error(self) -> None:
        """Raises the error that the process has ended on. A silent death is not one."""
        if self._answers.poll():
            with suppress(EOFError):
                self._answer()

    def close(self) -> None:
        super().close()
        self._answers.close()

    def _answer(self) -> Any:
        answer = self._answers.recv()
        if isinstance(answer, ApproxSWError):
            self._has_failed = True
            raise answer
        return answer


def serve(main: Callable[[Any, Callable[[object], None]], None]) -> None:
    """Runs `main` in the daemon, with its configuration and a function to call once it is ready."""
    # Whatever else is printed belongs in the log.
    answer = Connection(os.dup(1), readable=False).send
    os.dup2(2, 1)

    with suppress(EOFError, BrokenPipeError):
        try:
            main(pickle.load(sys.stdin.buffer), answer)
        except ApproxSWError as error:
            answer(error)


def wait_for_parent() -> None:
    """Blocks until the parent closes this process's stdin, or dies."""
    select.select([sys.stdin], [], [])


if __name__ == "__main__":
    serve(load(sys.argv[1]).main)
