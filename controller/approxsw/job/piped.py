"""Feeds a mapper's process and collects its output, without ever blocking on it."""

import fcntl
import math
import os
import select
import signal
import sys
import termios
import time
from collections.abc import Iterator
from contextlib import suppress

from approxsw.errors import JobError
from approxsw.job.mappers import Mapper, Pipes
from approxsw.job.outbox import Outbox
from approxsw.job.plan import Attempt
from approxsw.job.processes import describe_exit, kill_descendants
from approxsw.job.sources import BLOCK_BYTES, MAX_RECORD_BYTES
from approxsw.job.splits import Split
from approxsw.job.sums import NotANumberError

_ERROR_TAIL_BYTES = 4096
_QUOTED_LINE_BYTES = 4096
# What a mapper has read says little about its progress until that exceeds any likely buffer.
_READ_AHEAD_BYTES = 1 << 18
# After the mapper has exited, a child of its own may still hold its output open.
_QUIET_SECONDS = 1.0


class PipedMapper:
    def __init__(self, mapper: Mapper, split: Split, attempt: Attempt, job: int) -> None:
        self.done = False
        self.read_bytes = 0
        self._name = f"the mapper of task {attempt.task} ({split})"
        self._size = split.size
        self._blocks = mapper.blocks(split)
        self._unwritten = memoryview(b"")
        self._unfinished_line = bytearray()
        self._error_tail = b""
        self._exited = False
        self._quiet_since = math.inf

        (stdin, feed), (output, stdout), (errors, stderr) = os.pipe(), os.pipe(), os.pipe()
        self._input, self._output, self._errors = _Pipe(feed), _Pipe(output), _Pipe(errors)
        try:
            self._pid = mapper.spawn(Pipes(stdin, stdout, stderr, feed), _variables(job, attempt))
        finally:
            for descriptor in (stdin, stdout, stderr):
                os.close(descriptor)

    @property
    def consumed(self) -> float:
        if not self._input.open:
            return 0.0
        taken = self.read_bytes - self._input.queued_bytes() - _READ_AHEAD_BYTES
        return min(max(taken / self._size, 0.0), 1.0)

    def waits_for(self, *, output: bool) -> Iterator[tuple[int, int]]:
        if self._input.open:
            yield self._input.descriptor, select.POLLOUT
        if self._errors.open:
            yield self._errors.descriptor, select.POLLIN
        if self._output.open and output:
            yield self._output.descriptor, select.POLLIN

    def advance(self, outbox: Outbox | None) -> None:
        self._feed()
        self._read_errors()
        self._check_exit()
        if outbox is None:
            return
        if block := self._output.read():
            self._quiet_since = math.inf
            self._collect(block, outbox)
        elif self._exited:
            self._quiet_since = min(self._quiet_since, time.monotonic())
            if not self._output.open or time.monotonic() > self._quiet_since + _QUIET_SECONDS:
                self._collect(b"\n", outbox)
                self.done = True

    def close(self) -> None:
        if not self._exited:
            with suppress(ProcessLookupError):
                os.killpg(self._pid, signal.SIGKILL)
        kill_descendants()
        self._exited = True
        for pipe in (self._input, self._output, self._errors):
            pipe.close()

    def _feed(self) -> None:
        if not self._input.open:
            return
        self._unwritten = self._unwritten or memoryview(next(self._blocks, b""))
        if not self._unwritten:
            self._input.close()
            return
        try:
            written = os.write(self._input.descriptor, self._unwritten)
        except BlockingIOError:
            return
        except BrokenPipeError:  # A mapper may exit without reading its input.
            self._input.close()
            return
        self.read_bytes += written
        self._unwritten = self._unwritten[written:]

    def _read_errors(self) -> None:
        self._error_tail = (self._error_tail + self._errors.read())[-_ERROR_TAIL_BYTES:]

    def _check_exit(self) -> None:
        if self._exited:
            return
        pid, status = os.waitpid(self._pid, os.WNOHANG)
        self._exited = bool(pid)
        if self._exited and status:
            self._read_errors()
            ending = f"{self._name} {describe_exit(os.waitstatus_to_exitcode(status))}"
            said = _text(self._error_tail).rstrip()
            raise JobError(f"{ending}. Its stderr ends:\n{said}" if said else ending)

    def _collect(self, block: bytes, outbox: Outbox) -> None:
        lines, newline, rest = block.rpartition(b"\n")
        self._unfinished_line += lines if newline else rest
        if len(self._unfinished_line) > MAX_RECORD_BYTES + BLOCK_BYTES:
            limit = f"{MAX_RECORD_BYTES >> 20} MiB"
            raise JobError(f"{self._name} printed a line longer than the limit of {limit}")
        if not newline:
            return
        try:
            outbox.add_lines(bytes(self._unfinished_line))
        except NotANumberError as error:
            raise JobError(
                f"{self._name} printed a line whose value is not a number. "
                f"Each line must be a key, a tab and a number:\n{_quote(error.line)}"
            ) from None
        self._unfinished_line = bytearray(rest)


class _Pipe:
    """The worker's end of a pipe."""

    def __init__(self, descriptor: int) -> None:
        os.set_blocking(descriptor, False)
        self.descriptor = descriptor
        self.open = True

    def read(self) -> bytes:
        with suppress(BlockingIOError):
            if self.open and (block := os.read(self.descriptor, BLOCK_BYTES)):
                return block
            self.close()
        return b""

    def queued_bytes(self) -> int:
        answer = fcntl.ioctl(self.descriptor, termios.FIONREAD, bytes(4))
        return int.from_bytes(answer, sys.byteorder)

    def close(self) -> None:
        if self.open:
            self.open = False
            os.close(self.descriptor)


def _variables(job: int, attempt: Attempt) -> dict[str, str]:
    return {
        "mapreduce_task_partition": str(attempt.task),
        "mapreduce_task_attempt_id": f"attempt_{job}_0001_m_{attempt.task:06}_{attempt.number}",
    }


def _text(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def _quote(line: bytes) -> str:
    cut_bytes = len(line) - _QUOTED_LINE_BYTES
    rest = f"... and {cut_bytes:,} more bytes" if cut_bytes > 0 else ""
    return _text(line[:_QUOTED_LINE_BYTES]) + rest
