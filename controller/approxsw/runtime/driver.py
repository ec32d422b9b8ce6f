"""Runs one job in real time. This process is the master, and forks the reducers."""

import secrets
import selectors
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial

from approxsw.job.gathering import gather
from approxsw.job.ledger import Ledger
from approxsw.job.link import FAR_END_BYTES, Link
from approxsw.job.mappers import Mapper
from approxsw.job.master import Master
from approxsw.job.plan import Plan
from approxsw.job.processes import tell
from approxsw.job.reducer import Reducer
from approxsw.job.reducer_host import Order
from approxsw.job.reduction import Reduction
from approxsw.job.shuffle.log import Store
from approxsw.job.shuffle.memory import Memory
from approxsw.job.splits import Split
from approxsw.job.streaming import SUMMING, Streaming
from approxsw.job.time_limit import TimeLimit
from approxsw.job.worker import serve_tasks
from approxsw.policy.paper import built_in_policy
from approxsw.policy.policy import PolicyFactory
from approxsw.runtime.engine import Engine
from approxsw.runtime.fabric import Fabric
from approxsw.runtime.handshake import Welcome
from approxsw.runtime.joined_pool import JoinedPool
from approxsw.runtime.pools import ForkedPool, Pool
from approxsw.runtime.reducer_processes import ReducerProcess
from approxsw.runtime.shipping import Luggage
from approxsw.runtime.splitter import Splitter
from approxsw.runtime.watch import OnProgress, Watch
from approxsw.wire.messages import Wishes
from approxsw.wire.packet import Address
from approxsw.wire.settings import Method, Settings

_CHECK_SECONDS = 0.25

PoolFactory = Callable[[Welcome, selectors.BaseSelector], Pool]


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
    streaming: Streaming = SUMMING
    reducers: int = 1
    memory: Memory = field(default_factory=Memory)
    retries: int = 0
    make_policy: PolicyFactory = built_in_policy
    keep_finished_sums: bool = True
    luggage: Luggage | None = None
    make_pool: PoolFactory | None = None
    """For workers that another system starts."""
    wishes: Wishes = field(default_factory=Wishes)
    splitter: Splitter | None = None


def drive(job: Job, fabric: Fabric, on_progress: OnProgress | None) -> tuple[Master, Reduction]:
    sizes = [split.size for split in job.splits]
    with ExitStack() as stack:
        link, *reducer_links = (
            stack.enter_context(closing(Link(site, service=True)))
            for site in (fabric.master, *fabric.sites_for(job.reducers))
        )
        plan = _plan(job, fabric, sizes, link.address, [each.address for each in reducer_links])
        reducers = []
        for number, reducer_link in enumerate(reducer_links):
            reducer = Reducer(
                plan, sizes, job.settings, intervals=job.intervals, number=number, memory=job.memory
            )
            process = ReducerProcess(reducer, reducer_link, job.stall_timeout, job.limit)
            reducers.append(stack.enter_context(closing(process)))

        ledger, policy = Ledger(sizes), job.make_policy
        master = Master(
            plan, job.settings, ledger, job.limit, places=job.workers, make_policy=policy
        )
        with ExitStack() as map_stage:
            map_stage.callback(link.send, master.farewell())
            selector = map_stage.enter_context(selectors.DefaultSelector())
            pool = map_stage.enter_context(closing(_pool(job, plan, fabric, selector)))
            engine = Engine(
                master, job.splits, job.reruns, pool, selector, job.retries, job.splitter
            )
            watch = Watch(ledger, engine, job.splits, job.stall_timeout, on_progress)
            _map(job, fabric, link, master, engine, watch, reducers, selector)
            order = Order.RESULT_AND_FINISHED_SUMS if job.keep_finished_sums else Order.RESULT
            for process in reducers:
                tell(process.channel, order)
            engine.wait_for_counters()

        reduction = gather(reducers, job.streaming, Store(job.memory))
        reduction.reported.count(engine.reported.counters)
        return master, reduction


def _plan(
    job: Job, fabric: Fabric, sizes: Sequence[int], master: Address, reducers: Sequence[Address]
) -> Plan:
    # Unguessable, so that only a host that sees the job's packets can speak for it.
    id_ = secrets.randbits(64) if fabric.token is None else fabric.token
    plan = Plan.of(id_, master, reducers[0], sizes, job.settings)
    compares_keys = job.streaming.sums or job.settings.method is Method.SIMILARITY
    return replace(
        plan,
        hash_threshold=plan.hash_threshold if compares_keys else 0,
        more_reducers=tuple(reducers[1:]),
        streaming=job.streaming,
        wishes=job.wishes,
        payload_bytes=plan.payload_bytes - (0 if fabric.token is None else FAR_END_BYTES),
    )


def _pool(job: Job, plan: Plan, fabric: Fabric, selector: selectors.BaseSelector) -> Pool:
    welcome = Welcome(plan, job.mapper, () if fabric.direct else fabric.workers, job.luggage)
    if job.make_pool is not None:
        return job.make_pool(welcome, selector)
    if job.listen is not None:
        return JoinedPool(job.listen, welcome, job.workers, selector)
    return ForkedPool(partial(serve_tasks, plan, job.mapper), fabric.workers, job.workers)


def _map(
    job: Job,
    fabric: Fabric,
    link: Link,
    master: Master,
    engine: Engine,
    watch: Watch,
    reducers: Sequence[ReducerProcess],
    selector: selectors.BaseSelector,
) -> None:
    def hear_network() -> None:
        link.receive(partial(master.receive, time.monotonic()))

    selector.register(link, selectors.EVENT_READ, hear_network)
    for reducer in reducers:
        selector.register(reducer.channel, selectors.EVENT_READ, reducer.hear)

    check_at = 0.0
    unprepared = job.settings.method.estimates
    while not master.done:
        engine.dispatch()
        now = time.monotonic()
        link.send(master.step(now))
        watch.step(now)
        if unprepared and master.expects_proxies:
            for reducer in reducers:
                tell(reducer.channel, Order.PREPARE_ESTIMATES)
            unprepared = False
        if now >= check_at:
            fabric.check()
            check_at = now + _CHECK_SECONDS
        wake_at = min(master.wake_at, watch.wake_at, check_at)
        for key, _ in selector.select(max(wake_at - now, 0)):
            key.data()
    fabric.check()
    watch.show(time.monotonic())
