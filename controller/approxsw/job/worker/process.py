"""A worker process: it runs one attempt after another, as its channel orders."""

import os
import select
import signal
import time
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from functools import partial

from approxsw.errors import ApproxSWError
from approxsw.job.input.splits import Split
from approxsw.job.pipes.piped import MapperRun, PipedMapper, PipedProcess
from approxsw.job.pipes.stderr import Reported
from approxsw.job.processes import Channel, adopt_orphans, next_order, tell
from approxsw.job.spec.commands import Mapper
from approxsw.job.spec.plan import Attempt, JobPlan
from approxsw.job.spec.streaming import input_variables, task_variables
from approxsw.job.transport.udp import Link, Site
from approxsw.job.worker.combiner import CombinedMapper
from approxsw.job.worker.messages import Ask, AttemptStatus, Ended, Start, StepAside, Terminate
from approxsw.job.worker.sender import Sender
from approxsw.job.worker.word_count import WordCount


class WorkerEnvironment:
    """Hooks for the place that a worker runs in. On the master's machine, they do nothing."""

    def local(self, split: Split) -> AbstractContextManager[Split]:
        return nullcontext(split)

    def step_aside(self) -> None: ...

    def wait_for_turn(self) -> None:
        """Blocks, after an attempt, until the worker may take another."""


def serve_tasks(
    plan: JobPlan,
    mapper: Mapper | None,
    site: Site,
    channel: Channel,
    host: WorkerEnvironment | None = None,
) -> None:
    """Runs each attempt that the channel orders, until it closes."""
    adopt_orphans()
    host = host or WorkerEnvironment()
    os.chdir(plan.streaming.folder or os.curdir)
    with site.entered():
        worker = _Worker(plan, mapper, Link(site), channel, host)
        while True:
            if isinstance(order := next_order(channel), Start):
                tell(channel, worker.attempt(order))
                host.wait_for_turn()


@dataclass
class _Worker:
    plan: JobPlan
    mapper: Mapper | None
    link: Link
    channel: Channel
    host: WorkerEnvironment

    def __post_init__(self) -> None:
        self._reported = Reported()
        # Signals arrive as bytes on a pipe, so that one poll waits for them too.
        self._signals, signal_writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(signal_writer, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, signal.SIGTERM):
            signal.signal(number, lambda *_: None)

    def attempt(self, order: Start) -> Ended:
        self._reported = Reported()
        try:
            with (
                self.host.local(order.split) as split,
                closing(self._start(split, order.known_as)) as mapper,
            ):
                self._run(order, mapper)
        except ApproxSWError as error:
            return Ended(order.attempt, failure=error)
        return Ended(order.attempt, self._reported if self._reported.lines else None)

    def _start(self, split: Split, attempt: Attempt) -> MapperRun:
        plan, streaming, reported = self.plan, self.plan.streaming, self._reported
        reducers = 0 if streaming.map_only else len(plan.reducers)
        variables = task_variables(plan.job, "m", *attempt, reducers) | input_variables(split)
        variables |= streaming.variables
        mapper: MapperRun
        if self.mapper:
            keys = streaming.mapper_keys
            mapper = PipedMapper(self.mapper, split, attempt, plan.job, variables, reported, keys)
        else:
            mapper = WordCount(split)
        if streaming.combiner is None:
            return mapper
        name = f"the combiner of task {attempt.task} ({split})"
        start = partial(
            PipedProcess, name, streaming.combiner, variables=variables, reported=reported
        )
        return CombinedMapper(mapper, start, streaming.keys)

    def _run(self, order: Start, mapper: MapperRun) -> None:
        sender = Sender(self.plan, order.attempt, time.monotonic(), pushed_back=order.pushed_back)
        while not sender.closed:
            if not mapper.done:
                mapper.advance(sender.outbox if sender.wants_records else None)
                sender.consumed, sender.mapper_done = mapper.consumed, mapper.done
                if isinstance(mapper, CombinedMapper):
                    sender.mapped_records = mapper.mapped_records
            self.link.send(sender.step(time.monotonic()))

            ready = self._wait(sender, mapper)
            if self.link.fileno() in ready:
                self.link.receive(lambda _, packet: sender.receive(time.monotonic(), packet))
            if self._signals in ready and signal.SIGTERM in os.read(self._signals, 4096):
                raise EOFError
            if self.channel.fileno() in ready:
                match next_order(self.channel):
                    case Ask():
                        self.channel.send(self._status(order.attempt, sender, mapper))
                    case StepAside():
                        self.host.step_aside()
                    case Terminate(order.attempt):
                        return

    def _wait(self, sender: Sender, mapper: MapperRun) -> set[int]:
        poller = select.poll()
        for descriptor in (self.link.fileno(), self.channel.fileno(), self._signals):
            poller.register(descriptor, select.POLLIN)
        waits = () if mapper.done else mapper.waits_for(output=sender.wants_records)
        for descriptor, events in waits or ():
            poller.register(descriptor, events)
        seconds = 0 if waits is None else max(sender.wake_at - time.monotonic(), 0)
        return {descriptor for descriptor, _ in poller.poll(1000 * seconds)}

    def _status(self, attempt: Attempt, sender: Sender, mapper: MapperRun) -> AttemptStatus:
        outbox, reported = sender.outbox, self._reported
        return AttemptStatus(
            attempt,
            mapper.read_bytes,
            max(outbox.flushed_records + outbox.held_records, sender.mapped_records),
            sum(stream.acknowledged_packets for stream in sender.streams),
            mapper.done or not sender.idle,
            reported.lines,
            reported.status,
        )
