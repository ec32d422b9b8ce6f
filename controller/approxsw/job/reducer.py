"""The summing reducer. It keeps each attempt apart until the master's verdict."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from approxsw.errors import JobError
from approxsw.job.copies import Copies
from approxsw.job.inbox import Inbox
from approxsw.job.sums import NotANumberError, Sums, sorted_lines
from approxsw.wire.constants import Flag, Kind
from approxsw.wire.messages import Proxy
from approxsw.wire.packet import Address, Outgoing, Packet

# Copies held for a suspect, against what the densest task so far would make of its input.
_HELD_VOLUMES = 2


@dataclass(frozen=True)
class Share:
    """What the result holds for one task."""

    records: int
    """The task's own Map records."""
    stand_ins: Mapping[int, int] = field(default_factory=dict)
    """Records that stand in for the rest, by donor."""


@dataclass(frozen=True)
class Reduction:
    lines: bytes
    keys: int
    shares: Mapping[int, Share]
    copies: int


class Reducer:
    """Packets go in, and `step` returns the answers. It needs no clock: others do the resending."""

    def __init__(self, job: int, sizes: Sequence[int]) -> None:
        self._job = job
        self._sizes = sizes
        self._total = Sums()
        self._shares: dict[int, Share] = {}
        self._inboxes: defaultdict[int, defaultdict[int, Inbox]] = defaultdict(
            lambda: defaultdict(Inbox)
        )
        self._copies: defaultdict[int, Copies] = defaultdict(Copies)
        self._copy_packets = 0
        self._highest_density = 0.0
        self._owed_acks: dict[tuple[int, int], tuple[Address, Inbox]] = {}
        self._answers: list[Outgoing] = []

    def receive(self, source: Address, packet: Packet) -> None:
        if packet.job != self._job or packet.task >= len(self._sizes):
            return
        try:
            if packet.kind == Kind.MAP_OUTPUT:
                self._take_output(source, packet)
            elif packet.kind == Kind.COPY:
                self._take_copy(packet)
            elif packet.kind == Kind.VERDICT:
                self._take_verdict(source, packet)
        except NotANumberError:
            raise JobError(f"the output of task {packet.task} was damaged on its way") from None

    def step(self) -> list[Outgoing]:
        """One ACK covers all that an attempt has sent since the last step."""
        outgoing, self._answers = self._answers, []
        for (task, attempt), (worker, inbox) in self._owed_acks.items():
            ack = Packet(Kind.ACK, self._job, task, attempt, sequence=inbox.packets)
            outgoing.append((worker, ack._replace(records=inbox.early_bitmap)))
        self._owed_acks.clear()
        return outgoing

    def result(self) -> Reduction:
        sums = self._total.to_dict()
        return Reduction(sorted_lines(sums), len(sums), self._shares, self._copy_packets)

    def _take_output(self, source: Address, packet: Packet) -> None:
        if packet.task not in self._shares:
            inbox = self._inboxes[packet.task][packet.attempt]
            inbox.take(packet)
            if packet.flags & Flag.ACK_NOW:
                self._owed_acks[packet.task, packet.attempt] = source, inbox
            density = inbox.records / self._sizes[packet.task]
            self._highest_density = max(self._highest_density, density)

    def _take_copy(self, copy: Packet) -> None:
        self._copy_packets += 1
        if copy.task not in self._shares:
            copies = self._copies[copy.task]
            if copies.records <= _HELD_VOLUMES * self._highest_density * self._sizes[copy.task]:
                copies.hold(copy)

    def _take_verdict(self, master: Address, verdict: Packet) -> None:
        task = verdict.task
        if task not in self._shares:
            inbox = self._inboxes[task][verdict.attempt]
            proxy = Proxy.unpack(verdict.payload) if verdict.payload else None
            if not proxy and (inbox.packets, inbox.records) != (verdict.sequence, verdict.records):
                return
            del self._inboxes[task]
            copies = self._copies.pop(task, Copies())
            self._total.add_lines(inbox.sums.drain()[0])
            budget = proxy.expected_records - inbox.records if proxy else -1
            self._shares[task] = Share(inbox.records, copies.spend(budget, self._total))
        self._answers.append((master, Packet(Kind.COMMITTED, self._job, task)))
