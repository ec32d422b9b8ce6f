"""What people would use instead. Each is timed inside a process in which it is already running."""

import logging
import multiprocessing
import operator
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from approxsw.lab.paced_mapper import words_of
from benchmarks import spark
from benchmarks.peer_tasks import PeerTask, run_spark_task, run_task

POOL, DASK, SPARK, TUNED_SPARK = "multiprocessing.Pool", "Dask", "Spark", "Spark, tuned"
_MODULES = {POOL: "multiprocessing", DASK: "distributed", SPARK: "pyspark", TUNED_SPARK: "pyspark"}

Results = Iterable[tuple[int, Counter[str]]]
Runner = Callable[[Sequence[PeerTask]], Results]

log = logging.getLogger(__name__)


class PeerOutcome(NamedTuple):
    seconds: float
    counts: Counter[str]
    backups_won: int


Peer = Callable[[Sequence[PeerTask]], PeerOutcome]


@contextmanager
def running_peers(names: Iterable[str], slots: int, scratch: Path) -> Iterator[dict[str, Peer]]:
    """Those that are installed."""
    with ExitStack() as stack:
        peers: dict[str, Peer] = {}
        for name in names:
            if find_spec(_MODULES[name]) is None:
                log.warning("%s is not installed, so it is left out", _MODULES[name])
                continue
            host = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            stack.enter_context(host).submit(_start, name, slots, scratch).result()
            stack.callback(host.submit, _stop)
            peers[name] = partial(_ask, host)
        yield peers


def _ask(host: ProcessPoolExecutor, tasks: Sequence[PeerTask]) -> PeerOutcome:
    return host.submit(_time, tasks).result()


# The rest runs in a peer's own process.
_resources = ExitStack()
_runners: list[Runner] = []


def _start(name: str, slots: int, scratch: Path) -> None:
    starters: dict[str, Callable[[], AbstractContextManager[Runner]]] = {
        POOL: partial(_pool, slots),
        DASK: partial(_dask, slots),
        SPARK: partial(_spark, slots, scratch, tuned=False),
        TUNED_SPARK: partial(_spark, slots, scratch, tuned=True),
    }
    _runners.append(_resources.enter_context(starters[name]()))
    for _ in range(2):  # Starts and warms its workers.
        _time([PeerTask(number, __file__, "sleep 0.3") for number in range(slots)])


def _stop() -> None:
    _resources.close()


def _time(tasks: Sequence[PeerTask]) -> PeerOutcome:
    began_at, total, backups_won = time.perf_counter(), Counter[str](), 0
    for attempt, counts in _runners[0](tasks):
        total.update(counts)
        backups_won += attempt > 0
    return PeerOutcome(time.perf_counter() - began_at, total, backups_won)


@contextmanager
def _pool(slots: int) -> Iterator[Runner]:
    with multiprocessing.get_context("fork").Pool(slots) as pool:
        yield partial(pool.imap_unordered, run_task)


@contextmanager
def _dask(slots: int) -> Iterator[Runner]:
    from distributed import Client

    processes = min(slots, multiprocessing.cpu_count())
    with Client(
        n_workers=processes,
        threads_per_worker=slots // processes,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=logging.ERROR,
    ) as client:
        yield lambda tasks: client.gather(client.map(run_task, tasks, pure=False))


@contextmanager
def _spark(slots: int, scratch: Path, *, tuned: bool) -> Iterator[Runner]:
    def run(tasks: Sequence[PeerTask]) -> Results:
        if tasks[0].mapper:
            results: Results = context.parallelize(tasks, len(tasks)).map(run_spark_task).collect()
            return results
        words = context.textFile(",".join(task.path for task in tasks)).flatMap(words_of)
        return [(0, Counter(words.map(lambda w: (w, 1)).reduceByKey(operator.add).collectAsMap()))]

    with spark.context(slots, scratch, spark.TUNED if tuned else {}) as context:
        yield run
