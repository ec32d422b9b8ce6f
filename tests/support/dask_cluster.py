"""A user's own Dask cluster, as its commands start it."""

import json
import subprocess
import sys
from contextlib import ExitStack, contextmanager

from tests.support.tools import wait_until


@contextmanager
def running(command, shell, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=shell.environment, **quiet | options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def dask_cluster(shell, threads, host="127.0.0.1", launchers=((), ())):
    """Yields its address and processes. `launchers` go before the scheduler and each worker."""
    file = shell.folder / "scheduler.json"
    scheduler = [sys.executable, "-m", "distributed.cli.dask_scheduler", "--scheduler-file", file]
    scheduler += [
        "--host",
        host,
        "--port",
        "0",
        "--no-dashboard",
        "--dashboard-address",
        f"{host}:0",
    ]
    with ExitStack() as stack:
        processes = [stack.enter_context(running([*launchers[0], *scheduler], shell))]
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        worker = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny"]
        worker += ["--nthreads", str(threads), "--no-dashboard"]
        worker += ["--host", host] * (host == "127.0.0.1")
        for launcher in launchers[1:]:
            processes.append(stack.enter_context(running([*launcher, *worker], shell, cwd="/")))
        yield address, processes
