"""A switch or a controller in a process of its own, which lasts until its stdin closes.

They need gRPC, which does not survive a fork, so they are kept apart from the job's processes.
"""

import os
import pickle
import select
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from approxsw.errors import ApproxSWError, SwitchError
from approxsw.runtime.daemons.supervised import Supervised
from approxsw.startup import load

_START_SECONDS = 60.0


class Daemon(Supervised):
    """The parent's side. The process starts importing at once, and waits for `configure`."""

    def __init__(self, name: str, module: str, log: Path) -> None:
        super().__init__(name, [sys.executable, "-P", "-m", __name__, module], log, piped=True)
        assert self.process.stdin and self.process.stdout
        self._orders = self.process.stdin
        self._answers = Connection(os.dup(self.process.stdout.fileno()), writable=False)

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
            raise answer
        return answer


def serve(main: Callable[[Any, Callable[[object], None]], None]) -> None:
    """The child's side. `main` takes the configuration, and a function to call once it is ready."""
    # Whatever else is printed belongs in the log.
    answer = Connection(os.dup(1), readable=False).send
    os.dup2(2, 1)

    with suppress(EOFError, BrokenPipeError):
        try:
            main(pickle.load(sys.stdin.buffer), answer)
        except ApproxSWError as error:
            answer(error)


def wait_for_parent() -> None:
    select.select([sys.stdin], [], [])


if __name__ == "__main__":
    serve(load(sys.argv[1]).main)
