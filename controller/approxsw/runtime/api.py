"""The Python API."""

import os
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from approxsw.errors import InputError
from approxsw.files import Content, check_destinations, is_stream, write_together
from approxsw.job.input.finder import InputFinder
from approxsw.job.input.splits import plan_splits
from approxsw.job.master.time_limit import TimeLimit
from approxsw.job.output.types import Reduction
from approxsw.job.shuffle.memory import POOL_BYTES
from approxsw.job.spec.commands import Command, Function, MapFunction
from approxsw.options import checks as choices
from approxsw.options.checks import MAX_WORKERS, STALL_TIMEOUT_SECONDS, MethodName, Size
from approxsw.options.streaming import Pairs, StreamingOptions, pairs
from approxsw.prediction.long_tasks import Splitter
from approxsw.prediction.model_file import load_predictor
from approxsw.reports.model import Report, make_report
from approxsw.reports.remainder import MOST_INLINE_BYTES, SUMS_SUFFIX, Recipe, make_remainder, stamp
from approxsw.runtime.daemons.setup import Deployment, PathName, SwitchName
from approxsw.runtime.execution.event_loop import JobSpec, drive
from approxsw.runtime.execution.monitor import OnProgress, Progress
from approxsw.runtime.placement import EngineName, Placement
from approxsw.runtime.result import Result
from approxsw.runtime.user_policy import load_policy
from approxsw.wire.geometry import SUME
from approxsw.wire.messages import Services
from approxsw.wire.settings import Settings

__all__ = ["Progress", "Report", "Result", "run"]


def run(
    inputs: PathName | Iterable[PathName],
    output: PathName | None = None,
    *,
    report: PathName | None = None,
    mapper: str | MapFunction | None = None,
    reducer: str | None = None,
    combiner: str | None = None,
    reducers: int | None = None,
    retries: int | None = None,
    cmdenv: Pairs = (),
    files: PathName | Iterable[PathName] = (),
    separator: str | None = None,
    key_fields: int | None = None,
    partition_fields: int | None = None,
    define: Pairs = (),
    shuffle_memory: Size = POOL_BYTES,
    memory_limit: Size | None = None,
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
    predictor: PathName | None = None,
    glimpse_delay: float | None = None,
    shed: bool = False,
    weight: float | None = None,
    stall_timeout: float = STALL_TIMEOUT_SECONDS,
    switch: SwitchName = "embedded",
    topology: PathName | None = None,
    net: bool = False,
    reducer_hosts: str | Sequence[str] = (),
    engine: EngineName | None = None,
    scheduler: str | None = None,
    client: Any = None,
    listen: str | None = None,
    advertise: str | None = None,
    relay: bool | None = None,
    pcap: PathName | None = None,
    program: PathName | None = None,
    policy: str | None = None,
    on_progress: OnProgress | None = None,
    began_at: float | None = None,
) -> Result:
    """Runs a job through the switch. The arguments are the options of `approxsw run`.

    `mapper` is a command, or a function from a line to keys and values. Without one, the job
    counts words. `client` is a Dask client to run on. Times, `finish_within` among them, count
    from the call or from `began_at`, a reading of `time.monotonic`. Raises `InputError` for a wrong
    argument or file, and `JobError` or `SwitchError` if the job fails.
    """
    began_at = time.monotonic() if began_at is None else began_at
    streaming = StreamingOptions(
        reducer=reducer,
        combiner=combiner,
        reducers=reducers,
        retries=retries,
        cmdenv=pairs(cmdenv, "--cmdenv"),
        files=tuple(_names(files)),
        separator=separator,
        key_fields=key_fields,
        partition_fields=partition_fields,
        define=pairs(define, "-D"),
    )
    sums = streaming.sums
    model = None if predictor is None else load_predictor(predictor)
    # Shedding gives up exactness only under overload, unless a time is set as well.
    stays_exact = model or (shed and finish_within is None and deadline is None)
    method = "backup" if stays_exact and method.lower() == "auto" else method
    settings = choices.choose_settings(
        method, seed, theta, exponent, max_proxied, deadline, paper, similarity_window, sums=sums
    )
    services = Services(
        choices.choose_glimpse_delay(glimpse_delay, model),
        choices.choose_weight(weight, settings, shed=shed),
    )
    choices.check_limits(tasks, workers, stall_timeout, finish_within)
    choices.check_together(settings, intervals=intervals, policy=policy, sums=sums)
    placement = Placement.of(
        Deployment.of(switch, topology, pcap, program, policy),
        net=net,
        engine=engine,
        scheduler=scheduler if client is None else client,
        listen=listen,
        advertise=advertise,
        relay=relay,
        reducer_hosts=[name for text in _names(reducer_hosts) for name in text.split(",")],
    )
    names = _names(inputs)
    output, report = (None if path is None else os.fspath(path) for path in (output, report))

    with tempfile.TemporaryDirectory(prefix="approxsw-") as scratch:
        stages = streaming.stages(mapper, Path(scratch), here=placement.scheduler is None)
        memory = choices.choose_memory(shuffle_memory, memory_limit, stages.reducers)
        if placement.by_hand and isinstance(stages.mapper, Function):
            raise InputError("workers that are started by hand need a command as their mapper")

        finder = InputFinder(
            Path(scratch), encoding, must_be_text=not isinstance(stages.mapper, Command)
        )
        sources = finder.find(names)
        destinations = [path for path in (output, report) if path is not None]
        read = [source.path for source in sources]
        check_destinations(destinations, [*read, Path(predictor).resolve()] if predictor else read)
        stamps = {source: stamp(source) for source in sources if report is not None}
        splits = plan_splits(sources, tasks, finder.make_plain)
        if placement.deployment.switch == "sume" and len(splits) > SUME.slots and tasks is None:
            splits = plan_splits(sources, SUME.slots, finder.make_plain)

        # The paper's rule takes a task that starts late for a straggler.
        all_at_once = placement.elsewhere or paper
        job = JobSpec(
            splits,
            stages.mapper,
            settings,
            workers or (MAX_WORKERS if all_at_once else choices.default_workers()),
            stall_timeout,
            intervals=intervals,
            limit=None if finish_within is None else TimeLimit(began_at, finish_within),
            streaming=stages.streaming,
            reducers=stages.reducers,
            memory=memory,
            retries=stages.retries,
            make_policy=lambda settings: load_policy(policy)(settings),
            keep_finished_sums=report is not None,
            shipped=stages.shipped if placement.dask or streaming.files else None,
            services=services,
            splitter=Splitter(model, finder.make_plain) if model else None,
        )
        with placement.ready_for(job) as (job, fabric):
            master, reduction = drive(job, fabric, on_progress)

        summary = make_report(master, reduction, splits, settings, began_at, time.monotonic())
        summary = replace(summary, glimpse_delay=services.glimpse_delay)
        if summary.shed_records:
            reduction = replace(reduction, finished_blocks=())
        contents: list[tuple[str, Content]] = [] if output is None else [(output, reduction.blocks)]
        if report is not None:
            command = mapper if isinstance(mapper, str) else None
            if sums_in_file := _needs_sums_file(reduction, report):
                contents.append((report + SUMS_SUFFIX, reduction.finished_blocks))
            remainder = make_remainder(
                Recipe(os.getcwd(), names, encoding, command, callable(mapper), output, streaming),
                stamps,
                [(task, summary.task_details[task].input) for task in summary.tasks_to_rerun],
                reduction,
                sums_in_file=sums_in_file,
            )
            summary = replace(summary, remainder=remainder)
            contents.append((report, summary.to_json().encode()))

    write_together(contents)
    return Result(summary, reduction.blocks)


def _names(paths: PathName | Iterable[PathName]) -> list[str]:
    return [
        os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)
    ]


def _needs_sums_file(reduction: Reduction, report: str) -> bool:
    return not is_stream(report) and sum(map(len, reduction.finished_blocks)) > MOST_INLINE_BYTES
