"""The live display of a running job."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from approxsw.cli.display.terminal import printable
from approxsw.job.progress import OnProgress, Progress, RunningTask

_ROWS = 16


class _Screen(io.StringIO):
    """A stream to stderr that never blocks, so that Ctrl-S cannot stall the master that draws."""

    encoding = sys.stderr.encoding

    def __init__(self) -> None:
        super().__init__()
        self.unsent = b""

    def isatty(self) -> bool:
        return True

    def write(self, text: str) -> int:
        self.unsent += text.encode(self.encoding, "backslashreplace")
        return len(text)

    def flush(self) -> None:
        terminal = sys.stderr.fileno()
        os.set_blocking(terminal, False)
        try:
            with suppress(BlockingIOError):
                self.unsent = self.unsent[os.write(terminal, self.unsent) :]
        finally:
            os.set_blocking(terminal, True)

    def drain(self) -> None:
        sys.stderr.buffer.write(self.unsent)
        sys.stderr.buffer.flush()
        self.unsent = b""


@contextmanager
def live_progress() -> Iterator[OnProgress]:
    """Yields a callback that draws a job's progress on the terminal."""
    screen = _Screen()
    # There is no refresh thread or redirection, since the job forks from this process.
    live = Live(
        console=Console(file=screen),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )

    def show(progress: Progress) -> None:
        # The display stops before the result is written, which may be to the same terminal.
        if progress.closed == progress.tasks:
            live.stop()
        elif screen.unsent:
            screen.flush()
        else:
            live.start()
            live.update(_render(progress), refresh=True)

    try:
        yield show
    finally:
        live.stop()
        screen.drain()


def _render(progress: Progress) -> Group:
    heading = Table.grid(padding=(0, 2))
    heading.add_row(
        ProgressBar(progress.tasks, progress.closed, width=30),
        f"{progress.closed:,} of {progress.tasks:,} tasks",
    )
    table = Table(
        Column("task", justify="right"),
        Column("input", no_wrap=True, max_width=40),
        Column("records", justify="right"),
        Column("time", justify="right"),
        "",
        box=None,
    )
    for task in sorted(progress.running, key=lambda task: not task.marked)[:_ROWS]:
        table.add_row(
            str(task.id),
            Text(printable(task.input[-40:])),
            f"{task.records:,}",
            f"{task.seconds:.1f} s",
            Text(_state(task)),
            style="yellow" if task.marked else None,
        )
    return Group(heading, table)


def _state(task: RunningTask) -> str:
    if task.parts:
        return "{} of {} parts done".format(*task.parts)
    return "late" if task.marked else printable(task.status or "")[:40]
