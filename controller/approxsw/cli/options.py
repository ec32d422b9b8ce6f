"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Switch = Annotated[str, Option(metavar="NAME", help="embedded, bmv2 on Mininet, or sume.")]
Topology = Annotated[
    str | None,
    Option(metavar="NAME", help="For Mininet or a board: single, tree, leaf-spine or a file."),
]
Pcap = Annotated[Path | None, Option(metavar="FOLDER", help="Capture every switch port's frames.")]
Program = Annotated[
    Path | None, Option(metavar="FILE.p4", help="Compile this pipeline, and run it on BMv2.")
]
Policy = Annotated[
    str | None, Option(metavar="MODULE:CLASS", help="Your own detection or weights.")
]
Workers = Annotated[
    int | None, Option(metavar="N", help="Tasks that run at once. [default: one a core]")
]
StallTimeout = Annotated[
    float, Option(metavar="SECONDS", help="Fail when nothing has moved for this long.")
]
