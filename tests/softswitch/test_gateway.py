"""The embedded switch as a relay for other machines."""

import socket
import threading
from contextlib import closing

import pytest

from approxsw.control import forwarding
from approxsw.job.transport.udp import Link, Site
from approxsw.softswitch.core import Core
from approxsw.softswitch.ports import Ports
from approxsw.topology.model import loopback_topology
from approxsw.topology.routes import plan_routes
from approxsw.wire.constants import Kind
from approxsw.wire.packet import Packet
from tests.support.tools import wait_until

TOKEN = 0x1234_5678_9ABC_DEF0


@pytest.fixture
def relay():
    topology, core = loopback_topology(), Core()
    for entity in forwarding.entities(plan_routes(topology)["s1"]):
        core.put(entity)
    ports = Ports({host.port.number: host.ip for host in topology.hosts}, {})
    ports.open_gateway(2, TOKEN)
    thread = threading.Thread(target=ports.forward, args=(core,))
    thread.start()
    yield "127.0.0.1", ports.loopback_port
    ports.close()
    thread.join()


def heard(link):
    packets = []
    wait_until(lambda: link.receive(lambda *arrival: packets.append(arrival)) or packets)
    return packets


def test_only_packets_with_the_token_come_in_and_none_is_sent_on_outside(relay):
    master, worker, other = (
        Link(Site("", ip, relay), service=True) for ip in ("127.0.0.11", "127.0.0.77", "127.0.0.78")
    )
    with (
        closing(master),
        closing(worker),
        closing(other),
        socket.socket(type=socket.SOCK_DGRAM) as stray,
    ):
        for size in range(60):
            stray.sendto(bytes(size), relay)
        worker.send([(master.address, Packet(Kind.ECHO, TOKEN ^ 1))])
        worker.send([(other.address, Packet(Kind.ECHO, TOKEN, task=1))])
        worker.send([(master.address, Packet(Kind.ECHO, TOKEN, task=2))])
        assert heard(master) == [(worker.address, Packet(Kind.ECHO, TOKEN, task=2))]

        master.send([(other.address, Packet(Kind.ECHO, TOKEN, task=3))])
        assert heard(other) == [(master.address, Packet(Kind.ECHO, TOKEN, task=3))]
