"""The master's side of admission: it opens groups of tasks, and keeps the controller informed."""

import math
import socket
from dataclasses import dataclass
from itertools import count

from approxsw.job.ledger import Ledger
from approxsw.job.plan import Plan
from approxsw.job.retry import Retry
from approxsw.wire.constants import BANK_SLOTS, Kind
from approxsw.wire.messages import (
    LEASE_SECONDS,
    RENEWAL_SECONDS,
    Grant,
    GroupState,
    Open,
    Status,
    group_of,
    task_bit,
)
from approxsw.wire.packet import Packet
from approxsw.wire.settings import Settings

_GRANT_WAIT_SECONDS = 1.0
# Changes this close together travel in one OPEN.
_GATHER_SECONDS = 0.01


@dataclass
class _Lease:
    opened_at: float
    retry: Retry
    sent_at: float = -math.inf
    current_from: float = math.inf
    """The first serial that told how things now stand."""
    was_watched: bool = False
    ends_at: float = math.inf


class Leases:
    def __init__(self, plan: Plan, settings: Settings, ledger: Ledger) -> None:
        self._plan = plan
        self._settings = settings
        self._ledger = ledger
        self._leases: dict[int, _Lease] = {}
        self._next_group = 0
        self._serials = count()
        self._unanswered = False
        self.statuses: dict[int, Status] = {}

    @property
    def wake_at(self) -> float:
        return min((lease.retry.due_at for lease in self._leases.values()), default=math.inf)

    def may_start(self, group: int, now: float) -> bool:
        """Waits a moment for a group's grant. No answer at all means a plain, exact job."""
        # The next group is opened ahead of its turn, so its first task need not wait.
        while self._next_group <= group + 1 and self._ledger.group(self._next_group):
            self._leases[self._next_group] = _Lease(now, Retry())
            self._next_group += 1
        if group in self.statuses:
            return True
        self._unanswered |= now >= self._leases[group].opened_at + _GRANT_WAIT_SECONDS
        return self._unanswered

    def changed(self, group: int, now: float) -> None:
        if lease := self._leases.get(group):
            lease.current_from = math.inf
            lease.retry = Retry(lease.sent_at + _GATHER_SECONDS)
            if all(task.closed_at is not None for task in self._ledger.group(group)):
                lease.ends_at = min(lease.ends_at, now + LEASE_SECONDS)

    def take_grant(self, packet: Packet) -> None:
        group = group_of(packet.task)
        status = Grant.unpack(packet.payload).status
        if lease := self._leases.get(group):
            self._unanswered = False
            self.statuses[group] = status
            lease.was_watched |= status is Status.WATCHED
            if packet.sequence >= lease.current_from:
                lease.retry = Retry(lease.sent_at + RENEWAL_SECONDS)
                if lease.ends_at < math.inf:
                    del self._leases[group]

    def step(self, now: float) -> list[Packet]:
        packets = []
        for group, lease in list(self._leases.items()):
            if now >= lease.ends_at:
                del self._leases[group]
            elif lease.retry.fire(now):
                packets.append(self._open(group, lease, now))
        return packets

    def _open(self, group: int, lease: _Lease, now: float) -> Packet:
        serial = next(self._serials)
        lease.sent_at = now
        lease.current_from = min(lease.current_from, serial)
        ledger, tasks = self._ledger, self._ledger.group(group)
        state = GroupState(
            reducer_ip=socket.inet_aton(self._plan.reducer[0]),
            was_watched=lease.was_watched,
            open_tasks=ledger.open_tasks,
            input_bytes=ledger.input_bytes,
            proxied_bytes=ledger.proxied_bytes,
            closed=sum(task_bit(task.id) for task in tasks if task.closed_at is not None),
            proxied=sum(task_bit(task.id) for task in tasks if task.proxy or task.backup_won),
            marked=sum(task_bit(task.id) for task in tasks if task.marked),
        )
        payload = Open(state, self._settings, tuple(task.size for task in tasks)).pack()
        return Packet(
            Kind.OPEN, self._plan.job, group * BANK_SLOTS, sequence=serial, payload=payload
        )
