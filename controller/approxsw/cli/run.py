"""`approxsw run`."""

import sys
from contextlib import ExitStack
from typing import Annotated, cast

from typer import Argument, Option

from approxsw.cli import options
from approxsw.cli.summary import summarise
from approxsw.cli.terminal import say
from approxsw.runtime import api
from approxsw.runtime.deployment import SwitchName
from approxsw.wire.settings import Settings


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
        str, Option(metavar="M", help=f"What stands in for a straggler: {', '.join(api.METHODS)}.")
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
    workers: Annotated[
        int | None, Option(metavar="N", help="Tasks that run at once. [default: one a core]")
    ] = None,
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
    seed: Annotated[
        int, Option(metavar="N", help="Seeds the switch's choice of copies.")
    ] = Settings.seed,
    stall_timeout: Annotated[
        float, Option(metavar="SECONDS", help="Fail when nothing has moved for this long.")
    ] = api.STALL_TIMEOUT_SECONDS,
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
    with ExitStack() as stack:
        on_progress = None
        if sys.stderr.isatty():
            from approxsw.cli.progress import live_progress  # Rich is slow to import.

            on_progress = stack.enter_context(live_progress())
        result = api.run(
            inputs,
            output,
            report=report,
            mapper=mapper,
            method=cast(api.MethodName, method),
            seed=seed,
            encoding=encoding,
            tasks=tasks,
            workers=workers,
            deadline=deadline,
            max_proxied=max_proxied,
            theta=theta,
            exponent=exponent,
            stall_timeout=stall_timeout,
            switch=cast(SwitchName, switch),
            topology=topology,
            net=net,
            listen=listen,
            pcap=pcap,
            program=program,
            policy=policy,
            on_progress=on_progress,
        )
    say(summarise(result.report))
