"""Tells how much input a mapper has worked through, from when it takes bytes off its pipe."""

_PATIENCE_GAPS = 4
_PATIENCE_SECONDS = 0.2


class ReadingPace:
    """A mapper reads ahead into a buffer, so what it has taken is more than it has done."""

    def __init__(self) -> None:
        self._taken = 0
        self._largest_read = 0
        self._read_at: float | None = None
        self._longest_gap = 0.0

    def worked_bytes(self, taken: int, now: float) -> int:
        """Takes the bytes read so far. Returns those that are surely done, or 0 for unknown."""
        if taken > self._taken:
            self._largest_read = max(self._largest_read, taken - self._taken)
            if self._read_at is not None:
                self._longest_gap = max(self._longest_gap, now - self._read_at)
            self._taken, self._read_at = taken, now
        # One that has stopped reading is stuck, or has read everything first. Neither shows health.
        patience = _PATIENCE_GAPS * self._longest_gap + _PATIENCE_SECONDS
        if self._read_at is None or now > self._read_at + patience:
            return 0
        return self._taken - self._largest_read
