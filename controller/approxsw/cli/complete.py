"""`approxsw complete`."""

from typing import Annotated

from typer import Argument, Option

from approxsw.cli import options
from approxsw.cli.display.terminal import plural, progress_display, say
from approxsw.errors import InputError
from approxsw.options.checks import STALL_TIMEOUT_SECONDS


def complete(
    report: Annotated[str, Argument(metavar="REPORT.json", help="From approxsw run --report.")],
    output: Annotated[
        str | None,
        Option("-o", "--output", metavar="OUT", help="A file, or -. [default: the job's own]"),
    ] = None,
    workers: options.Workers = None,
    stall_timeout: options.StallTimeout = STALL_TIMEOUT_SECONDS,
) -> None:
    """Make an approximate result exact. Only what is missing runs again."""
    from approxsw.reports import load as report_file  # pydantic is slow to import.
    from approxsw.runtime import complete as completion  # pydantic is slow to import.

    earlier = report_file.load_report(report)
    if output is None and earlier.remainder and earlier.remainder.recipe.output is None:
        raise InputError("the job wrote no output file. Name one with -o")
    with progress_display() as on_progress:
        result = completion.complete(
            report, output, workers=workers, stall_timeout=stall_timeout, on_progress=on_progress
        )
    again = plural(len(earlier.tasks_to_rerun), "task")
    say(f"Exact result: {plural(result.report.keys, 'key')}, with {again} run again.")
