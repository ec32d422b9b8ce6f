"""Runs one job in real time. This process is the master, and forks the reducers."""

import secrets
import selectors
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial

from approxsw.job.input.splits import Split
from approxsw.job.master.ledger import Ledger
from approxsw.job.master.master import Master
from approxsw.job.master.time_limit import TimeLimit
from approxsw.job.output.merge import gather
from approxsw.job.output.types import Reduction
from approxsw.job.processes import tell
from approxsw.job.reducer.process import Order
from approxsw.job.reducer.reducer import Reducer
from approxsw.job.shuffle.log import LogStore
from approxsw.job.shuffle.memory import Memory
from approxsw.job.spec.commands import Mapper
from approxsw.job.spec.plan import JobPlan
from approxsw.job.spec.shipping import ShippedFiles
from approxsw.job.spec.streaming import SUMMING, Streaming
from approxsw.job.transport.udp import FAR_END_BYTES, Link
from approxsw.job.worker.process import serve_tasks
from approxsw.policy.paper import built_in_policy
from approxsw.policy.policy import PolicyFactory
from approxsw.prediction.long_tasks import Splitter
from approxsw.runtime.engines.pool import ForkedPool, Pool
from approxsw.runtime.engines.remote.handshake import Welcome
from approxsw.runtime.engines.remote.pool import JoinedPool
from approxsw.runtime.execution.dispatcher import Dispatcher
from approxsw.runtime.execution.monitor import Monitor, OnProgress
from approxsw.runtime.execution.reducer_handle import ReducerProcess
from approxsw.runtime.networks.fabric import Fabric
from approxsw.wire.messages import Services
from approxsw.wire.packet import Address
from approxsw.wire.settings import Method, Settings

_CHECK_SECONDS = 0.25

PoolFactory = Callable[[Welcome, selectors.BaseSelector], Pool]


@dataclass(frozen=True)
class JobSpec:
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
    shipped: ShippedFiles | None = None
    make_pool: PoolFactory | None = None
    """For workers that another system starts."""
    services: Services = field(default_factory=Services)
    splitter: Splitter | None = None


def drive(job: JobSpec, fabric: Fabric, on_progress: OnProgress | None) -> tuple[Master, Reduction]:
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
            engine = Dispatcher(
                master, job.splits, job.reruns, pool, selector, job.retries, job.splitter
            )
            watch = Monitor(ledger, engine, job.splits, job.stall_timeout, on_progress)
            _map(job, fabric, link, master, engine, watch, reducers, selector)
            order = Order.RESULT_AND_FINISHED_SUMS if job.keep_finished_sums else Order.RESULT
            for process in reducers:
                tell(process.channel, order)
            engine.wait_for_counters()

        reduction = gather(reducers, job.streaming, LogStore(job.memory))
        reduction.reported.count(engine.reported.counters)
        return master, reduction


def _plan(
    job: JobSpec, fabric: Fabric, sizes: Sequence[int], master: Address, reducers: Sequence[Address]
) -> JobPlan:
    # Unguessable, so that only a host that sees the job's packets can speak for it.
    id_ = secrets.randbits(64) if fabric.token is None else fabric.token
    plan = JobPlan.of(id_, master, reducers[0], sizes, job.settings)
    compares_keys = job.streaming.sums or job.settings.method is Method.SIMILARITY
    return replace(
        plan,
        hash_threshold=plan.hash_threshold if compares_keys else 0,
        more_reducers=tuple(reducers[1:]),
        streaming=job.streaming,
        services=job.services,
        payload_bytes=plan.payload_bytes - (0 if fabric.token is None else FAR_END_BYTES),
    )


def _pool(job: JobSpec, plan: JobPlan, fabric: Fabric, selector: selectors.BaseSelector) -> Pool:
    welcome = Welcome(plan, job.mapper, () if fabric.direct else fabric.workers, job.shipped)
    if job.make_pool is not None:
        return job.make_pool(welcome, selector)
    if job.listen is not None:
        return JoinedPool(job.listen, welcome, job.workers, selector)
    return ForkedPool(partial(serve_tasks, plan, job.mapper), fabric.workers, job.workers)


def _map(
    job: JobSpec,
    fabric: Fabric,
    link: Link,
    master: Master,
    engine: Dispatcher,
    watch: Monitor,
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
