"""What the reducer remembers of closed tasks: donors for estimates, and their similarity."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass

from approxsw.job.transport.inbox import Inbox
from approxsw.policy.similarity import shared_keys
from approxsw.policy.snapshot import is_empty
from approxsw.wire.constants import BANK_SLOTS
from approxsw.wire.messages import Proxy, group_of

_MAX_MATRICES = 4
# A group with fewer finished tasks than this borrows the job's latest ones.
_ENOUGH_DONORS = 8


@dataclass(frozen=True)
class TaskOutput:
    """All that has arrived from one closed task."""

    task: int
    size: int
    records: int
    key_hashes: set[int]
    inbox: Inbox | None
    """Its lines, if it may be a donor or be estimated from donors."""
    proxy: Proxy | None
    shed_records: int = 0
    """Those of its records that came as notices."""

    @property
    def is_donor(self) -> bool:
        return bool(self.inbox) and not self.proxy and not is_empty(self.size, self.records)

    @property
    def awaits_estimate(self) -> bool:
        return bool(self.proxy and self.inbox)


class History:
    """Keeps closed tasks as donors. A closed group is dropped unless it awaits an estimate."""

    def __init__(self, tasks: int) -> None:
        self._tasks = tasks
        self.stragglers = 0
        """How many tasks await an estimate from their peers."""
        self._groups: defaultdict[int, list[TaskOutput]] = defaultdict(list)
        self._latest: deque[TaskOutput] = deque(maxlen=BANK_SLOTS)
        self.similarity: dict[int, list[list[int]]] = {}
        """S for the first group and a few with proxied tasks, by the group's first task."""

    def add(self, sent: TaskOutput) -> None:
        number = group_of(sent.task)
        group, first_task = self._groups[number], number * BANK_SLOTS
        group.append(sent)
        self.stragglers += sent.awaits_estimate
        if sent.is_donor:
            self._latest.append(sent)
        if len(group) < min(BANK_SLOTS, self._tasks - first_task):
            return

        group.sort(key=lambda member: member.task)
        has_proxies = any(member.proxy for member in group)
        if number == 0 or (has_proxies and len(self.similarity) < _MAX_MATRICES):
            matrix = shared_keys({member.task: member.key_hashes for member in group})
            self.similarity[first_task] = [list(row.values()) for row in matrix.values()]
        for member in group:
            member.key_hashes.clear()
        if not any(member.awaits_estimate for member in group):
            del self._groups[number]

    def panels(self) -> Iterator[tuple[list[TaskOutput], list[TaskOutput]]]:
        """Yields donors, paired with the proxied tasks they serve. Nothing if no task finished."""
        borrowers: list[TaskOutput] = []
        lenders = {sent.task: sent for sent in self._latest}
        for group in self._groups.values():
            donors = [sent for sent in group if sent.is_donor]
            stragglers = [sent for sent in group if sent.awaits_estimate]
            if len(donors) >= _ENOUGH_DONORS:
                yield from [(donors, stragglers)] if stragglers else ()
            else:
                borrowers += stragglers
                lenders |= {sent.task: sent for sent in donors}
        if borrowers and lenders:
            yield [lenders[task] for task in sorted(lenders)], borrowers
