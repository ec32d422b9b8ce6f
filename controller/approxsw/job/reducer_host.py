"""The reducer's process."""

import select

from approxsw.job.link import Link
from approxsw.job.processes import Channel, next_order
from approxsw.job.reducer import Reducer


def serve_reducer(reducer: Reducer, link: Link, channel: Channel) -> None:
    """Any order on the channel asks for the result."""
    poller = select.poll()
    poller.register(link, select.POLLIN)
    poller.register(channel, select.POLLIN)
    while channel.fileno() not in dict(poller.poll()):
        link.receive(reducer.receive)
        link.send(reducer.step())
    next_order(channel)
    channel.send(reducer.result())
