"""The master: it starts tasks, and gives each its one verdict."""

import math

from approxsw.job.leases import Leases
from approxsw.job.ledger import Entry, Ledger
from approxsw.job.plan import Attempt, Plan
from approxsw.job.retry import Retry
from approxsw.job.schedule import Schedule
from approxsw.job.time_limit import TimeLimit
from approxsw.policy.closing import within_budget
from approxsw.wire.constants import Kind
from approxsw.wire.frames import TO_CONTROLLER
from approxsw.wire.messages import Mark, Proxy, group_of, task_bit
from approxsw.wire.packet import Address, Outgoing, Packet
from approxsw.wire.settings import Method, Settings


class Master:
    """Packets and the time go in, and packets come out. An engine starts and ends the attempts."""

    def __init__(
        self, plan: Plan, settings: Settings, ledger: Ledger, limit: TimeLimit | None = None
    ) -> None:
        self.ledger = ledger
        self.leases = Leases(plan, settings, ledger)
        self._schedule = Schedule(ledger, backups=settings.method is Method.BACKUP)
        self._limit = limit
        self._stepped_at = -math.inf
        self.expects_proxies = limit is not None
        self._plan = plan
        self._settings = settings
        self._uncommitted: dict[int, tuple[Packet, Retry]] = {}
        self._answers: list[Outgoing] = []
        self._to_terminate: list[Attempt] = []

    @property
    def done(self) -> bool:
        return not self.ledger.open_tasks and not self._uncommitted

    @property
    def wake_at(self) -> float:
        resend_at = min((retry.due_at for _, retry in self._uncommitted.values()), default=math.inf)
        limits = (self._limit.closes_at, self._limit.ends_at) if self._limit else ()
        return min(resend_at, self.leases.wake_at, *(at for at in limits if at > self._stepped_at))

    def start_next(self, now: float, places: int) -> Attempt | None:
        """The attempt for a free worker to run, if one may start now."""
        attempt = self._schedule.next_attempt(places)
        if attempt is None or not self.leases.may_start(group_of(attempt.task), now):
            return None
        self._schedule.start(attempt, now)
        return attempt

    def take_terminations(self) -> list[Attempt]:
        attempts, self._to_terminate = self._to_terminate, []
        return attempts

    def ended(self, attempt: Attempt) -> None:
        """The attempt's worker is free again."""
        self._schedule.running.discard(attempt)

    def receive(self, now: float, source: Address, packet: Packet) -> None:
        if packet.job != self._plan.job or packet.task >= len(self.ledger.tasks):
            return
        task = self.ledger.tasks[packet.task]
        if packet.kind == Kind.COMPLETION:
            self._take_completion(now, source, task, packet)
        elif packet.kind == Kind.COMMITTED:
            self._uncommitted.pop(task.id, None)
        elif packet.kind == Kind.GRANT:
            self.leases.take_grant(packet)
        elif packet.kind == Kind.MARK:
            self._take_marks(now, group_of(task.id), Mark.unpack(packet.payload).marked)
        elif packet.kind == Kind.PROXY_COMPLETION:
            self._take_proxy(now, task, Proxy.unpack(packet.payload))

    def step(self, now: float) -> list[Outgoing]:
        self._stepped_at = now
        if self._limit:
            for task, proxy in self._limit.proxies(now, self.ledger, self._settings).items():
                self._close_by_proxy(now, self.ledger.tasks[task], proxy)
        outgoing, self._answers = self._answers, []
        for verdict, retry in self._uncommitted.values():
            if retry.fire(now):
                outgoing.append((self._plan.reducer, verdict))
        return outgoing + [(TO_CONTROLLER, packet) for packet in self.leases.step(now)]

    def farewell(self) -> list[Outgoing]:
        """Gives the banks back. If this is lost, their leases run out."""
        return [(TO_CONTROLLER, Packet(Kind.CLOSE, self._plan.job))]

    def _take_completion(
        self, now: float, worker: Address, task: Entry, completion: Packet
    ) -> None:
        verdict = completion._replace(kind=Kind.VERDICT, flags=0, payload=b"")
        if task.running:
            task.backup_won = completion.attempt > 0
            self._close(now, task, verdict)
            if task.backup_started_at is not None:
                self._to_terminate.append(Attempt(task.id, 0 if task.backup_won else 1))
        if task.closed_at is not None:
            answer = verdict._replace(kind=Kind.TERMINATE) if task.proxy else verdict
            self._answers.append((worker, answer))

    def _take_marks(self, now: float, group: int, marked: int) -> None:
        for task in self.ledger.group(group):
            task.marked = task.running and bool(marked & task_bit(task.id))
            if task.marked and task.first_marked_at is None:
                task.first_marked_at = now
                self.expects_proxies = True
        self.leases.changed(group, now)

    def _take_proxy(self, now: float, task: Entry, proxy: Proxy) -> None:
        # The job's promises are the master's to keep, whatever a controller's policy says.
        proxied_bytes = self.ledger.proxied_bytes + task.size
        allowed = within_budget(proxied_bytes, self.ledger.input_bytes, self._settings.max_proxied)
        if task.running and self._settings.method.proxies and allowed:
            self._close_by_proxy(now, task, proxy)

    def _close_by_proxy(self, now: float, task: Entry, proxy: Proxy) -> None:
        verdict = Packet(Kind.VERDICT, self._plan.job, task.id, payload=proxy.pack())
        self._close(now, task, verdict, proxy)
        self._to_terminate.append(Attempt(task.id))

    def _close(self, now: float, task: Entry, verdict: Packet, proxy: Proxy | None = None) -> None:
        self.ledger.close(task, now, proxy, verdict.records)
        self._uncommitted[task.id] = verdict, Retry()
        self.leases.changed(group_of(task.id), now)
