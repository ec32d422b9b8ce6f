"""`approxsw run`."""

from typing import Annotated, cast, get_args

from typer import Argument, Exit, Option

from approxsw.cli import BEGAN_AT, options
from approxsw.cli.display.summary import summarise
from approxsw.cli.display.terminal import progress_display, say
from approxsw.job.shuffle.memory import POOL_BYTES
from approxsw.options.checks import STALL_TIMEOUT_SECONDS, MethodName
from approxsw.runtime import api
from approxsw.runtime.daemons.setup import SwitchName
from approxsw.runtime.placement import EngineName
from approxsw.wire.settings import Settings

_METHODS = ", ".join(get_args(MethodName))
_APPROXIMATE_STATUS = 3


def run(
    inputs: Annotated[
        list[str],
        Argument(metavar="INPUT", help="Files (gzip too), folders, globs, URLs, or - for stdin."),
    ],
    output: Annotated[
        str, Option("-o", "--output", metavar="OUT", help="The result's file, or - for stdout.")
    ],
    report: Annotated[
        str | None, Option(metavar="FILE", help="Also write a report, as JSON.")
    ] = None,
    method: Annotated[
        str, Option(metavar="M", help=f"What stands in for a straggler: {_METHODS}.")
    ] = "auto",
    mapper: Annotated[
        str | None,
        Option(metavar="CMD", help="Turns lines into key<TAB>value lines. [default: count words]"),
    ] = None,
    reducer: Annotated[
        str | None,
        Option(metavar="CMD", help="Reads lines sorted by key. NONE is map-only. [default: sum]"),
    ] = None,
    combiner: Annotated[
        str | None, Option(metavar="CMD", help="Shrinks a mapper's sorted lines for the reducer.")
    ] = None,
    reducers: Annotated[
        int | None, Option(metavar="N", help="Share the keys among N reducers. [default: 1]")
    ] = None,
    retries: Annotated[
        int | None, Option(metavar="N", help="Run a failed task up to N more times. [default: 0]")
    ] = None,
    cmdenv: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Set a variable for the commands.")
    ] = None,
    files: Annotated[
        list[str] | None,
        Option(metavar="PATH[#NAME],...", help="Run the commands in a folder with these files."),
    ] = None,
    separator: Annotated[
        str | None,
        Option(metavar="TEXT", help="Parts the fields of a mapper's line. [default: tab]"),
    ] = None,
    key_fields: Annotated[
        int | None, Option(metavar="N", help="The key is a line's first N fields. [default: 1]")
    ] = None,
    partition_fields: Annotated[
        int | None, Option(metavar="N", help="Keys that agree in N fields meet at one reducer.")
    ] = None,
    define: Annotated[
        list[str] | None, Option("-D", "--define", metavar="NAME=VALUE", help="A Hadoop setting.")
    ] = None,
    shuffle_memory: Annotated[
        str | None, Option(metavar="SIZE", help="Each reducer's read pool. [default: 16MiB]")
    ] = None,
    memory_limit: Annotated[
        str | None,
        Option(metavar="SIZE", help="What a reducer may use. [default: its share of the machine]"),
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="E", help="The input's encoding. [default: utf-8]")
    ] = None,
    tasks: Annotated[
        int | None, Option(metavar="N", help="Cut the input into N splits. [default: one a file]")
    ] = None,
    workers: options.Workers = None,
    intervals: Annotated[
        bool, Option("--intervals", help="Add each key's 95% interval, and give the total's.")
    ] = False,
    finish_within: Annotated[
        float | None, Option(metavar="SECONDS", help="Give the best answer by then, or fail.")
    ] = None,
    fail_if_approximate: Annotated[
        bool, Option("--fail-if-approximate", help="Exit with 3 if the result is approximate.")
    ] = False,
    deadline: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Proxy late tasks this long after the first completion."),
    ] = None,
    max_proxied: Annotated[
        float, Option(metavar="SHARE", help="The most of the input that may be proxied.")
    ] = Settings.max_proxied,
    theta: Annotated[
        float, Option(metavar="SHARE", help="A task is late under this share of its peers' rate.")
    ] = Settings.theta,
    exponent: Annotated[
        float, Option(metavar="E", help="Donors are weighted by similarity to this power.")
    ] = Settings.exponent,
    paper: Annotated[
        bool, Option("--paper", help="Follow the paper's rules, without the safeguards.")
    ] = False,
    similarity_window: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Tasks share a key only within a window of this length."),
    ] = None,
    predictor: Annotated[
        str | None, Option(metavar="MODEL", help="Split the tasks that this model predicts long.")
    ] = None,
    glimpse_delay: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Output that a prediction is made from. [default: 0.2]"),
    ] = None,
    shed: Annotated[
        bool, Option("--shed", help="Under overload, let the switches keep only a sample.")
    ] = False,
    weight: Annotated[
        float | None,
        Option(metavar="W", help="The worth of this job's output beside others'. [default: 1]"),
    ] = None,
    seed: Annotated[
        int, Option(metavar="N", help="Seeds the switch's choice of copies and of what to shed.")
    ] = Settings.seed,
    stall_timeout: options.StallTimeout = STALL_TIMEOUT_SECONDS,
    switch: options.Switch = "embedded",
    topology: options.Topology = None,
    net: Annotated[bool, Option("--net", help="Use the network of approxsw net up.")] = False,
    reducer_hosts: Annotated[
        str | None,
        Option(metavar="HOST,...", help="The topology's hosts for reducers. [default: the last]"),
    ] = None,
    engine: Annotated[
        str | None,
        Option(metavar="NAME", help="What runs the tasks: local or dask. [default: local]"),
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the tasks on this Dask cluster.")
    ] = None,
    listen: Annotated[
        str | None,
        Option(metavar="IP[:PORT]", help="Be the master here, for workers on other machines."),
    ] = None,
    advertise: Annotated[
        str | None, Option(metavar="HOST[:PORT]", help="What workers call, if it is not --listen.")
    ] = None,
    relay: Annotated[
        bool | None,
        Option(
            "--relay/--no-relay",
            help="Be the switch too, at --listen. [default: with Dask or --advertise]",
        ),
    ] = None,
    pcap: options.Pcap = None,
    program: options.Program = None,
    policy: options.Policy = None,
) -> None:
    """Run a job through the switch. It writes each key's sum, or the reducer's output."""
    with progress_display() as on_progress:
        result = api.run(
            inputs,
            output,
            report=report,
            mapper=mapper,
            reducer=reducer,
            combiner=combiner,
            reducers=reducers,
            retries=retries,
            cmdenv=cmdenv or (),
            files=files or (),
            separator=separator,
            key_fields=key_fields,
            partition_fields=partition_fields,
            define=define or (),
            memory_limit=memory_limit,
            shuffle_memory=POOL_BYTES if shuffle_memory is None else shuffle_memory,
            method=cast(MethodName, method),
            seed=seed,
            encoding=encoding,
            tasks=tasks,
            workers=workers,
            intervals=intervals,
            finish_within=finish_within,
            deadline=deadline,
            max_proxied=max_proxied,
            theta=theta,
            exponent=exponent,
            paper=paper,
            similarity_window=similarity_window,
            predictor=predictor,
            glimpse_delay=glimpse_delay,
            shed=shed,
            weight=weight,
            stall_timeout=stall_timeout,
            switch=cast(SwitchName, switch),
            topology=topology,
            net=net,
            reducer_hosts=reducer_hosts or (),
            engine=cast(EngineName | None, engine),
            scheduler=scheduler,
            listen=listen,
            advertise=advertise,
            relay=relay,
            pcap=pcap,
            program=program,
            policy=policy,
            on_progress=on_progress,
            began_at=BEGAN_AT,
        )
    say(summarise(result.report))
    if fail_if_approximate and not result.exact:
        raise Exit(_APPROXIMATE_STATUS)
