"""The timer for messages that are repeated until they are answered."""

_FIRST_WAIT_SECONDS = 0.05
_LONGEST_WAIT_SECONDS = 0.5


class Retry:
    """A timer that is due at `due_at`, and then at growing intervals."""

    def __init__(self, due_at: float = 0.0) -> None:
        self.due_at = due_at
        self._wait = _FIRST_WAIT_SECONDS

    def fire(self, now: float) -> bool:
        """Returns whether it is due, and if so sets the next time."""
        if now < self.due_at:
            return False
        self.due_at = now + self._wait
        self._wait = min(1.5 * self._wait, _LONGEST_WAIT_SECONDS)
        return True
