"""`approxsw report`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from approxsw.files import check_destinations, write_together


def report(
    report_file: Annotated[
        str, Argument(metavar="REPORT.json", help="From approxsw run --report.")
    ],
    output: Annotated[
        str, Option("-o", "--output", metavar="PAGE.html", help="The page's file, or - for stdout.")
    ],
) -> None:
    """Show a job's report as one self-contained web page."""
    from approxsw.reports.load import load_report
    from approxsw.reports.page.render import render_page

    loaded = load_report(report_file)
    check_destinations([output], [Path(os.path.realpath(report_file))])
    write_together([(output, render_page(loaded))])
