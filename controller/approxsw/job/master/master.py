"""The master: it starts tasks, and gives each its one verdict."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from approxsw.errors import ApproxSWError
from approxsw.job.input.splits import Split
from approxsw.job.master.attempts import AttemptGroup, Reason
from approxsw.job.master.failures import FailureLimits
from approxsw.job.master.leases import Leases
from approxsw.job.master.ledger import Ledger, TaskRecord
from approxsw.job.master.pushback import PushbackWatcher
from approxsw.job.master.schedule import Schedule
from approxsw.job.master.time_limit import TimeLimit
from approxsw.job.master.verdicts import Verdicts
from approxsw.job.pipes.stderr import Reported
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


class Workers(Protocol):
    """Whatever runs a master's attempts: real processes, or the simulator."""

    def places(self) -> int:
        """Returns how many attempts may run at once, or 0 while no worker is free."""

    def start(self, attempt: Attempt, task: TaskRecord, group: AttemptGroup) -> None:
        """Runs the group's newest attempt. Its end must be reported to `Master.ended`."""

    def step_aside(self, attempt: Attempt) -> None:
        """Stops counting the attempt against its host's places."""

    def terminate(self, attempt: Attempt) -> None:
        """Ends the attempt, if it is still running."""


class Master:
    """Runs a job's rules. Packets, news of attempts and the time go in, and packets come out."""

    def __init__(
        self,
        plan: JobPlan,
        settings: Settings,
        ledger: Ledger,
        limit: TimeLimit | None = None,
        *,
        places: int = 1,
        make_policy: PolicyFactory = built_in_policy,
        retries: int = 0,
    ) -> None:
        """It asks the switch for room for `places`, and runs `make_policy` itself if refused."""
        self.ledger = ledger
        self.leases = Leases(plan, settings, ledger, places)
        self.schedule = Schedule(ledger, backups=settings.method is Method.BACKUP)
        self.expects_proxies = limit is not None
        self.received_packets = 0
        self.reported = Reported()
        """The counters of the attempts that have won."""
        self._limit = limit
        self._failure_limits = FailureLimits(retries)
        self._stepped_at = -math.inf
        self.plan = plan
        self._settings = settings
        self._make_policy = make_policy
        self._watcher: PushbackWatcher | None = None
        self._verdicts = Verdicts(plan)
        self._answers: list[Outgoing] = []
        self._to_terminate: list[Attempt] = []
        self._to_step_aside: list[Attempt] = []
        self._newly_glimpsed: list[TaskRecord] = []

    @property
    def done(self) -> bool:
        return not self.ledger.open_tasks and self._verdicts.committed

    @property
    def pushed_back(self) -> bool:
        return self._watcher is not None

    @property
    def wake_at(self) -> float:
        limits = (self._limit.closes_at, self._limit.ends_at) if self._limit else ()
        return min(
            self._verdicts.wake_at,
            self.leases.wake_at,
            self._watcher.next_round_at if self._watcher else math.inf,
            *(at for at in limits if at > self._stepped_at),
        )

    def dispatch(self, workers: Workers, clock: Callable[[], float]) -> None:
        """Ends the attempts that have lost, and starts as many as there are places for."""
        while self._to_terminate:
            workers.terminate(self._to_terminate.pop())
        while self._to_step_aside:
            workers.step_aside(self._to_step_aside.pop())
        while task := self.schedule.next_task(workers.places()):
            if not self.leases.may_start(group_of(task.id), now := clock()):
                return
            attempt = self.schedule.start(task, now)
            workers.start(attempt, task, self._group_with(attempt))

    def ended(self, attempt: Attempt, reported: Reported | None = None) -> None:
        """Frees an attempt's place, and takes its counters."""
        self.schedule.running.discard(attempt)
        task, group = self.ledger.tasks[attempt.task], self._group_with(attempt)
        group.reports += [reported] if reported else []
        while group is task.winner and group.reports:
            report = group.reports.pop(0)
            self.reported.count(report.counters)
            task.status = report.status

    def failed(self, attempt: Attempt, error: ApproxSWError, now: float) -> None:
        """Drops a failed attempt's group, and reruns a task that has no other. It may raise."""
        self.ended(attempt)
        task, group = self.ledger.tasks[attempt.task], self._group_with(attempt)
        if group.racing:
            self._failure_limits.charge(task, group, error)
            self._drop(task, group, now)
            if not any(other.racing for other in task.groups):
                self.schedule.add(task, AttemptGroup(Reason.RERUN, now))

    def take_glimpsed(self) -> list[TaskRecord]:
        """Returns the running tasks that have been glimpsed since the last call."""
        tasks, self._newly_glimpsed = self._newly_glimpsed, []
        return [task for task in tasks if task.running and not task.restarted]

    def split(self, task: TaskRecord, parts: Sequence[Split], now: float) -> None:
        """Runs a task again in parts. Attempt 0 races on only if that keeps no task waiting."""
        for group in task.groups:
            if group.reason is not Reason.ORIGINAL or self.schedule.waiting:
                self._drop(task, group, now)
        if not task.marked and not task.restarted:
            self._to_step_aside.append(Attempt(task.id))
        task.marked = False
        self.schedule.add(task, AttemptGroup(Reason.SPLIT, now, parts))
        self.schedule.splits_left -= 1
        self.leases.changed(group_of(task.id), now)

    def receive(self, now: float, source: Address, packet: Packet) -> None:
        """Takes one packet. Any answer leaves with the next step."""
        if packet.job != self.plan.job or packet.task >= len(self.ledger.tasks):
            return
        self.received_packets += 1
        task = self.ledger.tasks[packet.task]
        if self._watcher and packet.kind in (Kind.PROGRESS, Kind.COMPLETION):
            self._watcher.hear(now, packet)
        if packet.kind == Kind.COMPLETION:
            self._take_completion(now, source, task, packet)
        elif packet.kind == Kind.COMMITTED:
            self._verdicts.take_commitment(packet)
        elif packet.kind == Kind.ECHO:
            self._answers.append((source, packet))
        elif packet.kind == Kind.GRANT:
            self.leases.take_grant(packet)
            if self.leases.pushback and not self._watcher:
                policy = self._make_policy(self._settings)
                delay = self.plan.services.glimpse_delay
                self._watcher = PushbackWatcher(self.plan.job, policy, self.ledger, delay)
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
        """Does what is due, and returns the packets to send."""
        self._stepped_at = now
        if self._watcher and now >= self._watcher.next_round_at:
            self._watch_round(self._watcher, now)
        if self._limit:
            for task, proxy in self._limit.proxies(now, self.ledger, self._settings).items():
                self._close_by_proxy(now, self.ledger.tasks[task], proxy)
        outgoing, self._answers = self._answers, []
        outgoing += self._verdicts.due(now)
        return outgoing + [(TO_CONTROLLER, packet) for packet in self.leases.step(now)]

    def farewell(self) -> list[Outgoing]:
        """Returns the CLOSE that gives the banks back. If it is lost, their leases run out."""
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

    def _group_with(self, attempt: Attempt) -> AttemptGroup:
        group = self.ledger.tasks[attempt.task].group_with(attempt.number)
        assert group
        return group

    def _drop(self, task: TaskRecord, group: AttemptGroup, now: float) -> None:
        """Takes a group out of the race. Its attempts' places are free at once."""
        group.racing = False
        attempts = {Attempt(task.id, number) for number in group.attempts} & self.schedule.running
        self.schedule.running -= attempts
        self._to_terminate += sorted(attempts)
        if group.reason is Reason.ORIGINAL and task.running:
            task.restarted, task.marked = True, False
            self.leases.changed(group_of(task.id), now)

    def _take_completion(
        self, now: float, worker: Address, task: TaskRecord, packet: Packet
    ) -> None:
        """Records a completion. The first racing group whose attempts all complete wins."""
        if (group := task.group_with(packet.attempt)) is None:
            return
        if group.racing:
            self._verdicts.counts_in(packet)  # Refuses a malformed one before it is kept.
            group.completions[packet.attempt] = packet
            if len(group.completions) == group.size:
                task.winner = group
                completions = [group.completions[number] for number in group.attempts]
                self._verdicts.accept(*completions)
                self._close(now, task, None, sum(each.records for each in completions))
        kind = Kind.TERMINATE if task.proxy else Kind.VERDICT
        self._answers.append((worker, packet._replace(kind=kind, flags=0, payload=b"")))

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
            self._to_step_aside.append(Attempt(task.id))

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
        for group in task.groups:
            if group.racing and group is not task.winner:
                self._to_terminate += [Attempt(task.id, number) for number in group.attempts]
            group.racing = False
