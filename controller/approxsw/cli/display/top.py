"""`approxsw ctl top`."""

import time
from contextlib import suppress

from rich.console import Group, RenderableType
from rich.live import Live

from approxsw.cli.display import tables
from approxsw.cli.display.terminal import Interrupted, printable
from approxsw.errors import ApproxSWError
from approxsw.runtime.daemons import admin

_REFRESH_SECONDS = 0.2
_URGENCY = ("in parts", "marked", "suspect", "running", "proxied", "finished", "waiting")


def watch(controller: int | None, job: str | None) -> None:
    """Shows tasks live until Ctrl-C, across controllers' restarts. A pipe gets one frame."""
    console = tables.console()
    if not console.is_terminal:
        console.print(_frame(controller, job))
        return
    with suppress(Interrupted), Live(console=console, screen=True, auto_refresh=False) as live:
        while True:
            try:
                frame = _frame(controller, job)
            except ApproxSWError as error:
                frame = f"Waiting: {printable(str(error))}"
            live.update(frame, refresh=True)
            time.sleep(_REFRESH_SECONDS)


def _frame(controller: int | None, job: str | None) -> RenderableType:
    pid = controller or admin.find_controller()
    status, answer = admin.ask(pid, "status"), admin.ask(pid, "tasks", job=job)
    answer["tasks"].sort(key=lambda task: _URGENCY.index(task["state"]))
    states = ", ".join(f"{switch['name']} {switch['state']}" for switch in status["switches"])
    task_table = [tables.tasks(answer)] if answer["tasks"] else []
    return Group(f"Controller {pid}: {states}\n", tables.jobs(status), "", *task_table)
