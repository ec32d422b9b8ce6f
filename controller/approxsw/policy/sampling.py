"""Which keys tasks announce to the switch."""

import math
from collections.abc import Sequence
from statistics import median

from approxsw.wire.constants import BANK_SLOTS

EVERY_KEY = 1 << 32
# Each announcement can cost a packet, and a crowded key table makes all tasks look alike.
MAX_ANNOUNCED_KEYS = 4096

_EARLY_KEYS = 60
_EARLY_SHARE = 0.05
_BYTES_A_WORD = 6


def hash_threshold(sizes: Sequence[int]) -> int:
    """Returns the hash below which keys are sampled: about 60 in a typical task's first 5%."""
    return int(EVERY_KEY * min(1, _EARLY_KEYS / _keys_in(_EARLY_SHARE * median(sizes))))


def most_announced(sizes: Sequence[int], threshold: int) -> int:
    """Estimates how many keys will be announced to the fullest bank."""
    share = threshold / EVERY_KEY

    def announced(group: Sequence[int]) -> float:
        apart = sum(min(share * _keys_in(size), MAX_ANNOUNCED_KEYS) for size in group)
        return min(apart, share * _keys_in(sum(group)))

    firsts = range(0, len(sizes), BANK_SLOTS)
    return round(max(announced(sizes[first : first + BANK_SLOTS]) for first in firsts))


def _keys_in(text_bytes: float) -> float:
    """Estimates the distinct words in a text by Heaps' law, with constants for English prose."""
    return 1.6 * math.pow(max(text_bytes / _BYTES_A_WORD, 1), 0.8)
