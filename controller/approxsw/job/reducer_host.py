"""The reducer's process."""

import importlib
import os
import select
from enum import Enum, auto

from approxsw.job.link import Link
from approxsw.job.processes import Channel, next_order
from approxsw.job.reducer import Reducer


class Order(Enum):
    PREPARE_ESTIMATES = auto()
    """Loads NumPy while there is time, so that it does not delay the result."""
    RESULT = auto()


def serve_reducer(reducer: Reducer, link: Link, channel: Channel) -> None:
    # NumPy would start a thread a core, which these vectors cannot use.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    poller = select.poll()
    poller.register(link, select.POLLIN)
    poller.register(channel, select.POLLIN)
    while True:
        if channel.fileno() not in dict(poller.poll()):
            link.receive(reducer.receive)
            link.send(reducer.step())
        elif next_order(channel) is Order.PREPARE_ESTIMATES:
            importlib.import_module("approxsw.job.estimates")
        else:
            channel.send(reducer.result())
            return
