"""Starts child processes, and leaves none behind."""

import ctypes
import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

import psutil

from approxsw.errors import ApproxSWError, JobError

_PR_SET_CHILD_SUBREAPER = 36
_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
_GRACE_SECONDS = 2.0
# A child of another thread's job must not inherit a channel's far end, which would hide a death.
_FORKING = threading.Lock()

Channel = Connection


class KilledError(JobError):
    """A process was ended from outside, so its task may well succeed if it is run again."""


def fork(main: Callable[[], object]) -> int:
    """Runs `main` in a child, which never returns into its parent's code or handlers."""
    _flush_streams()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        if pid := os.fork():
            return pid
        status = 1
        try:
            signal.set_wakeup_fd(-1)
            for number in (*_STOP_SIGNALS, signal.SIGCHLD):
                signal.signal(number, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            main()
            status = 0
        except BaseException:
            traceback.print_exc()
        finally:
            _flush_streams()
            os._exit(status)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


class Child:
    """A forked server, in a session of its own so that Ctrl-C reaches only its parent.

    It ends on None or the end of its channel, and sends back the error that stops it.
    """

    def __init__(self, serve: Callable[[Channel], None]) -> None:
        def main() -> None:
            os.setsid()
            self.channel.close()
            serve_until_closed(serve, inside)

        with _FORKING:
            self.channel, inside = Pipe()
            with inside:
                self.pid = fork(main)

    def ask_to_end(self) -> None:
        tell(self.channel, None)

    def wait(self) -> int:
        """Ends the child and returns its exit code. If it hangs or fails, its session is killed."""
        self.ask_to_end()
        with suppress(EOFError, OSError):
            while self.channel.poll(_GRACE_SECONDS):
                self.channel.recv_bytes()
            os.kill(self.pid, signal.SIGKILL)
        self.channel.close()
        return reap(self.pid)


def reap(leader: int) -> int:
    """Waits for a child that leads a session, and kills that session if the child has failed."""
    # Until it is reaped, its id cannot be given to another process or session.
    ending = os.waitid(os.P_PID, leader, os.WEXITED | os.WNOWAIT)
    if ending and ending.si_status:
        _kill_session(leader)
    return os.waitstatus_to_exitcode(os.waitpid(leader, 0)[1])


def serve_until_closed(serve: Callable[[Channel], None], channel: Channel) -> None:
    """Runs `serve` until its channel closes, and sends back the error that stops it."""
    with suppress(EOFError, ConnectionError):
        try:
            serve(channel)
        except ApproxSWError as error:
            channel.send(error)


def tell(channel: Channel, order: object) -> None:
    """Sends a message, and ignores a closed channel."""
    # A process that has died is noticed when its channel is next read.
    with suppress(OSError):
        channel.send_bytes(pickle.dumps(order))  # `send` builds a new pickler each time.


def next_order(channel: Channel) -> Any:
    """Returns the next message. Raises `EOFError` on None, which is the order to end."""
    if (order := channel.recv()) is None:
        raise EOFError
    return order


def adopt_orphans() -> None:
    """Makes this process the parent of its orphaned descendants, so that it can kill them."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill_descendants() -> None:
    """Kills and reaps every descendant of this process."""
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for process in psutil.Process().children(recursive=True):
                    with suppress(psutil.Error):
                        process.kill()
                os.wait()


def describe_exit(code: int) -> str:
    """Returns how a process ended, in words that follow its name."""
    if code < 0:
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with status {code}"


def _kill_session(leader: int) -> None:
    for pid in psutil.pids():
        with suppress(OSError):
            if os.getsid(pid) == leader:
                os.kill(pid, signal.SIGKILL)


def _flush_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()


# A mapper function may run a job of its own.
os.register_at_fork(after_in_child=lambda: _FORKING.release() if _FORKING.locked() else None)
