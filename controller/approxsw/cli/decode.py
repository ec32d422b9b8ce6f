"""`approxsw decode`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from approxsw.cli.display.terminal import printable


def decode(
    capture: Annotated[Path, Argument(metavar="FILE.pcap")],
    full: Annotated[bool, Option("--full", help="Show every field of every layer.")] = False,
) -> None:
    """Print a capture's packets, one a line."""
    from approxsw.wire.captures import describe_capture  # scapy is slow to import.

    for description in describe_capture(capture, full=full):
        print(printable(description))
