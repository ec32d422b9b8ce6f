"""The similarity stage: how a bank's rows add up to S."""

import operator
import struct


class Matrix:
    """A bank's counts of shared keys. A key counts in the row of the task that sent it second."""

    def __init__(
        self, words: bytes, slots: int, width: int, earlier: "Matrix | None" = None
    ) -> None:
        """A row has `width` counts. `earlier` holds what has been cleared from the switch."""
        self._counts: tuple[int, ...] = struct.unpack_from(f"!{slots * width}H", words)
        if earlier:
            self._counts = tuple(map(operator.add, self._counts, earlier._counts))
        self._slots = slots
        self._width = width

    def shared_keys(self, slot: int) -> list[int]:
        """Returns the keys that `slot` shares with each slot. With itself, that is all of them."""
        row = self._counts[slot * self._width :][: self._slots]
        column = self._counts[slot :: self._width]
        shared = [first + second for first, second in zip(row, column, strict=True)]
        shared[slot] = row[slot]
        return shared


def row_in(page: bytes, first_word: int, slots: int) -> tuple[int, ...]:
    """Returns the counts of one similarity row, from the page that holds it."""
    return struct.unpack_from(f"!{slots}H", page, 8 * first_word)
