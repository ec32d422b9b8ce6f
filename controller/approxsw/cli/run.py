"""`approxsw run`."""

from typing import Annotated, cast, get_args

from typer import Argument, Exit, Option

from approxsw.cli import BEGAN_AT, options
from approxsw.cli.summary import summarise
from approxsw.cli.terminal import progress_display, say
from approxsw.runtime import api
from approxsw.runtime.choices import STALL_TIMEOUT_SECONDS, MethodName
from approxsw.runtime.deployment import SwitchName
from approxsw.wire.settings import Settings

_METHODS = ", ".join(get_args(MethodName))
_APPROXIMATE_STATUS = 3


def run(
    inputs: Annotated[
        list[str], Argument(metavar="INPUT", help="Files (gzip too), folders, or - for stdin.")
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
    seed: Annotated[
        int, Option(metavar="N", help="Seeds the switch's choice of copies.")
    ] = Settings.seed,
    stall_timeout: options.StallTimeout = STALL_TIMEOUT_SECONDS,
    switch: options.Switch = "embedded",
    topology: options.Topology = None,
    net: Annotated[bool, Option("--net", help="Use the network of approxsw net up.")] = False,
    listen: Annotated[
        str | None,
        Option(metavar="IP[:PORT]", help="Be the master here, for workers started by hand."),
    ] = None,
    pcap: options.Pcap = None,
    program: options.Program = None,
    policy: options.Policy = None,
) -> None:
    """Run a job through the switch, and write each key's sum."""
    with progress_display() as on_progress:
        result = api.run(
            inputs,
            output,
            report=report,
            mapper=mapper,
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
            stall_timeout=stall_timeout,
            switch=cast(SwitchName, switch),
            topology=topology,
            net=net,
            listen=listen,
            pcap=pcap,
            program=program,
            policy=policy,
            on_progress=on_progress,
            began_at=BEGAN_AT,
        )
    say(summarise(result.report))
    if fail_if_approximate and not result.exact:
        raise Exit(_APPROXIMATE_STATUS)
