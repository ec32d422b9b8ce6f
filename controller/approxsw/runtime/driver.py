"""Runs one job in real time. This process is the master, and forks the reducer and the workers."""

import secrets
import selectors
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

from approxsw.errors import ApproxSWError, JobError
from approxsw.job.ledger import Ledger
from approxsw.job.link import Link
from approxsw.job.mappers import Mapper
from approxsw.job.master import Master
from approxsw.job.plan import Plan
from approxsw.job.processes import Child
from approxsw.job.reducer import Reducer, Reduction
from approxsw.job.reducer_host import serve_reducer
from approxsw.job.splits import Split
from approxsw.job.worker import serve_tasks
from approxsw.policy.sampling import hash_threshold
from approxsw.runtime.engine import Engine
from approxsw.runtime.fabric import Fabric, Vital
from approxsw.runtime.watch import OnProgress, Watch
from approxsw.wire.settings import Settings


@dataclass(frozen=True)
class Job:
    splits: Sequence[Split]
    mapper: Mapper | None
    settings: Settings
    workers: int
    stall_timeout: float


def drive(job: Job, fabric: Fabric, on_progress: OnProgress | None) -> tuple[Master, Reduction]:
    sizes = [split.size for split in job.splits]
    with ExitStack() as stack:
        link = stack.enter_context(closing(Link(fabric.master, service=True)))
        with closing(Link(fabric.reducer, service=True)) as reducer_link:
            # Unguessable, so that only a host that sees the job's packets can speak for it.
            plan = Plan(
                secrets.randbits(64), link.address, reducer_link.address, hash_threshold(sizes)
            )
            reducer = Child(partial(serve_reducer, Reducer(plan.job, sizes), reducer_link))
            stack.callback(reducer.wait)

        master = Master(plan, job.settings, Ledger(sizes), job.workers)
        stack.callback(link.send, master.farewell())
        selector = stack.enter_context(selectors.DefaultSelector())
        serve = partial(serve_tasks, plan, job.mapper)
        engine = Engine(master, job.splits, serve, fabric.workers, selector)
        stack.callback(engine.close)
        watch = Watch(master.ledger, engine, job.splits, job.stall_timeout, on_progress)

        def hear_network() -> None:
            link.receive(partial(master.receive, time.monotonic()))

        selector.register(link, selectors.EVENT_READ, hear_network)
        selector.register(reducer.channel, selectors.EVENT_READ, partial(_answer_of, reducer))
        for switch in fabric.switches:
            selector.register(switch, selectors.EVENT_READ, partial(_fail, switch))

        while not master.done:
            engine.dispatch(time.monotonic)
            now = time.monotonic()
            link.send(master.step(now))
            watch.step(now)
            for key, _ in selector.select(max(min(master.wake_at, watch.wake_at) - now, 0)):
                key.data()

        watch.show(time.monotonic())
        reducer.channel.send("result")
        return master, _answer_of(reducer)


def _answer_of(reducer: Child) -> Any:
    try:
        answer = reducer.channel.recv()
    except (EOFError, OSError):
        raise JobError("the reducer has died. It may have run out of memory") from None
    if isinstance(answer, ApproxSWError):
        raise answer
    return answer


def _fail(switch: Vital) -> NoReturn:
    raise switch.failure()
