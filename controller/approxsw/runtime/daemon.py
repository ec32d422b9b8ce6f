"""A switch or a controller in a process of its own, which lasts until its stdin closes.

They need gRPC, which does not survive a fork, so they are kept apart from the job's processes.
"""

import pickle
import select
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from approxsw.errors import ApproxSWError, SwitchError

_START_SECONDS = 60.0
_LOG_TAIL_BYTES = 4096


class Daemon:
    """The parent's side. The process starts importing at once, and waits for `configure`."""

    def __init__(self, name: str, module: str) -> None:
        self.name = name
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._orders, self._answers = self._process.stdin, self._process.stdout

    def configure(self, configuration: object) -> None:
        with suppress(BrokenPipeError):
            pickle.dump(configuration, self._orders)
            self._orders.flush()

    def wait_until_ready(self) -> Any:
        if not select.select([self._answers], [], [], _START_SECONDS)[0]:
            raise SwitchError(f"{self.name} did not start within {_START_SECONDS:.0f} s")
        try:
            answer = pickle.load(self._answers)
        except EOFError:
            raise self.failure() from None
        if isinstance(answer, ApproxSWError):
            raise answer
        return answer

    def fileno(self) -> int:
        """Once the process is ready, this becomes readable only when it has ended."""
        return self._answers.fileno()

    def failure(self) -> SwitchError:
        self._log.seek(0)
        log = self._log.read()[-_LOG_TAIL_BYTES:].decode(errors="backslashreplace").rstrip()
        return SwitchError(f"{self.name} has died" + (f". Its log ends:\n{log}" if log else ""))

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(BrokenPipeError):
            self._orders.close()
        self._answers.close()
        self._log.close()


def serve(main: Callable[[Any, Callable[[object], None]], None]) -> None:
    """The child's side. `main` takes the configuration, and a function to call once it is ready."""
    answers, sys.stdout = sys.stdout.buffer, sys.stderr

    def answer(value: object) -> None:
        pickle.dump(value, answers)
        answers.flush()

    with suppress(EOFError, BrokenPipeError):
        try:
            main(pickle.load(sys.stdin.buffer), answer)
        except ApproxSWError as error:
            answer(error)


def wait_for_parent() -> None:
    select.select([sys.stdin], [], [])
