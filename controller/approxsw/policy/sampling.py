"""Which keys tasks announce to the switch."""

from collections.abc import Sequence
from statistics import median

EVERY_KEY = 1 << 32

_EARLY_KEYS = 60
_EARLY_SHARE = 0.05
_BYTES_A_WORD = 6


def hash_threshold(sizes: Sequence[int]) -> int:
    """Keys that hash below this are sampled, so a typical task shows 60 in its first 5%."""
    early_words = max(_EARLY_SHARE * median(sizes) / _BYTES_A_WORD, 1)
    # Heaps' law, with constants for English prose.
    early_keys = 1.6 * early_words**0.8
    return int(EVERY_KEY * min(1, _EARLY_KEYS / early_keys))
