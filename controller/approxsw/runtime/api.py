"""The Python API."""

import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from approxsw.errors import InputError
from approxsw.job.inputs import Inputs
from approxsw.job.link import Site
from approxsw.job.mappers import Command, Function, MapFunction
from approxsw.job.splits import plan_splits
from approxsw.job.time_limit import TimeLimit
from approxsw.runtime import choices
from approxsw.runtime.choices import MAX_WORKERS, STALL_TIMEOUT_SECONDS, MethodName
from approxsw.runtime.deployment import Deployment, PathName, SwitchName
from approxsw.runtime.driver import Job, drive
from approxsw.runtime.fabric import Fabric, loopback_fabric
from approxsw.runtime.handshake import parse_address
from approxsw.runtime.networks import find_network
from approxsw.runtime.output import check_destinations, write_together
from approxsw.runtime.remainder import Recipe, make_remainder, stamp
from approxsw.runtime.report import Report, make_report
from approxsw.runtime.result import Result
from approxsw.runtime.watch import OnProgress, Progress
from approxsw.wire.geometry import SUME
from approxsw.wire.packet import Address
from approxsw.wire.settings import Settings

__all__ = ["Progress", "Report", "Result", "run"]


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
    intervals: bool = False,
    finish_within: float | None = None,
    deadline: float | None = None,
    max_proxied: float = Settings.max_proxied,
    theta: float = Settings.theta,
    exponent: float = Settings.exponent,
    paper: bool = False,
    similarity_window: float | None = None,
    stall_timeout: float = STALL_TIMEOUT_SECONDS,
    switch: SwitchName = "embedded",
    topology: PathName | None = None,
    net: bool = False,
    listen: str | None = None,
    pcap: PathName | None = None,
    program: PathName | None = None,
    policy: str | None = None,
    on_progress: OnProgress | None = None,
    began_at: float | None = None,
) -> Result:
    """Runs a job through the switch. The arguments are the options of `approxsw run`.

    `mapper` is a command, or a function from a line to keys and values. Without one, the job
    counts words. Times, `finish_within` among them, count from the call or from `began_at`, a
    reading of `time.monotonic`. Raises `InputError` for a wrong argument or file, and `JobError`
    or `SwitchError` if the job fails.
    """
    began_at = time.monotonic() if began_at is None else began_at
    settings = choices.choose_settings(
        method, seed, theta, exponent, max_proxied, deadline, paper, similarity_window
    )
    choices.check_limits(tasks, workers, stall_timeout, finish_within)
    choices.check_together(settings, intervals=intervals, policy=policy)
    job_mapper = choices.choose_mapper(mapper)
    deployment = Deployment.of(switch, topology, pcap, program, policy)
    address = None if listen is None else parse_address(listen)
    if address and isinstance(job_mapper, Function):
        raise InputError("workers that are started by hand need a command as their mapper")
    # The paper's rule takes a task that starts late for a straggler.
    workers = workers or (MAX_WORKERS if listen or paper else choices.default_workers())
    limit = None if finish_within is None else TimeLimit(began_at, finish_within)
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    names = [os.fspath(path) for path in paths]
    output, report = (None if path is None else os.fspath(path) for path in (output, report))

    with tempfile.TemporaryDirectory(prefix="approxsw-") as scratch:
        finder = Inputs(Path(scratch), encoding, must_be_text=not isinstance(job_mapper, Command))
        sources = finder.find(names)
        destinations = [path for path in (output, report) if path is not None]
        check_destinations(destinations, (source.path for source in sources))
        stamps = {source: stamp(source) for source in sources if report is not None}
        splits = plan_splits(sources, tasks, finder.make_plain)
        if deployment.switch == "sume" and len(splits) > SUME.slots:
            if tasks is not None:
                raise InputError(f"a board watches {SUME.slots} tasks, so --tasks is at most that")
            splits = plan_splits(sources, SUME.slots, finder.make_plain)
        with _fabric(deployment, net, address) as fabric:
            job = Job(
                splits, job_mapper, settings, workers, stall_timeout, address, intervals, limit
            )
            master, reduction = drive(job, fabric, on_progress)

        summary = make_report(master, reduction, splits, settings, began_at, time.monotonic())
        if report is not None:
            command = mapper if isinstance(mapper, str) else None
            remainder = make_remainder(
                Recipe(os.getcwd(), names, encoding, command, callable(mapper), output),
                stamps,
                [(task, summary.task_details[task].input) for task in summary.proxied_tasks],
                reduction,
            )
            summary = replace(summary, remainder=remainder)

    files = [] if output is None else [(output, reduction.lines)]
    if report is not None:
        files.append((report, summary.to_json().encode()))
    write_together(files)
    return Result(summary, reduction.lines)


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
    elif deployment.switch == "sume":
        from approxsw.runtime.board_fabric import board_fabric  # Slow to import.

        with board_fabric(deployment) as fabric:
            yield fabric
    elif deployment.on_mininet:
        from approxsw.runtime.mininet_fabric import mininet_network  # Slow to import.

        with mininet_network(deployment) as network:
            yield network.fabric
    else:
        with loopback_fabric(deployment) as fabric:
            yield fabric
