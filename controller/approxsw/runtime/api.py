"""The Python API."""

import math
import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from approxsw.errors import InputError
from approxsw.job import sums
from approxsw.job.inputs import Inputs
from approxsw.job.link import Site
from approxsw.job.mappers import Command, Function, MapFunction, Mapper
from approxsw.job.splits import plan_splits
from approxsw.runtime.deployment import Deployment, PathName, SwitchName
from approxsw.runtime.driver import Job, drive
from approxsw.runtime.fabric import Fabric, loopback_fabric
from approxsw.runtime.handshake import parse_address
from approxsw.runtime.networks import find_network
from approxsw.runtime.output import check_destinations, write_together
from approxsw.runtime.report import Report, make_report
from approxsw.runtime.watch import OnProgress, Progress
from approxsw.wire.constants import MAX_TASKS
from approxsw.wire.packet import Address
from approxsw.wire.settings import Method, Settings

__all__ = ["Progress", "Report", "Result", "run"]

MethodName = Literal["auto", "wait", "drop", "random", "similarity"]

METHODS = {"auto": Method.SIMILARITY} | {str(method): method for method in Method}
MAX_WORKERS = 256
STALL_TIMEOUT_SECONDS = 600.0


@dataclass(frozen=True)
class Result:
    report: Report
    _lines: bytes = field(repr=False)

    @property
    def exact(self) -> bool:
        return self.report.exact

    @property
    def proxied_tasks(self) -> list[int]:
        return self.report.proxied_tasks

    @cached_property
    def sums(self) -> dict[str, sums.Number]:
        """Each key's sum, in order of key. Bytes that are not UTF-8 become lone surrogates."""
        pairs = (line.split(b"\t") for line in self._lines.split(b"\n")[:-1])
        return {key.decode(errors="surrogateescape"): sums.parse(value) for key, value in pairs}


def run(
    inputs: PathName | Iterable[PathName],
    output: PathName | None = None,
    *,
    report: PathName | None = None,
    mapper: str | MapFunction | None = None,
    method: MethodName = "auto",
    seed: int = Settings.seed,
    encoding: str | None = None,
    tasks: int | None = None,
    workers: int | None = None,
    deadline: float | None = None,
    max_proxied: float = Settings.max_proxied,
    theta: float = Settings.theta,
    exponent: float = Settings.exponent,
    stall_timeout: float = STALL_TIMEOUT_SECONDS,
    switch: SwitchName = "embedded",
    topology: PathName | None = None,
    net: bool = False,
    listen: str | None = None,
    pcap: PathName | None = None,
    program: PathName | None = None,
    policy: str | None = None,
    on_progress: OnProgress | None = None,
) -> Result:
    """Runs a job through the switch. The arguments are the options of `approxsw run`.

    `mapper` is a command, or a function from a line to keys and values. Without one, the job
    counts words. Raises `InputError` for a wrong argument or file, and `JobError` or
    `SwitchError` if the job fails.
    """
    began_at = time.monotonic()
    if workers is None:
        workers = MAX_WORKERS if listen else default_workers()
    try:
        limit = math.inf if deadline is None else deadline
        settings = Settings(_method(method), seed, theta, exponent, max_proxied, limit)
    except ValueError as error:
        raise InputError(str(error)) from None
    _check_limits(tasks, workers, stall_timeout)
    job_mapper = _mapper(mapper)
    deployment = Deployment.of(switch, topology, pcap, program, policy)
    address = None if listen is None else parse_address(listen)
    if address and isinstance(job_mapper, Function):
        raise InputError("workers that are started by hand need a command as their mapper")

    with tempfile.TemporaryDirectory(prefix="approxsw-") as scratch:
        finder = Inputs(Path(scratch), encoding, must_be_text=not isinstance(job_mapper, Command))
        paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        sources = finder.find(os.fspath(path) for path in paths)
        destinations = [os.fspath(path) for path in (output, report) if path is not None]
        check_destinations(destinations, (source.path for source in sources))
        splits = plan_splits(sources, tasks, finder.make_plain)
        with _fabric(deployment, net, address) as fabric:
            job = Job(splits, job_mapper, settings, workers, stall_timeout, address)
            master, reduction = drive(job, fabric, on_progress)

    summary = make_report(master, reduction, splits, settings, began_at, time.monotonic())
    files = [] if output is None else [(os.fspath(output), reduction.lines)]
    if report is not None:
        files.append((os.fspath(report), summary.to_json().encode()))
    write_together(files)
    return Result(summary, reduction.lines)


def default_workers() -> int:
    return min(len(os.sched_getaffinity(0)), MAX_WORKERS)


@contextmanager
def _fabric(deployment: Deployment, net: bool, listen: Address | None) -> Iterator[Fabric]:
    if (net or listen) and (deployment != Deployment() or (net and listen)):
        raise InputError(
            "--net and --listen each use a network that is already up, so they go with neither "
            "each other nor --switch, --topology, --pcap, --program or --policy"
        )
    if listen:
        yield Fabric([Site(listen[0], listen[0])])
    elif net:
        if (standing := find_network()) is None:
            raise InputError("no network of this user is up. Start one with approxsw net up")
        yield standing.fabric
    elif deployment.on_mininet:
        from approxsw.runtime.mininet_fabric import mininet_network  # Slow to import.

        with mininet_network(deployment) as network:
            yield network.fabric
    else:
        with loopback_fabric(deployment) as fabric:
            yield fabric


def _method(name: str) -> Method:
    if name.lower() not in METHODS:
        raise InputError(f"--method {name} is unknown. Choose from {', '.join(METHODS)}")
    return METHODS[name.lower()]


def _mapper(mapper: str | MapFunction | None) -> Mapper | None:
    if mapper is None:
        return None
    return Command.parse(mapper) if isinstance(mapper, str) else Function(mapper)


def _check_limits(tasks: int | None, workers: int, stall_timeout: float) -> None:
    if tasks is not None and not 1 <= tasks <= MAX_TASKS:
        raise InputError(f"--tasks must be from 1 to {MAX_TASKS:,}")
    if not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"--workers must be from 1 to {MAX_WORKERS}")
    if not stall_timeout > 0:
        raise InputError("--stall-timeout must be more than 0 seconds")
