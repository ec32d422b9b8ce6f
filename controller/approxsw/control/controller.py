"""The controller: packet-ins and the time go in, and writes and packet-outs come out."""

import socket
from collections.abc import Callable
from functools import partial

from approxsw.control.driver import Driver
from approxsw.control.job import Job, grant
from approxsw.control.switch import Switch
from approxsw.policy.paper import built_in_policy
from approxsw.policy.policy import PolicyFactory
from approxsw.topology.model import Topology
from approxsw.topology.routes import plan_routes
from approxsw.wire.constants import Kind
from approxsw.wire.frames import CONTROLLER, Frame, Station, pack_frame, unpack_frame
from approxsw.wire.messages import Open, Status, group_of
from approxsw.wire.packet import MalformedPacketError, Packet

ROUND_SECONDS = 0.02
# Any host can open a job, so their number is bounded. One past it gets a status, and runs exact.
MAX_JOBS = 256


class Controller:
    """Each switch goes through rounds: read the banks, step the policies, carry out decisions."""

    def __init__(self, topology: Topology, make_policy: PolicyFactory = built_in_policy) -> None:
        self._topology = topology
        self._routes = plan_routes(topology)
        self._make_policy = make_policy
        self.switches: dict[str, Switch] = {}
        self.jobs: dict[int, Job] = {}
        self.malformed_packets = 0

    def attach(self, name: str, driver: Driver, now: float) -> None:
        """Masters renew their jobs every second, so what a switch watches is soon known again."""
        self.detach(name)
        self.switches[name] = Switch(name, driver, self._routes[name], now)

    def detach(self, name: str) -> None:
        self.switches.pop(name, None)
        self.jobs = {id_: job for id_, job in self.jobs.items() if job.switch.name != name}

    def receive(self, name: str, data: bytes, now: float) -> None:
        if name not in self.switches:
            return
        try:
            frame = unpack_frame(data)
            packet = frame.packet
            if packet.kind == Kind.PAGE:
                self.switches[name].prober.receive(packet)
            elif packet.kind == Kind.OPEN:
                self._open(packet, partial(self._reply, name, frame.source), now)
            elif packet.kind == Kind.CLOSE and packet.job in self.jobs:
                self.jobs.pop(packet.job).release()
        except MalformedPacketError:
            self.malformed_packets += 1

    def step(self, now: float) -> None:
        for job in [job for job in self.jobs.values() if now >= job.expires_at]:
            self.jobs.pop(job.id).release()
        for switch in self.switches.values():
            if now >= switch.claims_end_at:
                switch.banks.give_up_unclaimed()
            self._advance(switch, now)
            switch.prober.send_due(now)

    def next_step_at(self, now: float) -> float:
        """When to call `step` again, unless a packet comes first."""
        if not self.jobs and all(switch.prober.idle for switch in self.switches.values()):
            return now + 1.0
        due = (switch.next_round_at for switch in self.switches.values())
        return min((at for at in due if at > now), default=now + ROUND_SECONDS)

    def _open(self, packet: Packet, reply: Callable[[Packet], None], now: float) -> None:
        opening = Open.unpack(packet.payload)
        if packet.job not in self.jobs:
            reducer = self._topology.host_at(socket.inet_ntoa(opening.state.reducer_ip))
            if reducer is None or len(self.jobs) >= MAX_JOBS:
                status = Status.UNKNOWN_REDUCER if reducer is None else Status.NO_BANK
                reply(grant(packet.job, packet.task, packet.sequence, status))
                return
            if reducer.port.switch not in self.switches:
                return
            self.jobs[packet.job] = Job(
                packet.job,
                self._make_policy(opening.settings),
                self.switches[reducer.port.switch],
                reducer.port.number,
                reply,
            )
        self.jobs[packet.job].renew(group_of(packet.task), packet.sequence, opening, now)

    def _reply(self, name: str, master: Station, packet: Packet) -> None:
        # By the master's own switch, since the next one would take the packet for a forgery.
        if name in self.switches:
            self.switches[name].driver.packet_out(pack_frame(Frame(CONTROLLER, master, packet)))

    def _advance(self, switch: Switch, now: float) -> None:
        if not switch.prober.idle:
            return
        jobs = [job for job in self.jobs.values() if job.switch is switch]
        if switch.round_open:
            switch.round_open = False
            for job in jobs:
                job.end_round(now)
            _share_banks(switch, jobs)
        if jobs and now >= switch.next_round_at:
            switch.round_open = True
            switch.next_round_at = now + ROUND_SECONDS
            for job in jobs:
                job.begin_round(now)


def _share_banks(switch: Switch, jobs: list[Job]) -> None:
    spare = ((job, group) for job in jobs for group in job.spare_groups())
    for job in jobs:
        for group in job.groups.values():
            if group.status is not Status.NO_BANK:
                continue
            if not switch.banks.free and (found := next(spare, None)):
                found[0].take_back_bank(found[1])
            if not switch.banks.free:
                return
            job.lend_bank(group)
