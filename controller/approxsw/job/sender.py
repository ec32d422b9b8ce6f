"""One attempt on the network: its output, its heartbeats and its completion."""

import math

from approxsw.job.outbox import Outbox
from approxsw.job.plan import Attempt, Plan
from approxsw.job.record_outbox import RecordOutbox
from approxsw.job.retry import Retry
from approxsw.job.stream import Segment, Stream
from approxsw.wire.constants import ALL_CONSUMED, Flag, Kind
from approxsw.wire.packet import Outgoing, Packet

_HEARTBEAT_SECONDS = 0.1
_CONGESTED_AFTER_SECONDS = 0.05
_PACKETS_AN_ACK = 16


class Sender:
    """Packets and the time go in, and packets come out. The mapper writes to `outbox`."""

    def __init__(self, plan: Plan, attempt: Attempt, now: float) -> None:
        self.outbox = (
            Outbox(plan.hash_threshold, announce_again=plan.announce_again)
            if plan.combine
            else RecordOutbox()
        )
        self.stream = Stream()
        self.consumed = 0.0
        """The share of its input that the mapper has read, or 0 where that is unknown."""
        self.mapper_done = False
        self.closed = False
        """The master has given its verdict, for or against this attempt."""

        self._plan = plan
        self._blank = Packet(Kind.HEARTBEAT, plan.job, attempt.task, attempt.number)
        self._started_at = now
        self._ended_at = math.inf
        self._heartbeat_at = now
        self._completion = Retry()

    @property
    def wants_records(self) -> bool:
        """Back-pressure: while this is false, the mapper's output is left unread."""
        return not self.mapper_done and not self.outbox.full

    @property
    def wake_at(self) -> float:
        if self._delivered:
            return self._completion.due_at
        flush_at = math.inf if self.stream.waiting else self._flush_at
        return min(self._heartbeat_at, self.stream.wake_at, flush_at)

    def receive(self, now: float, packet: Packet) -> None:
        blank = self._blank
        if (packet.job, packet.task, packet.attempt) != (blank.job, blank.task, blank.attempt):
            return
        if packet.kind == Kind.ACK:
            self.stream.acknowledge(now, packet.sequence, packet.records)
        elif packet.kind in (Kind.VERDICT, Kind.TERMINATE):
            self.closed = True

    def step(self, now: float) -> list[Outgoing]:
        # While packets wait for the window, later records go on being combined.
        if not self.stream.waiting and now >= self._flush_at:
            self.stream.waiting.extend(self.outbox.flush(now))
        if self._delivered:
            return self._complete(now) if self._completion.fire(now) else []

        segments = self.stream.take_due(now)
        status = self._status(now)
        packets = [_output(status, segment, segment is segments[-1]) for segment in segments]
        if now >= self._heartbeat_at:
            self._heartbeat_at = now + _HEARTBEAT_SECONDS
            packets.append(status)
        return [(self._plan.reducer, packet) for packet in packets]

    @property
    def _flush_at(self) -> float:
        return -math.inf if self.mapper_done and self.outbox.held_records else self.outbox.due_at

    @property
    def _delivered(self) -> bool:
        return self.mapper_done and not self.outbox.held_records and self.stream.idle

    def _status(self, now: float) -> Packet:
        congested = self.stream.seconds_unanswered(now) > _CONGESTED_AFTER_SECONDS
        return self._blank._replace(
            flags=Flag.CONGESTED if congested else 0,
            records=self.stream.sent_records,
            age_ms=int(1000 * (now - self._started_at)) % (1 << 32),
            # Input that is read but not delivered is no sign of health.
            consumed=0 if congested else int(self.consumed * ALL_CONSUMED),
        )

    def _complete(self, now: float) -> list[Outgoing]:
        self._ended_at = min(self._ended_at, now)
        status = self._status(self._ended_at)
        done = status._replace(flags=Flag.DONE, sequence=self.stream.sent_packets)
        # The way to the master need not cross the switch that watches the job.
        return [
            (self._plan.reducer, done),
            (self._plan.master, done._replace(kind=Kind.COMPLETION)),
        ]


def _output(status: Packet, segment: Segment, is_last: bool) -> Packet:
    batch = segment.batch
    # A software switch spends as much on an ACK as on output, so a burst asks for few.
    wants_ack = is_last or segment.turn % _PACKETS_AN_ACK == 0
    return status._replace(
        kind=Kind.MAP_OUTPUT,
        flags=status.flags | batch.flags | (Flag.ACK_NOW if wants_ack else 0),
        sequence=segment.sequence,
        records=segment.total_records,
        batch=batch.records,
        key_hash=batch.key_hash,
        payload=batch.payload,
    )
