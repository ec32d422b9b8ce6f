"""Tells whether a second attempt would take a core from the first."""

import math
import os
import time
from collections.abc import Set
from contextlib import suppress
from pathlib import Path

import psutil

_FRESH_SECONDS = 0.02


class Cores:
    """Looks at which of a job's local workers are computing, rather than asleep or waiting."""

    def __init__(self) -> None:
        # With one core, a mapper that spins for ever would otherwise never be rescued.
        self._count = max(len(os.sched_getaffinity(0)), 2)
        self._looked_at = -math.inf
        self._asleep: Set[int] = set()

    def has_one_beside(self, session: int, busy: Set[int]) -> bool:
        """Takes the sessions of one attempt's worker, and of all workers that have an attempt."""
        if len(busy) < self._count:
            return True
        if (now := time.monotonic()) > self._looked_at + _FRESH_SECONDS:
            self._looked_at, self._asleep = now, busy - _computing(busy)
        return session in self._asleep or len(busy - self._asleep) < self._count


def _computing(sessions: Set[int]) -> set[int]:
    """Returns the sessions that have a thread which is running, or waiting for a core."""
    found = set()
    for pid in psutil.pids():
        with suppress(OSError):
            if (session := os.getsid(pid)) in sessions and session not in found:
                threads = Path(f"/proc/{pid}/task").iterdir()
                states = ((t / "stat").read_bytes().rpartition(b") ")[2][:1] for t in threads)
                found |= {session} if b"R" in states else set()
    return found
