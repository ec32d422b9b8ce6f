"""Virtual time."""

import heapq
import math
from collections.abc import Callable
from itertools import count

Action = Callable[[], object]


class Clock:
    """Runs actions in the order of their virtual times."""

    def __init__(self) -> None:
        self.now = 0.0
        self._events: list[tuple[float, int, Action]] = []
        self._order = count()

    def at(self, time: float, action: Action) -> None:
        heapq.heappush(self._events, (max(time, self.now), next(self._order), action))

    def run(self, until: Callable[[], bool], limit: float) -> None:
        while not until():
            if not self._events or self._events[0][0] > limit:
                raise TimeoutError(f"still running after {self.now:.1f} virtual seconds")
            self.now, _, action = heapq.heappop(self._events)
            action()


class Alarm:
    """Calls `step` at the earliest time that it has been set for, and then at the time returned."""

    def __init__(self, clock: Clock, step: Callable[[], float]) -> None:
        self._clock = clock
        self._step = step
        self._due_at = math.inf

    def set(self, time: float = 0.0) -> None:
        time = max(time, self._clock.now)
        if time < self._due_at:
            self._due_at = time
            self._clock.at(time, self._ring)

    def _ring(self) -> None:
        if self._clock.now >= self._due_at:
            self._due_at = math.inf
            self.set(self._step())
