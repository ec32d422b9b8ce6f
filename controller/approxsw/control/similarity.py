"""The similarity stage: where a bank's rows are, and how they add up to S."""

import operator
import struct

from approxsw.control.probes import pages_holding
from approxsw.wire.constants import BANK_SLOTS

_ROW_WORDS = BANK_SLOTS // 4


def pages(bank: int, slots: int) -> range:
    return pages_holding(bank * BANK_SLOTS * _ROW_WORDS, slots * _ROW_WORDS)


class Matrix:
    """The switch counts a shared key in the row of the task that sent it second."""

    def __init__(self, words: bytes, slots: int, earlier: "Matrix | None" = None) -> None:
        """`earlier` holds what has been cleared from the switch."""
        self._counts: tuple[int, ...] = struct.unpack_from(f"!{slots * BANK_SLOTS}H", words)
        if earlier:
            self._counts = tuple(map(operator.add, self._counts, earlier._counts))
        self._slots = slots

    def shared_keys(self, slot: int) -> list[int]:
        """What `slot` shares with each slot. With itself, that is all of its keys."""
        row = self._counts[slot * BANK_SLOTS :][: self._slots]
        column = self._counts[slot::BANK_SLOTS]
        shared = [first + second for first, second in zip(row, column, strict=True)]
        shared[slot] = row[slot]
        return shared
