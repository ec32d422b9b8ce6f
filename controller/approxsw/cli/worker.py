"""`approxsw worker`."""

from typing import Annotated

from typer import Argument, Option

from approxsw.options.checks import MAX_WORKERS, default_workers
from approxsw.options.placement import parse_address
from approxsw.runtime.engines.remote.worker_main import work_for


def worker(
    master: Annotated[
        str, Argument(metavar="IP[:PORT]", help="As given to the master's --listen.")
    ],
    workers: Annotated[
        int | None,
        Option(metavar="N", min=1, max=MAX_WORKERS, help="Tasks at once. [default: one a core]"),
    ] = None,
    wait: Annotated[
        float, Option(metavar="SECONDS", help="How long to wait for the master to start.")
    ] = 60.0,
) -> None:
    """Run one job's tasks on this host, for approxsw run --listen."""
    work_for(parse_address(master), workers or default_workers(), wait)
