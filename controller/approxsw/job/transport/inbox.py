"""The receiving half of the reliable transport: one attempt's output, once and in order."""

from array import array
from bisect import bisect_right
from collections.abc import Iterator

from approxsw.job.shuffle.log import Log, LogStore
from approxsw.job.transport.send_window import MAX_WINDOW
from approxsw.job.transport.shed_sample import ShedSample
from approxsw.wire.constants import Flag
from approxsw.wire.packet import Packet


class Inbox:
    """Puts one attempt's packets in order, drops repeats, and keeps their lines."""

    def __init__(self, store: LogStore | None = None, *, keep_order: bool = False) -> None:
        self.key_hashes: set[int] = set()
        self.lines = Log(store or LogStore())
        self._keep_order = keep_order
        self._records_at, self._bytes_at = array("Q", [0]), array("Q", [0])
        self.records = 0
        self.packets = 0
        self.sample = ShedSample(store or LogStore())
        self._early: dict[int, Packet] = {}
        self._unfinished_line: list[bytes] = []

    @property
    def early_bitmap(self) -> int:
        return sum(1 << (sequence - self.packets) for sequence in self._early)

    def take(self, packet: Packet) -> None:
        if self.packets <= packet.sequence < self.packets + MAX_WINDOW:
            self._early.setdefault(packet.sequence, packet)
        while self.packets in self._early:
            self._deliver(self._early.pop(self.packets))

    def extend(self, part: "Inbox") -> None:
        self._records_at.extend(self.records + records for records in part._records_at[1:])
        self._bytes_at.extend(self.lines.size + size for size in part._bytes_at[1:])
        for block in part.lines:
            self.lines.append(block)
        self.sample.extend(part.sample)
        self.key_hashes |= part.key_hashes
        self.records += part.records

    def prefix(self, records: int) -> tuple[int, Iterator[bytes]]:
        """Returns the count and lines of the first packets, up to `records`. Needs `keep_order`."""
        batches = bisect_right(self._records_at, records) - 1
        return self._records_at[batches], self.lines.between(0, self._bytes_at[batches])

    def suffix(self, records: int) -> tuple[int, Iterator[bytes]]:
        """Returns the count and lines of the last packets that hold `records`, in the same way."""
        batches = bisect_right(self._records_at, max(self._records_at[-1] - records, 0)) - 1
        lines = self.lines.between(self._bytes_at[batches], self._bytes_at[-1])
        return self._records_at[-1] - self._records_at[batches], lines

    def _deliver(self, packet: Packet) -> None:
        self.packets += 1
        self.records += packet.batch
        if packet.flags & Flag.KEYED:
            self.key_hashes.add(packet.key_hash)
        # A SUME, which sheds nothing, uses this field with its lanes.
        if packet.donor and not packet.lanes:
            self.sample.add(packet)
        self._unfinished_line.append(packet.payload)
        if packet.payload.endswith(b"\n"):
            self.lines.append(b"".join(self._unfinished_line))
            self._unfinished_line.clear()
            if self._keep_order:
                self._records_at.append(self.records)
                self._bytes_at.append(self.lines.size)
