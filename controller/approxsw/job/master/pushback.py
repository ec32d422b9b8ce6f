"""The switch's and the controller's work, done by the master for a job that was pushed back."""

from collections import defaultdict
from collections.abc import Iterator

from approxsw.job.master.ledger import Ledger
from approxsw.policy.glimpses import Glimpses
from approxsw.policy.policy import ROUND_SECONDS, Policy
from approxsw.policy.similarity import cell_bits
from approxsw.policy.snapshot import Decisions, Snapshot, Task
from approxsw.wire.constants import ALL_CONSUMED, BANK_SLOTS, Flag, Kind
from approxsw.wire.glimpse import Glimpse
from approxsw.wire.messages import KEY_HASH, WEIGHT, group_of, items_in
from approxsw.wire.packet import Packet


class PushbackWatcher:
    """Workers' progress reports stand in for the switch's registers."""

    def __init__(self, job: int, policy: Policy, ledger: Ledger, glimpse_delay: float) -> None:
        self.decisions = Decisions()
        self.new_glimpses: dict[int, Glimpse] = {}
        self._glimpses = Glimpses(glimpse_delay)
        self.next_round_at = 0.0
        self._job = job
        self._policy = policy
        self._ledger = ledger
        self._groups: dict[int, list[Task]] = {}
        self._running: dict[int, Task] = {}
        self._just_finished: list[Task] = []
        self._started_at: dict[int, float] = {}
        self._cells: defaultdict[int, dict[int, int]] = defaultdict(dict)
        """For each task, a bitmap of the key table for each similarity window."""
        self._with_rules: set[int] = set()

    def hear(self, now: float, report: Packet) -> None:
        entry = self._ledger.tasks[report.task]
        if report.attempt or not entry.running or entry.unwatched:
            return
        task = self._task(report.task)
        if report.kind == Kind.PROGRESS and report.payload:
            cells, window = self._cells[task.id], int(now / self._policy.settings.window_seconds)
            new = cell_bits(key_hash for (key_hash,) in items_in(report.payload, KEY_HASH))
            cells[window] = cells.get(window, 0) | new
        if task.finished:
            return

        age = report.age_ms / 1000
        self._started_at[task.id] = min(now - age, self._started_at.get(task.id, now))
        task.started, task.age = True, age
        task.records = max(task.records, report.records)
        task.consumed = report.consumed / ALL_CONSUMED
        # Only a switch can tell a slow reducer from a bad link, so here either is an excuse.
        task.congested = task.owed = bool(report.flags & Flag.CONGESTED)
        self._running[task.id] = task
        if report.flags & Flag.DONE:
            task.finished = True
            self._just_finished.append(self._running.pop(task.id))

    def step(self, now: float) -> None:
        self.next_round_at = now + ROUND_SECONDS
        for task in list(self._running.values()):
            entry = self._ledger.tasks[task.id]
            task.age = now - self._started_at[task.id]
            if entry.unwatched or not entry.running:
                self._running.pop(task.id).proxied = True
        snapshot = self._snapshot()
        self._glimpses.observe(snapshot)
        self.new_glimpses = {
            task.id: self._glimpses.take(task, self._groups[group_of(task.id)], self._row(task.id))
            for task in filter(self._glimpses.is_due, snapshot.running)
        }
        self.decisions = self._policy.step(now, snapshot)
        self._just_finished = []
        for number in [n for n in self._groups if self._ledger.is_closed(n)]:
            for task in self._groups.pop(number):
                self._cells.pop(task.id, None)
                self._started_at.pop(task.id, None)

    def rules(self) -> Iterator[Packet]:
        """For the reducers, which make the copies. An empty rule ends a suspicion."""
        copies = self.decisions.copies
        stragglers, self._with_rules = self._with_rules | copies.keys(), set(copies)
        for task in sorted(stragglers):
            donors = [rule for rule in copies.get(task, {}).items() if rule[0] in self._running]
            payload = b"".join(WEIGHT.pack(*rule) for rule in donors)
            yield Packet(Kind.DONORS, self._job, task, payload=payload)

    def _task(self, task: int) -> Task:
        if (number := group_of(task)) not in self._groups:
            self._groups[number] = [Task(e.id, e.size) for e in self._ledger.group(number)]
        return self._groups[number][task % BANK_SLOTS]

    def _snapshot(self) -> Snapshot:
        ledger = self._ledger
        return Snapshot(
            running=list(self._running.values()),
            just_finished=self._just_finished,
            groups=self._groups,
            shared_keys={
                task: self._row(task) for task in self.decisions.suspects & self._running.keys()
            },
            open_tasks=ledger.open_tasks,
            input_bytes=ledger.input_bytes,
            proxied_bytes=ledger.proxied_bytes,
        )

    def _row(self, task: int) -> dict[int, int]:
        return {peer.id: self._shared(task, peer.id) for peer in self._groups[group_of(task)]}

    def _shared(self, first: int, second: int) -> int:
        others = self._cells[second]
        return sum((bits & others.get(w, 0)).bit_count() for w, bits in self._cells[first].items())
