"""`approxsw complete`."""

from typing import Annotated

from typer import Argument, Option

from approxsw.cli.display import progress_display
from approxsw.cli.display.terminal import plural, say
from approxsw.cli.options import declared
from approxsw.errors import InputError
from approxsw.options.checks import STALL_TIMEOUT_SECONDS


def complete(
    report: Annotated[str, Argument(metavar="REPORT.json", help="From approxsw run --report.")],
    output: Annotated[
        str | None,
        Option("-o", "--output", metavar="OUT", help="A file, or -. [default: the job's own]"),
    ] = None,
    workers: Annotated[int | None, declared("workers")] = None,
    stall_timeout: Annotated[float, declared("stall_timeout")] = STALL_TIMEOUT_SECONDS,
) -> None:
    """Make an approximate result exact. Only what is missing runs again."""
    from approxsw.reports.load import load_report  # pydantic is slow to import.
    from approxsw.runtime.complete import complete as make_exact

    earlier = load_report(report)
    if output is None and earlier.remainder and earlier.remainder.recipe.output is None:
        raise InputError("the job wrote no output file. Name one with -o")
    with progress_display() as on_progress:
        result = make_exact(
            report, output, workers=workers, stall_timeout=stall_timeout, on_progress=on_progress
        )
    again = plural(len(earlier.tasks_to_rerun), "task")
    say(f"Exact result: {plural(result.report.keys, 'key')}, with {again} run again.")
