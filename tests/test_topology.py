import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from approxsw.errors import InputError
from approxsw.topology.files import BUILT_IN, load_topology
from approxsw.topology.model import Host, Impairment, Port
from approxsw.topology.routes import plan_routes

TUTORIAL_STYLE = {
    "hosts": {
        "h1": {"ip": "10.0.1.1/24", "mac": "08:00:00:00:01:1a", "commands": ["exit 1"]},
        "h2": {"ip": "10.0.2.2/31", "mac": "08:00:00:00:02:22"},
    },
    "switches": {"s1": {"runtime_json": "s1-runtime.json"}, "s2": {}},
    "links": [["h1", "s1-p7"], ["s2-p1", "h2"], ["s1-p1", "s2-p2", "0", 0.5]],
}


@pytest.fixture
def load(tmp_path):
    def load(document):
        path = tmp_path / "net.json"
        path.write_bytes(document if isinstance(document, bytes) else json.dumps(document).encode())
        return load_topology(str(path))

    return load


def test_a_tutorial_file_loads_with_a_notice(load, caplog):
    topology = load(TUTORIAL_STYLE)
    assert topology.hosts == (
        Host("h1", "10.0.1.1", 0x0800_0000_011A, Port("s1", 7), 24),
        Host("h2", "10.0.2.2", 0x0800_0000_0222, Port("s2", 1), 31),
    )
    assert topology.trunks == ((Port("s1", 1), Port("s2", 2)),)
    assert topology.impairments == {Port("s1", 1): Impairment(megabits=0.5)}
    assert "ignoring commands, runtime_json" in caplog.text


def test_a_bom_crlf_and_capitals_change_nothing(load):
    text = json.dumps(TUTORIAL_STYLE, indent=1).upper().replace("\n", "\r\n\r\n")
    assert load(text.encode("utf-8-sig")) == load(TUTORIAL_STYLE)


def test_the_short_form_works_round_what_is_given(load):
    topology = load(
        {
            "hosts": {"h2": {"ip": "10.0.0.1/8"}},
            "switches": {"s1": {"hosts": 2}},
            "links": [["h2", "s1-p1", {"loss": "5%", "delay": "0.5s"}]],
        }
    )
    assert [(h.name, h.ip, h.port.number) for h in topology.hosts] == [
        ("h2", "10.0.0.1", 1),
        ("h1", "10.0.0.2", 2),
        ("h3", "10.0.0.3", 3),
    ]
    assert topology.impairments == {Port("s1", 1): Impairment(delay_ms=500, loss=0.05)}


def two_switches(*links, **more):
    return {"switches": {"s1": {"hosts": 1}, "s2": {"hosts": 1}}, "links": list(links), **more}


REFUSALS = {
    "links[1]: s9 is not among": two_switches(["s1", "s2"], ["s1", "s9"]),
    "links[1]: s1-p4 is already used by links[0]": two_switches(["s1-p4", "s2"], ["s2", "s1-p4"]),
    "hosts.h2: h2 is cut off: no links lead from s2": two_switches(),
    "hosts.h7: h7 is cut off": two_switches(["s1", "s2"], hosts=["h7"]),
    "links[0]: h1 has a link already": two_switches(["h1", "s2"]),
    "links[0]: a link joins a switch": two_switches(["h1", "h2"]),
    "links[0]: s1-p255 is no port": two_switches(["s1-p255", "s2"]),
    "links[0]: a link is a list of two ends": two_switches(["s1"]),
    "links[0].loss: a loss is a share": two_switches(["s1", "s2", {"loss": 5}]),
    "lnks: there is no such setting": two_switches(lnks=[]),
    "version: this release reads version 1": two_switches(version=2),
    "hosts.a;reboot: a name is a letter": two_switches(hosts=["a;reboot"]),
    "hosts.b: a has the same IP": two_switches(
        ["a", "s1"], ["b", "s1"], hosts={"a": {"ip": "10.1.1.1"}, "b": {"ip": "10.1.1.1/8"}}
    ),
    "s1: this name appears twice": b'{"switches": {"s1": {}, "S1": {}}}',
    "line 2, column 1: this is not JSON": b'{"switches":\n}',
    "size: the file may have at most": b" " * 2_000_000,
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_wrong_file_is_refused_with_the_place(load, message):
    with pytest.raises(InputError) as refusal:
        load(REFUSALS[message])
    assert f"net.json, {message}" in str(refusal.value)


WORDS = st.sampled_from(["s1", "s2", "h1", "s1-p1", "hosts", "ip", "loss", "", "1ms", "x%"])
VALUES = st.recursive(
    WORDS | st.none() | st.integers(-1, 3) | st.floats(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(WORDS, inner, max_size=3),
)


@settings(max_examples=200, suppress_health_check=list(HealthCheck))
@given(st.dictionaries(st.sampled_from(["hosts", "switches", "links"]), VALUES))
def test_any_document_is_refused_or_routable(load, changes):
    with suppress(InputError):
        topology = load({**two_switches(["s1", "s2"]), **changes})
        assert plan_routes(topology).keys() == set(topology.switches)


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_host_is_reached_and_floods_arrive_once(name):
    topology = load_topology(name)
    routes = plan_routes(topology)
    far_ends = {a: b for pair in topology.trunks for a, b in (pair, pair[::-1])}

    def travel(arrival, mac, hops=0):
        assert hops < len(topology.switches)
        here = routes[arrival.switch]
        for number in [here.port_by_mac[mac]] if mac else here.flood_ports - {arrival.number}:
            port = Port(arrival.switch, number)
            yield from travel(far_ends[port], mac, hops + 1) if port in far_ends else [port]

    for source in topology.hosts:
        others = [host for host in topology.hosts if host is not source]
        assert sorted(travel(source.port, None)) == sorted(host.port for host in others)
        assert all(list(travel(source.port, host.mac)) == [host.port] for host in others)
