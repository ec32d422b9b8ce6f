"""A worker process: it runs one attempt after another, as its channel orders."""

import os
import select
import signal
import time
from contextlib import closing
from typing import NamedTuple

from approxsw.job.link import Link, Site
from approxsw.job.mappers import Mapper
from approxsw.job.mapping import MapperRun
from approxsw.job.piped import PipedMapper
from approxsw.job.plan import Attempt, Plan
from approxsw.job.processes import Channel, adopt_orphans, next_order
from approxsw.job.sender import Sender
from approxsw.job.splits import Split
from approxsw.job.word_count import WordCount


class Start(NamedTuple):
    attempt: Attempt
    split: Split
    known_as: Attempt
    """What the mapper is told. It differs when a task is run again for an earlier job."""


class Terminate(NamedTuple):
    attempt: Attempt


class Ask(NamedTuple):
    """Asks for a `Reading`. It serves the display and the stall timeout, never the policy."""


class Reading(NamedTuple):
    attempt: Attempt
    read_bytes: int
    records: int
    acknowledged_packets: int
    delivering: bool


class Ended(NamedTuple):
    attempt: Attempt


def serve_tasks(plan: Plan, mapper: Mapper | None, site: Site, channel: Channel) -> None:
    adopt_orphans()
    with site.entered():
        worker = _Worker(plan, Link(site), channel)
        while True:
            if isinstance(order := next_order(channel), Start):
                attempt, split, known_as = order
                run = PipedMapper(mapper, split, known_as, plan.job) if mapper else WordCount(split)
                with closing(run):
                    worker.run(attempt, run)
                channel.send(Ended(attempt))


class _Worker:
    def __init__(self, plan: Plan, link: Link, channel: Channel) -> None:
        self._plan = plan
        self._link = link
        self._channel = channel
        # Signals arrive as bytes on a pipe, so that one poll waits for them too.
        self._signals, signal_writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(signal_writer, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, signal.SIGTERM):
            signal.signal(number, lambda *_: None)

    def run(self, attempt: Attempt, mapper: MapperRun) -> None:
        sender = Sender(self._plan, attempt, time.monotonic())
        while not sender.closed:
            if not mapper.done:
                mapper.advance(sender.outbox if sender.wants_records else None)
                sender.consumed, sender.mapper_done = mapper.consumed, mapper.done
            self._link.send(sender.step(time.monotonic()))

            ready = self._wait(sender, mapper)
            if self._link.fileno() in ready:
                self._link.receive(lambda _, packet: sender.receive(time.monotonic(), packet))
            if self._signals in ready and signal.SIGTERM in os.read(self._signals, 4096):
                raise EOFError
            if self._channel.fileno() in ready:
                order = next_order(self._channel)
                if isinstance(order, Ask):
                    self._channel.send(_reading(attempt, sender, mapper))
                elif isinstance(order, Terminate) and order.attempt == attempt:
                    return

    def _wait(self, sender: Sender, mapper: MapperRun) -> set[int]:
        poller = select.poll()
        for descriptor in (self._link.fileno(), self._channel.fileno(), self._signals):
            poller.register(descriptor, select.POLLIN)
        waits = () if mapper.done else mapper.waits_for(output=sender.wants_records)
        for descriptor, events in waits or ():
            poller.register(descriptor, events)
        seconds = 0 if waits is None else max(sender.wake_at - time.monotonic(), 0)
        return {descriptor for descriptor, _ in poller.poll(1000 * seconds)}


def _reading(attempt: Attempt, sender: Sender, mapper: MapperRun) -> Reading:
    outbox, stream = sender.outbox, sender.stream
    records = outbox.flushed_records + outbox.held_records
    delivering = mapper.done or not stream.idle
    return Reading(attempt, mapper.read_bytes, records, stream.acknowledged_packets, delivering)
