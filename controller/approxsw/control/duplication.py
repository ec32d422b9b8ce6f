"""The duplication stage: turns probabilities into lanes, donors' rules and a multicast group."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from approxsw.pipeline.entities import Entity, Entry, Group, Replica
from approxsw.wire.constants import DRAW_BITS, LANES

_CERTAIN = 1 << DRAW_BITS
# Probabilities drift with every key. Smaller changes than this are not worth a write.
_SMALLEST_CHANGE = _CERTAIN // 100


class Duplication:
    """One bank's rules."""

    def __init__(self, job: int, seed: int, bank: int, reducer_port: int, *more_ports: int) -> None:
        self._job = job
        self._seed = seed
        self._bank = bank
        self._ports = reducer_port, *more_ports
        self._lane_of: dict[int, int] = {}
        self._thresholds: dict[int, list[int]] = {}

    def entities(self, copies: Mapping[int, Mapping[int, float]]) -> list[Entity]:
        """Returns the bank's groups and rules, given each straggler's probability by donor."""
        self._assign_lanes(copies)
        self._set_thresholds(copies)
        if not copies:
            return []
        instances = [0, *(lane + 1 for lane in self._lane_of.values())]
        return [
            *(
                Group((self._bank + 1) << 8 | port, frozenset(Replica(port, n) for n in instances))
                for port in self._ports
            ),
            *(
                Entry("lanes", (self._bank, lane), "stand_in", (straggler,))
                for straggler, lane in self._lane_of.items()
            ),
            *(
                Entry("donors", (self._job, donor), "donate", (self._seed, *_words(thresholds)))
                for donor, thresholds in self._thresholds.items()
            ),
        ]

    def _assign_lanes(self, copies: Mapping[int, object]) -> None:
        self._lane_of = {task: lane for task, lane in self._lane_of.items() if task in copies}
        free = (lane for lane in range(LANES) if lane not in self._lane_of.values())
        for task in copies:
            if task not in self._lane_of:
                self._lane_of[task] = next(free)

    def _set_thresholds(self, copies: Mapping[int, Mapping[int, float]]) -> None:
        wanted: defaultdict[int, list[int]] = defaultdict(lambda: [0] * LANES)
        for straggler, shares in copies.items():
            for donor, probability in shares.items():
                threshold = round(min(max(probability, 0.0), 1.0) * _CERTAIN)
                wanted[donor][self._lane_of[straggler]] = threshold

        installed = self._thresholds
        self._thresholds = {
            donor: installed[donor] if _close(installed.get(donor), new) else new
            for donor, new in wanted.items()
        }


def _close(old: Sequence[int] | None, new: Sequence[int]) -> bool:
    return old is not None and all(
        abs(a - b) < _SMALLEST_CHANGE and (a == 0) == (b == 0)
        for a, b in zip(old, new, strict=True)
    )


def probabilities(low_lanes: int, high_lanes: int) -> dict[int, float]:
    """Returns the probability of each lane in use, from the two words of a donor's rule."""
    packed = high_lanes << 64 | low_lanes
    thresholds = {lane: packed >> 16 * lane & 0xFFFF for lane in range(LANES)}
    return {lane: threshold / _CERTAIN for lane, threshold in thresholds.items() if threshold}


def _words(thresholds: Sequence[int]) -> tuple[int, int]:
    packed = sum(threshold << 16 * lane for lane, threshold in enumerate(thresholds))
    high, low = divmod(packed, 1 << 64)
    return low, high
