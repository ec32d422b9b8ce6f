"""The receiving half of the reliable transport: one attempt's output, once and in order."""

from approxsw.job.stream import MAX_WINDOW
from approxsw.job.sums import Sums
from approxsw.wire.constants import Flag
from approxsw.wire.packet import Packet


class Inbox:
    def __init__(self, *, keep_order: bool = False) -> None:
        self.key_hashes: set[int] = set()
        self.batches: list[tuple[int, bytes]] = []
        """With `keep_order`, the lines as they came, each batch with the records so far."""
        self._keep_order = keep_order
        self.sums = Sums()
        self.records = 0
        self.packets = 0
        self._early: dict[int, Packet] = {}
        self._unfinished_line: list[bytes] = []

    @property
    def early_bitmap(self) -> int:
        return sum(1 << (sequence - self.packets) for sequence in self._early)

    def take(self, packet: Packet) -> None:
        if self.packets <= packet.sequence < self.packets + MAX_WINDOW:
            self._early[packet.sequence] = packet
        while self.packets in self._early:
            self._deliver(self._early.pop(self.packets))

    def _deliver(self, packet: Packet) -> None:
        self.packets += 1
        self.records += packet.batch
        if packet.flags & Flag.KEYED:
            self.key_hashes.add(packet.key_hash)
        self._unfinished_line.append(packet.payload)
        if packet.payload.endswith(b"\n"):
            lines = b"".join(self._unfinished_line)
            self._unfinished_line.clear()
            self.sums.add_lines(lines)
            if self._keep_order:
                self.batches.append((self.records, lines))
