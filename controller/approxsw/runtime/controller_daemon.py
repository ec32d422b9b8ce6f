"""The process of a controller that serves one run."""

import threading
from collections.abc import Callable, Sequence
from contextlib import closing

from approxsw.control.controller import Controller
from approxsw.control.service import Service
from approxsw.pipeline.program import Program
from approxsw.runtime import daemon
from approxsw.topology.model import Target, Topology


def main(configuration: tuple[Topology, Sequence[Target]], ready: Callable[[object], None]) -> None:
    topology, targets = configuration
    with closing(Service(Controller(topology), targets, Program.load())) as service:

        def stop_with_parent() -> None:
            daemon.wait_for_parent()
            service.stop()

        threading.Thread(target=stop_with_parent, daemon=True).start()
        service.start()
        ready(None)
        service.run()


if __name__ == "__main__":
    daemon.serve(main)
