"""Controllers come and go on one live switch."""

from contextlib import closing

import pytest

from approxsw.control.controller import Controller
from approxsw.control.duplication import Duplication
from approxsw.control.service import Service
from approxsw.pipeline.program import Program
from approxsw.topology.model import Host, Port, Topology
from tests.support.frames import JOB, output, watch
from tests.support.rig import HOST_PORTS

pytestmark = pytest.mark.v1model

HOSTS = (Host(f"h{n}", f"10.0.0.{n}", 0x0200_0000_0000 | n, Port("s1", n)) for n in HOST_PORTS)
TOPOLOGY = Topology(("s1",), tuple(HOSTS))


def control_and_die(rig, copies, push):
    """Starts a controller, which installs a job's rules and then goes without cleaning up."""
    controller = Controller(TOPOLOGY)
    with closing(Service(controller, [rig.client.target], Program.load(), push=push)) as service:
        service.start()
        switch = controller.switches["s1"]
        switch.banks.give_up_unclaimed()
        rules = [watch(0), *Duplication(JOB, 7, bank=0, reducer_port=4).entities(copies)]
        switch.tables.declare(JOB, rules)
    rig.wait_until_primary_again()
    assert len(rig.client.read_entities()) == 1 + len(HOST_PORTS) + len(rules)
    rig.route_markers()


def count_copies(rig):
    bursts = ([output(1, sequence=10 * burst + n) for n in range(10)] for burst in range(5))
    return sum(len(rig.exchange(2, *burst)[4]) - len(burst) for burst in bursts)


@pytest.mark.parametrize("push", ["no push", "our push", "a careless client's push"])
def test_the_same_rules_make_the_same_copies_after_each_restart(rig, push, monkeypatch):
    rules = {8: {1: 1.0}, 9: {1: 0.5}}
    control_and_die(rig, rules, push=False)
    first = count_copies(rig)
    assert 60 < first < 90

    for _ in range(3):
        if push == "a careless client's push":
            # It leaves the groups in place, and BMv2 then keeps their replicas out of sight.
            with monkeypatch.context() as patch:
                patch.setattr(rig.client, "_read_groups", list)
                rig.client.push(Program.load())
        control_and_die(rig, rules, push=push == "our push")
        assert count_copies(rig) == first
