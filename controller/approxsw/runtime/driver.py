"""Runs one job in real time. This process is the master, and forks the reducer and the workers."""

import secrets
import selectors
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from typing import Any

from approxsw.errors import ApproxSWError, JobError
from approxsw.job.ledger import Ledger
from approxsw.job.link import Link
from approxsw.job.mappers import Mapper
from approxsw.job.master import Master
from approxsw.job.plan import Plan
from approxsw.job.processes import Child, tell
from approxsw.job.reducer import Reducer
from approxsw.job.reducer_host import Order, serve_reducer
from approxsw.job.reduction import Reduction
from approxsw.job.splits import Split
from approxsw.job.time_limit import TimeLimit
from approxsw.job.worker import serve_tasks
from approxsw.runtime.engine import Engine
from approxsw.runtime.fabric import Fabric
from approxsw.runtime.handshake import Welcome
from approxsw.runtime.joined_pool import JoinedPool
from approxsw.runtime.pools import ForkedPool, Pool
from approxsw.runtime.watch import OnProgress, Watch
from approxsw.wire.packet import Address
from approxsw.wire.settings import Settings

_CHECK_SECONDS = 0.25


@dataclass(frozen=True)
class Job:
    splits: Sequence[Split]
    mapper: Mapper | None
    settings: Settings
    workers: int
    stall_timeout: float
    listen: Address | None = None
    """Where workers that are started by hand will call."""
    intervals: bool = False
    limit: TimeLimit | None = None
    reruns: Sequence[int] = ()
    """If the splits are run again for an earlier job, their numbers in that job."""


def drive(job: Job, fabric: Fabric, on_progress: OnProgress | None) -> tuple[Master, Reduction]:
    sizes = [split.size for split in job.splits]
    with ExitStack() as stack:
        link = stack.enter_context(closing(Link(fabric.master, service=True)))
        with closing(Link(fabric.reducer, service=True)) as reducer_link:
            # Unguessable, so that only a host that sees the job's packets can speak for it.
            id_ = secrets.randbits(64)
            plan = Plan.of(id_, link.address, reducer_link.address, sizes, job.settings)
            sums = Reducer(plan, sizes, job.settings, intervals=job.intervals)
            reducer = Child(partial(serve_reducer, sums, reducer_link))
            stack.callback(reducer.wait)

        master = Master(plan, job.settings, Ledger(sizes), job.limit)
        stack.callback(link.send, master.farewell())
        selector = stack.enter_context(selectors.DefaultSelector())
        pool = stack.enter_context(closing(_pool(job, plan, fabric, selector)))
        engine = Engine(master, job.splits, job.reruns, pool, selector)
        watch = Watch(master.ledger, engine, job.splits, job.stall_timeout, on_progress)

        def hear_network() -> None:
            link.receive(partial(master.receive, time.monotonic()))

        selector.register(link, selectors.EVENT_READ, hear_network)
        selector.register(reducer.channel, selectors.EVENT_READ, partial(_answer_of, reducer))

        check_at = 0.0
        unprepared = job.settings.method.estimates
        while not master.done:
            engine.dispatch()
            now = time.monotonic()
            link.send(master.step(now))
            watch.step(now)
            if unprepared and master.expects_proxies:
                tell(reducer.channel, Order.PREPARE_ESTIMATES)
                unprepared = False
            if now >= check_at:
                fabric.check()
                check_at = now + _CHECK_SECONDS
            for key, _ in selector.select(
                max(min(master.wake_at, watch.wake_at, check_at) - now, 0)
            ):
                key.data()

        fabric.check()
        watch.show(time.monotonic())
        tell(reducer.channel, Order.RESULT)
        return master, _answer_of(reducer)


def _answer_of(reducer: Child) -> Any:
    try:
        answer = reducer.channel.recv()
    except (EOFError, OSError):
        raise JobError("the reducer has died. It may have run out of memory") from None
    if isinstance(answer, ApproxSWError):
        raise answer
    return answer


def _pool(job: Job, plan: Plan, fabric: Fabric, selector: selectors.BaseSelector) -> Pool:
    if job.listen is not None:
        return JoinedPool(job.listen, Welcome(plan, job.mapper), job.workers, selector)
    return ForkedPool(partial(serve_tasks, plan, job.mapper), fabric.workers, job.workers)
