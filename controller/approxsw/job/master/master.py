"""The master: it starts tasks, and gives each its one verdict."""

import math
from collections.abc import Mapping

from approxsw.job.master.attempts import AttemptGroup
from approxsw.job.master.leases import Leases
from approxsw.job.master.ledger import Ledger, TaskRecord
from approxsw.job.master.pushback import PushbackWatcher
from approxsw.job.master.schedule import Schedule
from approxsw.job.master.time_limit import TimeLimit
from approxsw.job.master.verdicts import Verdicts
from approxsw.job.spec.plan import Attempt, JobPlan
from approxsw.policy.closing import within_budget
from approxsw.policy.paper import built_in_policy
from approxsw.policy.policy import PolicyFactory
from approxsw.wire.constants import Kind
from approxsw.wire.frames import TO_CONTROLLER
from approxsw.wire.glimpse import Glimpse, glimpses_in
from approxsw.wire.messages import Mark, Proxy, group_of, task_bit
from approxsw.wire.packet import Address, Outgoing, Packet
from approxsw.wire.settings import Method, Settings


class Master:
    """Packets and the time go in, and packets come out. An engine starts and ends the attempts."""

    def __init__(
        self,
        plan: JobPlan,
        settings: Settings,
        ledger: Ledger,
        limit: TimeLimit | None = None,
        *,
        places: int = 1,
        make_policy: PolicyFactory = built_in_policy,
    ) -> None:
        """`places` is what it asks the switch for, and `make_policy` serves if that is refused."""
        self.ledger = ledger
        self.leases = Leases(plan, settings, ledger, places)
        self.schedule = Schedule(ledger, backups=settings.method is Method.BACKUP)
        self.expects_proxies = limit is not None
        self.received_packets = 0
        self._limit = limit
        self._stepped_at = -math.inf
        self.plan = plan
        self._settings = settings
        self._make_policy = make_policy
        self._watch: PushbackWatcher | None = None
        self._verdicts = Verdicts(plan)
        self._answers: list[Outgoing] = []
        self._to_terminate: list[Attempt] = []
        self._newly_marked: list[Attempt] = []
        self._newly_glimpsed: list[TaskRecord] = []

    @property
    def done(self) -> bool:
        return not self.ledger.open_tasks and self._verdicts.committed

    @property
    def pushed_back(self) -> bool:
        return self._watch is not None

    @property
    def wake_at(self) -> float:
        limits = (self._limit.closes_at, self._limit.ends_at) if self._limit else ()
        return min(
            self._verdicts.wake_at,
            self.leases.wake_at,
            self._watch.next_round_at if self._watch else math.inf,
            *(at for at in limits if at > self._stepped_at),
        )

    def start_next(self, now: float, places: int) -> Attempt | None:
        """The attempt for a free worker to run, if one may start now."""
        attempt = self.schedule.next_attempt(places)
        if attempt is None or not self.leases.may_start(group_of(attempt.task), now):
            return None
        self.schedule.start(attempt, now)
        return attempt

    def take_terminations(self) -> list[Attempt]:
        attempts, self._to_terminate = self._to_terminate, []
        return attempts

    def take_marked(self) -> list[Attempt]:
        attempts, self._newly_marked = self._newly_marked, []
        return attempts

    def take_glimpsed(self) -> list[TaskRecord]:
        tasks, self._newly_glimpsed = self._newly_glimpsed, []
        return [task for task in tasks if task.running and not task.restarted]

    def split(self, task: TaskRecord, parts: int, now: float) -> None:
        self._to_terminate += self.schedule.split(task, parts, now)
        if not task.marked and not task.is_dismissed(0):
            self._newly_marked.append(Attempt(task.id))
        task.marked = False
        self.leases.changed(group_of(task.id), now)

    def ended(self, attempt: Attempt) -> None:
        """The attempt's worker is free again."""
        self.schedule.running.discard(attempt)

    def lost(self, attempt: Attempt, now: float) -> None:
        """The attempt has died. Its task is run again, unless another attempt is running."""
        self.schedule.lose(attempt)
        task = self.ledger.tasks[attempt.task]
        task.marked &= not task.restarted
        if task.is_part(attempt.number):
            others = self.schedule.attempts_of(task.id)
            self._to_terminate += [other for other in others if task.is_part(other.number)]
        self.leases.changed(group_of(task.id), now)

    def receive(self, now: float, source: Address, packet: Packet) -> None:
        if packet.job != self.plan.job or packet.task >= len(self.ledger.tasks):
            return
        self.received_packets += 1
        task = self.ledger.tasks[packet.task]
        if self._watch and packet.kind in (Kind.PROGRESS, Kind.COMPLETION):
            self._watch.hear(now, packet)
        if packet.kind == Kind.COMPLETION:
            self._take_completion(now, source, task, packet)
        elif packet.kind == Kind.COMMITTED:
            self._verdicts.take_commitment(packet)
        elif packet.kind == Kind.ECHO:
            self._answers.append((source, packet))
        elif packet.kind == Kind.GRANT:
            self.leases.take_grant(packet)
            if self.leases.pushback and not self._watch:
                policy = self._make_policy(self._settings)
                delay = self.plan.services.glimpse_delay
                self._watch = PushbackWatcher(self.plan.job, policy, self.ledger, delay)
        elif packet.kind == Kind.MARK:
            marked, group = Mark.unpack(packet.payload).marked, group_of(task.id)
            for member in self.ledger.group(group):
                self._mark(now, member, bool(marked & task_bit(member.id)))
            self.leases.changed(group, now)
        elif packet.kind == Kind.PROXY_COMPLETION:
            self._take_proxy(now, task, Proxy.unpack(packet.payload))
        elif packet.kind == Kind.GLIMPSE:
            self._take_glimpses(glimpses_in(packet))

    def step(self, now: float) -> list[Outgoing]:
        self._stepped_at = now
        if self._watch and now >= self._watch.next_round_at:
            self._watch_round(self._watch, now)
        if self._limit:
            for task, proxy in self._limit.proxies(now, self.ledger, self._settings).items():
                self._close_by_proxy(now, self.ledger.tasks[task], proxy)
        outgoing, self._answers = self._answers, []
        outgoing += self._verdicts.due(now)
        return outgoing + [(TO_CONTROLLER, packet) for packet in self.leases.step(now)]

    def farewell(self) -> list[Outgoing]:
        """Gives the banks back. If this is lost, their leases run out."""
        return [(TO_CONTROLLER, Packet(Kind.CLOSE, self.plan.job))]

    def _watch_round(self, watch: PushbackWatcher, now: float) -> None:
        marked_before = watch.decisions.marked
        watch.step(now)
        self._take_glimpses(watch.new_glimpses)
        for task in sorted(marked_before ^ watch.decisions.marked):
            self._mark(now, self.ledger.tasks[task], task not in marked_before)
        for task, proxy in watch.decisions.proxies.items():
            self._take_proxy(now, self.ledger.tasks[task], proxy)
        self._answers += [(to, rule) for rule in watch.rules() for to in self.plan.reducers]

    def _take_completion(
        self, now: float, worker: Address, task: TaskRecord, completion: Packet
    ) -> None:
        is_part = task.is_part(completion.attempt)
        if task.running and task.parts and is_part:
            self._take_part(now, task, task.parts, completion)
        elif task.running and not task.is_dismissed(completion.attempt):
            self._verdicts.accept(completion)
            task.winner = completion.attempt
            task.backup_won = completion.attempt == task.backup
            self._close(now, task, None, completion.records)
        if task.closed_at is not None or is_part:
            kind = Kind.TERMINATE if task.proxy else Kind.VERDICT
            self._answers.append((worker, completion._replace(kind=kind, flags=0, payload=b"")))

    def _take_part(
        self, now: float, task: TaskRecord, parts: AttemptGroup, completion: Packet
    ) -> None:
        self._verdicts.counts_in(completion)
        if not parts.given_up:
            parts.completions[completion.attempt] = completion
        if parts.won:
            completions = [parts.completions[attempt] for attempt in parts.attempts]
            self._verdicts.accept(*completions)
            self._close(now, task, None, sum(each.records for each in completions))

    def _take_glimpses(self, glimpses: Mapping[int, Glimpse]) -> None:
        for id_, glimpse in glimpses.items():
            if id_ < len(self.ledger.tasks) and not (task := self.ledger.tasks[id_]).glimpse:
                task.glimpse = glimpse
                self._newly_glimpsed.append(task)

    def _mark(self, now: float, task: TaskRecord, marked: bool) -> None:
        task.marked = marked and task.running and not task.unwatched
        if task.marked and task.first_marked_at is None:
            task.first_marked_at = now
            self.expects_proxies = self.leases.urgent = True
            self._newly_marked.append(Attempt(task.id))

    def _take_proxy(self, now: float, task: TaskRecord, proxy: Proxy) -> None:
        # The job's promises are the master's to keep, whatever a controller's policy says.
        proxied_bytes = self.ledger.proxied_bytes + task.size
        allowed = within_budget(proxied_bytes, self.ledger.input_bytes, self._settings.max_proxied)
        ordinary = task.running and not task.restarted and not task.long
        if ordinary and self._settings.method.proxies and allowed:
            self._close_by_proxy(now, task, proxy)

    def _close_by_proxy(self, now: float, task: TaskRecord, proxy: Proxy) -> None:
        self._verdicts.proxy(task.id, proxy)
        self._close(now, task, proxy, 0)

    def _close(self, now: float, task: TaskRecord, proxy: Proxy | None, records: int) -> None:
        self.ledger.close(task, now, proxy, records)
        self.leases.changed(group_of(task.id), now)
        if proxy or task.attempts > 1:
            attempts = self.schedule.attempts_of(task.id)
            self._to_terminate += [a for a in attempts if not task.won_with(a.number)]
