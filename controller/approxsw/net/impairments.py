"""Makes an interface lossy or slow, in the direction that leaves it."""

from collections.abc import Iterator
from typing import NamedTuple

from approxsw.topology.model import Impairment

_LOSS_SCALE = 1_000_000


class TcCommand(NamedTuple):
    """A `tc` or `nft` command that sets up part of an impairment."""

    command: list[str]
    needs: str
    """The kernel feature whose lack would make the command fail."""


def steps(interface: str, impairment: Impairment) -> Iterator[TcCommand]:
    """Yields the commands that give an interface its loss, bandwidth and delay."""
    if impairment.loss:
        # Drop on egress, since a switch reads its frames before any ingress hook sees them.
        hook = f'type filter hook egress device "{interface}" priority 0'
        threshold = round(impairment.loss * _LOSS_SCALE)
        rule = f"numgen random mod {_LOSS_SCALE} < {threshold} counter drop"
        table = f"table netdev approxsw {{ chain {interface} {{ {hook}; {rule}; }}; }}"
        yield TcCommand(["nft", table], "a loss needs nftables' egress hook, from Linux 5.16")

    add, parent = ["tc", "qdisc", "add", "dev", interface], ["root"]
    if impairment.megabits:
        rate = f"{max(round(impairment.megabits * 1000), 1)}kbit"
        burst = str(max(round(impairment.megabits * 500), 16_000))
        bucket = ["handle", "1:", "tbf", "rate", rate, "burst", burst, "latency", "50ms"]
        yield TcCommand([*add, *parent, *bucket], "a bandwidth needs the kernel's sch_tbf")
        parent = ["parent", "1:1"]
    if impairment.delay_ms:
        delay = ["netem", "delay", f"{round(impairment.delay_ms * 1000)}us"]
        yield TcCommand([*add, *parent, *delay], "a delay needs netem, the kernel's sch_netem")
