"""The summing reducer. It keeps each attempt apart until the master's verdict."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from approxsw.errors import JobError
from approxsw.job.copies import Copies, expand_lanes
from approxsw.job.history import History, Sent
from approxsw.job.inbox import Inbox
from approxsw.job.plan import Plan
from approxsw.job.reduction import Answer, Reduction, Share, Total
from approxsw.job.sums import NotANumberError, Sums, json_number, total_of
from approxsw.wire.constants import Flag, Kind
from approxsw.wire.messages import Proxy
from approxsw.wire.packet import Address, Outgoing, Packet
from approxsw.wire.settings import Settings

# Copies held for a suspect, against what the densest task so far would make of its input.
_HELD_VOLUMES = 2


class Reducer:
    """Packets go in, and `step` returns the answers. It needs no clock: others do the resending."""

    def __init__(
        self, plan: Plan, sizes: Sequence[int], settings: Settings, *, intervals: bool = False
    ) -> None:
        self._job = plan.job
        self._hash_threshold = plan.hash_threshold
        self._sizes = sizes
        self._settings = settings
        self._intervals = intervals
        self._total = Sums()
        self._unfinished: Sums | None = None
        """Proxied tasks' own output, and their copies."""
        self._history = History(len(sizes))
        self._shares: dict[int, Share] = {}
        self._inboxes: defaultdict[int, defaultdict[int, Inbox]] = defaultdict(
            lambda: defaultdict(lambda: Inbox(keep_order=intervals and settings.method.estimates))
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
                for copy in expand_lanes(packet, len(self._sizes)):
                    self._take_copy(copy)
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
        finished_lines = None
        if self._unfinished is not None:
            finished_lines = self._total.drain()[0]
            self._total.add_lines(finished_lines + self._unfinished.drain()[0])
        answer = self._answer()
        for task, weights in answer.weights.items():
            self._shares[task] = replace(self._shares[task], weights=weights)
        return Reduction(
            lines=answer.lines(),
            keys=len(answer.sums),
            shares=self._shares,
            copies=self._copy_packets,
            total=answer.total,
            top_keys=answer.top_keys(),
            similarity=self._history.similarity,
            finished_lines=finished_lines,
        )

    def _answer(self) -> Answer:
        sums, method = self._total.to_dict(), self._settings.method
        if self._unfinished is not None and method.estimates:
            from approxsw.job.estimates import estimate  # NumPy is slow to import.

            threshold = self._hash_threshold
            return estimate(sums, self._history, method, threshold, intervals=self._intervals)
        if not self._intervals:
            return Answer(sums)
        total = json_number(total_of(sums))
        bounds = {key: (value, value) for key, value in sums.items()}
        return Answer(sums, bounds, Total(total, low=total, high=total, expected_error=0.0))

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
            most = _HELD_VOLUMES * self._highest_density * self._sizes[copy.task]
            if copies.records <= most or self._settings.paper:
                copies.hold(copy)

    def _take_verdict(self, master: Address, verdict: Packet) -> None:
        task = verdict.task
        if task not in self._shares:
            inbox = self._inboxes[task][verdict.attempt]
            proxy = Proxy.unpack(verdict.payload) if verdict.payload else None
            if not proxy and (inbox.packets, inbox.records) != (verdict.sequence, verdict.records):
                return
            self._commit(task, inbox, proxy)
        self._answers.append((master, Packet(Kind.COMMITTED, self._job, task)))

    def _commit(self, task: int, inbox: Inbox, proxy: Proxy | None) -> None:
        del self._inboxes[task]
        copies, lines = self._copies.pop(task, Copies()), inbox.sums.drain()[0]
        if proxy:
            self._unfinished = self._unfinished or Sums()
            self._unfinished.add_lines(lines)
            budget = math.inf if self._settings.paper else proxy.expected_records - inbox.records
            self._shares[task] = Share(inbox.records, copies.spend(budget, self._unfinished))
        else:
            self._total.add_lines(lines)
            self._shares[task] = Share(inbox.records)
        kept = lines if self._settings.method.estimates else b""
        self._history.add(
            Sent(
                task, self._sizes[task], inbox.records, kept, inbox.key_hashes, inbox.batches, proxy
            )
        )
