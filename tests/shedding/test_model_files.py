"""Stored models still open, and a wrong one is refused with its place."""

import json

import pytest

from approxsw.errors import InputError
from approxsw.shedding.files import load_model
from approxsw.shedding.model import Branch, Model, Operator, Stream
from tests.support.tools import ROOT

STORED = ROOT / "tests/formats/shed-model-1"
PLAIN = (STORED / "plain.json").read_text()


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "model.json"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_model(path)

    return load


def with_paths(*paths, split=()):
    def steps(nodes):
        return [{"node": node, "cost": 1} for node in nodes]

    arms = [{"name": nodes, "path": steps(nodes)} for nodes in split]
    streams = [{"name": p, "max_rate": 1, "path": steps(p), "split": arms} for p in paths]
    return json.dumps({"nodes": {node: {"capacity": 1} for node in "ABC"}, "streams": streams})


def test_models_of_version_1_open_whole():
    plain = Model({"A": 1}, [Stream("x", [Operator("A", 1, 1)], 2, 1, [])])
    assert load_model(STORED / "plain.json") == plain
    arms = [
        Branch("totals", [Operator("counter", 1)], 4, []),
        Branch("search", [Operator("indexer", 2)], None, []),
    ]
    streams = [
        Stream("clicks", [Operator("parser", 1, 0.5)], 20, 1, arms, mean_rate=5),
        Stream("logs", [Operator("parser", 1)], 10, 1, []),
    ]
    capacities = {"parser": 10, "counter": 4, "indexer": 3}
    assert load_model(STORED / "split.json") == Model(capacities, streams)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + PLAIN.replace(", ", ",\r\n\r\n"),
        PLAIN.encode("utf-16"),
        PLAIN.replace("nodes", "Nodes").replace("max_rate", "MAX_RATE"),
        PLAIN.replace(": 2", ': "2"'),
    ],
    ids=["BOM and CRLF", "UTF-16", "letter case", "a quoted number"],
)
def test_a_file_as_people_save_it_is_the_same_model(load, content):
    assert load(content) == load(PLAIN)


def test_paths_may_stay_on_a_node_and_may_meet(load):
    assert load(with_paths("AAC", "BC")).links().keys() == {("A", "C"), ("B", "C")}


WRONG = [
    (PLAIN.replace('"node": "A"', '"node": "Z"'), "streams[0].path[0].node: 'x' passes the unk"),
    (PLAIN.replace('"cost": 1', '"cost": -1'), "streams[0].path[0].cost: this cannot be negative"),
    (PLAIN.replace('"cost": 1', '"cost": NaN'), "streams[0].path[0].cost: this must be a number"),
    (PLAIN.replace('"cost": 1', '"cost": true'), "streams[0].path[0].cost: this should be a num"),
    (PLAIN.replace('"cost": 1', '"cost": 1, "Cost": 2'), "cost: this name appears twice"),
    (PLAIN.replace('"capacity": 1', '"capacity": -1'), "nodes.A.capacity: this cannot be neg"),
    (PLAIN.replace('"weight"', '"wieght"'), "streams[0].wieght: there is no such setting"),
    (PLAIN.replace('"max_rate": 2, ', ""), "streams[0].max_rate: this setting is missing"),
    (PLAIN.replace('"weight": 1', '"mean_rate": 3'), "streams[0].mean_rate: this must be over 0"),
    (with_paths("ABA"), "the nodes form a cycle, A -> B -> A"),
    (with_paths("AB", "BC", "CA"), "streams[2].path[1]: the nodes form a cycle"),
    (with_paths("AB", split=["C", "A"]), "streams[0].split[1].path[0]: the nodes form a cycle"),
    (with_paths("A", split=["Z"]), "streams[0].split[0].path[0].node"),
    (with_paths("A", "A"), "streams[1].name: 'A' is used twice"),
    (with_paths(), "streams: this cannot be empty"),
    (with_paths(*("A" * n for n in range(1, 258))), "at most 256 streams and branches"),
    ('{"version": 2, "graph": []}', "version: this release reads version 1"),
    ('{"nodes":\n}', "line 2, column 1: this is not JSON"),
    ("[]", "content: this should be an object"),
    ("[" * 100_000, "content: this is not JSON"),
    (" " * 2**20 + PLAIN, "at most 1 MiB"),
]


@pytest.mark.parametrize(("content", "message"), WRONG, ids=[message for _, message in WRONG])
def test_a_wrong_model_is_refused_with_its_place(load, content, message):
    with pytest.raises(InputError, match=r"model\.json, ") as refusal:
        load(content)
    assert message in str(refusal.value)
