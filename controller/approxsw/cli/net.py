"""`approxsw net`."""

import os
import sys
from contextlib import suppress
from typing import Annotated

from typer import Option, Typer

from approxsw.cli import options
from approxsw.cli.display.terminal import Interrupted, plural, say
from approxsw.runtime.daemons.setup import Deployment
from approxsw.runtime.networks import standing as networks

app = Typer(no_args_is_help=True, help="Keep a Mininet network up for several jobs.")


@app.command()
def up(
    switch: Annotated[
        str | None, Option(metavar="NAME", help="embedded or bmv2. [default: bmv2 if installed]")
    ] = None,
    topology: options.Topology = "single",
    controller: Annotated[bool, Option(help="Start a controller with the network.")] = True,
    pcap: options.Pcap = None,
    program: options.Program = None,
    policy: options.Policy = None,
) -> None:
    """Bring a network up, with Mininet's prompt. Leaving the prompt takes it down."""
    from approxsw.net import requirements
    from approxsw.net.prompt import prompt
    from approxsw.runtime.networks.mininet import mininet_network

    switch = switch or ("bmv2" if program or requirements.BMV2.find() else "embedded")
    deployment = Deployment.of(switch, topology, pcap, program, policy)
    # So that `h1 approxsw ...` finds this installation, also under sudo.
    os.environ["PATH"] += os.pathsep + os.path.dirname(sys.executable)
    with mininet_network(deployment, standing=True, with_controller=controller) as network:
        switches = ", ".join(network.topology.switches)
        hosts = plural(len(network.topology.hosts), "host")
        say(f"Up: {hosts} on {deployment.switch} ({switches}).")
        say(f"Logs and P4Runtime sockets are in {network.folder}.")
        if not controller:
            say("Nothing is forwarded until you start approxsw controller.")
        say("Try pingall, approxsw run --net FILE -o OUT, approxsw ctl counters, and exit.")
        with networks.tagging(network.folder), suppress(Interrupted):
            prompt(network.emulation)
