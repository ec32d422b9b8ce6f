"""`approxsw sume`. Its modules load on demand, to keep the other commands quick to start."""

import json
import tempfile
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from approxsw.cli.display.terminal import Interrupted, plural, printable, say
from approxsw.cli.options import Commands
from approxsw.errors import InputError, JobError
from approxsw.runtime.daemons import registry
from approxsw.sume.project import Project

app = Commands(no_args_is_help=True, help="Build for a NetFPGA-SUME, program it and test it.")


@app.command()
def export(
    folder: Annotated[Path, Argument(metavar="FOLDER")],
    force: Annotated[bool, Option("--force", help="Replace files that differ.")] = False,
) -> None:
    """Write the overlay for a project of the P4->NetFPGA flow."""
    from approxsw.sume import overlay

    say(f"Wrote {plural(overlay.export(folder, force=force), 'file')} to {folder}.")


@app.command()
def check(
    path: Annotated[
        Path | None,
        Argument(metavar="PATH", help="An exported folder, or a P4 file. [default: our program]"),
    ] = None,
) -> None:
    """Check a program against the flow's rules."""
    from approxsw.sume import lint, overlay

    with tempfile.TemporaryDirectory(prefix="approxsw-") as scratch:
        if path is None:
            overlay.export(path := Path(scratch), force=False)
        problems = lint.lint(path / "src" / "approxsw.p4" if path.is_dir() else path)
    for problem in problems:
        print(printable(str(problem)))
    if problems:
        raise JobError(f"found {plural(len(problems), 'problem')}")
    say(f"The program keeps all {len(lint.RULES)} rules. Only SDNet can say that it takes it.")


@app.command()
def push(
    dry_run: Annotated[bool, Option("--dry-run", help="Only show the steps.")] = False,
    bitstream: Annotated[
        Path | None, Option(metavar="FILE", help="Program this, and build nothing.")
    ] = None,
    first: Annotated[
        str | None,
        Option("--from", metavar="STEP", help="Start here. [default: where the last try stopped]"),
    ] = None,
) -> None:
    """Build the bitstream and program the board. Then load its tables."""
    from approxsw.sume.push import Push

    plan = Push(Project.from_environment(), bitstream, first)
    if dry_run:
        print(printable("\n".join(plan.describe())), flush=True)
    if lacking := plan.lacks():
        raise InputError("\n  ".join(["the flow is not ready:", *lacking]))
    if not dry_run:
        for news in plan.run(registry.folder()):
            say(news)
        say("The board is programmed. Next: approxsw sume selftest")


@app.command()
def selftest() -> None:
    """Exercise each stage of a programmed board. It needs no cables."""
    from approxsw.sume.selftest import selftest as checks

    for passed in checks(registry.folder()):
        print(f"ok  {passed}", flush=True)
    say("The board passes.")


@app.command()
def throughput(
    count: Annotated[
        int | None, Option(metavar="N", min=1, help="Readings. [default: until Ctrl-C]")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each.")] = False,
) -> None:
    """Read the board's packet and bit rates every 500 ms."""
    from approxsw.sume.flow_api import FlowApi
    from approxsw.sume.throughput import readings

    with closing(FlowApi(Project.from_environment())) as board, suppress(Interrupted):
        for reading in islice(readings(board), count):
            seconds, packets, bits = reading
            row = f"{seconds:7.1f} s {packets / 1e6:10.3f} M packets/s {bits / 1e9:9.3f} Gbit/s"
            print(json.dumps(reading._asdict()) if as_json else row, flush=True)
