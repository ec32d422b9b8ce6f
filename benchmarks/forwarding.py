"""Packets a second through a whole switch, from socket to socket and without loss."""

import ctypes
import logging
import os
import random
import select
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from approxsw.errors import InputError
from approxsw.job.master.ledger import Ledger
from approxsw.job.master.master import Master
from approxsw.job.processes import fork
from approxsw.job.spec.plan import JobPlan
from approxsw.job.transport.udp import Link
from approxsw.options.placement import SwitchOptions
from approxsw.runtime.daemons.daemon import Daemon
from approxsw.runtime.networks.fabric import Fabric
from approxsw.runtime.networks.loopback import loopback_fabric
from approxsw.runtime.networks.mininet import mininet_network
from approxsw.wire.constants import Flag, Kind
from approxsw.wire.messages import Status
from approxsw.wire.packet import Packet, pack
from approxsw.wire.settings import Method, Settings
from benchmarks.measure import BenchSetup, Figure, check, ratios

_TASKS = 16
_PACKETS, _BMV2_PACKETS = 200_000, 8_000
# BMv2 queues 64 packets a port. The others have a socket's buffer.
_WINDOW, _BMV2_WINDOW = 128, 48
# Runs are short, so each round takes many turns.
_TURNS = 5
_MAP, _PLAIN = "Map packets", "plain UDP"
_ALONE = "embedded, controller paused"
_TITLE = "Forwarding without loss"

Rate = Callable[[], float]

log = logging.getLogger(__name__)


def figures(setup: BenchSetup) -> Iterator[Figure]:
    library = _build(setup.scratch)
    with ExitStack() as stack:
        loopback = stack.enter_context(loopback_fabric(SwitchOptions()))
        relay = stack.enter_context(_bare_relay(library, loopback))
        pump = partial(_rate, library)
        contestants: dict[str, Rate] = {
            f"embedded, {_MAP}": partial(pump, loopback, watched=True),
            f"embedded, {_PLAIN}": partial(pump, loopback),
            "a bare C relay": partial(pump, relay),
            f"{_ALONE}, {_MAP}": partial(pump, loopback, watched=True, alone=True),
            f"{_ALONE}, {_PLAIN}": partial(pump, loopback, alone=True),
        }
        try:
            bmv2 = stack.enter_context(mininet_network(SwitchOptions(switch="bmv2"))).fabric
            slow = partial(pump, bmv2, count=_BMV2_PACKETS, window=_BMV2_WINDOW)
            contestants |= {f"BMv2, {_MAP}": partial(slow, watched=True), f"BMv2, {_PLAIN}": slow}
        except InputError as error:
            log.warning("BMv2 is left out: %s", error)
        rates: dict[str, list[float]] = {name: [] for name in contestants}
        for _ in range(_TURNS * setup.repeats):
            for name, rate in contestants.items():
                rates[name].append(rate() / 1000)

    yield from (Figure(f"{_TITLE}: {name}", "k packets/s", rates[name], _TITLE) for name in rates)
    for name, baseline in (
        (f"embedded, {_MAP}", f"embedded, {_PLAIN}"),
        (f"embedded, {_MAP}", "a bare C relay"),
        (f"embedded, {_MAP}", f"BMv2, {_MAP}"),
        (f"{_ALONE}, {_MAP}", f"{_ALONE}, {_PLAIN}"),
        (f"{_ALONE}, {_MAP}", "a bare C relay"),
        (f"BMv2, {_MAP}", f"BMv2, {_PLAIN}"),
    ):
        if baseline in rates:
            yield Figure(
                f"{name}, against {baseline}", "times", ratios(rates[name], rates[baseline])
            )


def _build(scratch: Path) -> ctypes.CDLL:
    source, library = Path(__file__).with_name("traffic.c"), scratch / "traffic.so"
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", library, source], check=True)
    return ctypes.CDLL(str(library))


@contextmanager
def _bare_relay(library: ctypes.CDLL, like: Fabric) -> Iterator[Fabric]:
    with socket.socket(type=socket.SOCK_DGRAM) as port:
        port.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8 << 20)
        port.bind(("127.0.0.1", 0))
        pid = fork(partial(library.relay, port.fileno()))
        try:
            yield Fabric([replace(host, next_hop=port.getsockname()) for host in like.hosts])
        finally:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _rate(
    library: ctypes.CDLL,
    fabric: Fabric,
    *,
    watched: bool = False,
    alone: bool = False,
    count: int = _PACKETS,
    window: int = _WINDOW,
) -> float:
    """The same bytes are Map output at a reducer's port, and plain traffic at any other."""
    job, worker = random.getrandbits(64), fabric.workers[0]
    with (
        closing(Link(worker)) as source,
        closing(Link(fabric.reducer, service=watched)) as sink,
        _open_job(job, fabric, sink),
        _paused(fabric.controller) if alone and fabric.controller else nullcontext(),
        socket.socket(fileno=os.dup(source.fileno())) as sender,
    ):
        ip, port = sink.address
        far_end = socket.inet_aton(ip) + port.to_bytes(2) if worker.next_hop else b""
        sender.connect(worker.next_hop or sink.address)
        datagrams = [far_end + d[:4] + job.to_bytes(8) + d[12:] for d in _datagrams(count)]
        sizes = map(ctypes.c_long, (len(datagrams[0]), count, window))
        arguments = source.fileno(), sink.fileno(), b"".join(datagrams), *sizes
        began_at = time.perf_counter()
        arrived = library.pump(*arguments)
        seconds = time.perf_counter() - began_at
    check(arrived == count, f"{count - arrived} packets were lost")
    return count / seconds


@contextmanager
def _paused(controller: Daemon) -> Iterator[None]:
    """Its rules stay in force, and its processor is left to the switch."""
    controller.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        controller.process.send_signal(signal.SIGCONT)


@cache
def _datagrams(count: int) -> list[bytes]:
    """The paper's format, which costs most: one record a packet, each with a key's hash."""
    rng = random.Random(0)
    blank = Packet(Kind.MAP_OUTPUT, 0, flags=Flag.KEYED, batch=1, payload=b"word\t1\n")
    return [
        pack(blank._replace(task=n % _TASKS, sequence=n, records=n, key_hash=rng.getrandbits(32)))
        for n in range(count)
    ]


@contextmanager
def _open_job(job: int, fabric: Fabric, sink: Link) -> Iterator[None]:
    """For plain traffic too, so that both share the processors with the controller's probes."""
    if fabric.controller is None:
        yield
        return
    settings, sizes = Settings(Method.WAIT), [1] * _TASKS
    with closing(Link(fabric.master, service=True)) as link:
        master = Master(
            JobPlan.of(job, link.address, sink.address, sizes, settings), settings, Ledger(sizes)
        )
        give_up_at = time.monotonic() + 10
        while master.leases.statuses.get(0) is not Status.WATCHED:
            check((now := time.monotonic()) < give_up_at, "the switch did not take the job")
            master.leases.may_start(0, now)
            link.send(master.step(now))
            select.select([link], [], [], 0.05)
            link.receive(partial(master.receive, now))
        try:
            yield
        finally:
            link.send(master.farewell())
