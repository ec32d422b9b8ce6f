"""When to say something again."""

_FIRST_WAIT_SECONDS = 0.05
_LONGEST_WAIT_SECONDS = 0.5


class Retry:
    """Due at once, and then at growing intervals."""

    def __init__(self, due_at: float = 0.0) -> None:
        self.due_at = due_at
        self._wait = _FIRST_WAIT_SECONDS

    def fire(self, now: float) -> bool:
        if now < self.due_at:
            return False
        self.due_at = now + self._wait
        self._wait = min(1.5 * self._wait, _LONGEST_WAIT_SECONDS)
        return True
