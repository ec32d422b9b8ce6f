"""Whatever a packet of the job holds, a receiver drops it, uses it, or fails the job clearly."""

from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from approxsw.errors import JobError
from approxsw.lab.simulation.cluster import Cluster
from approxsw.wire.constants import Kind
from approxsw.wire.frames import CONTROLLER, Frame, Station, pack_frame
from approxsw.wire.messages import Demand, GroupState, Likeness, Open, Proxy
from approxsw.wire.packet import MalformedPacketError, Packet
from approxsw.wire.settings import Method, Settings
from tests.simulation.workloads import with_stragglers

STATE = GroupState(bytes([127, 0, 0, 14]), False, 1, 2, 3, 0, 0, 0)
SOUND_PAYLOADS = [
    Open(STATE, Settings(), (8, 9), Demand(), 1, (bytes([127, 0, 0, 13]),)).pack(),
    Proxy(5, 1.0, Likeness(0.5, ((1, 1.0),))).pack(),
    b"key\t1\n",
    bytes(24),
    b"\5",
]


@st.composite
def packets(draw):
    def number(bits):
        return draw(st.integers(0, 3) | st.integers(0, (1 << bits) - 1))

    sound, place = draw(st.sampled_from(SOUND_PAYLOADS)), draw(st.integers(0, 140))
    junk = draw(st.binary(max_size=8))
    payload = (sound[:place] + junk + sound[place + len(junk) :])[: draw(st.integers(0, 300))]
    fields = map(number, (16, 8, 8, 8, 8, 16, 32, 64, 32, 32, 32, 16))
    return Packet(draw(st.sampled_from(Kind)), 1, *fields, payload)


@settings(max_examples=150)
@given(st.lists(packets(), max_size=8), st.sampled_from([Method.MEDIAN, Method.RANDOM]))
def test_no_receiver_crashes(damaged, method):
    cluster, source = Cluster(), ("127.0.0.12", 9)
    scripts = with_stragglers(4, (), words=4, seconds=0.2, bursts=2)
    job = cluster.submit(scripts, Settings(method), 4, reducers=2)
    cluster.clock.run(lambda: cluster.clock.now > 0.1, 1)
    with suppress(JobError):
        for packet in damaged:
            frame = pack_frame(Frame(Station(2, source), CONTROLLER, packet))
            cluster.network.on_packet_in(frame)
            for receive in list(cluster.network.receivers.values()):
                with suppress(MalformedPacketError):
                    receive(source, packet)
        cluster.clock.run(lambda: job.master.done or cluster.clock.now > 0.6, 10)
        ledger = job.master.ledger
        assert ledger.open_tasks == sum(task.closed_at is None for task in ledger.tasks)
