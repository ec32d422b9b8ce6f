import json

from approxsw.lab import workload
from tests.support.jobs import sequential

# The link would take 6 s for these.
TEXTS = ["".join(f"{task}{n:099}\n" for n in range(3600)) for task in range(2)]
TOPOLOGY = {
    "switches": {"s1": {"hosts": 3}, "s2": {"hosts": 1}},
    "links": [["s1", "s2", {"bandwidth": 1}]],
}


def overloaded(shell, switch, *options):
    workload.write_inputs(TEXTS, shell.folder / "in")
    topology = shell.write("slow.json", json.dumps(TOPOLOGY))
    options += "--switch", switch, "--topology", topology, "--report", "report.json"
    return shell("run", "in", "-o", "out", "--shed", *options)[1]


def test_sums_are_scaled_back_and_can_be_completed(shell, switch):
    assert "The sums are scaled back" in overloaded(shell, switch, "--intervals")
    report = shell.report()
    assert not report["exact"] and not report["proxied_tasks"]
    assert report["total"]["value"] == 7200
    assert report["keys"] == 7200 - report["shed"]["records"]
    shell("complete", "report.json")
    assert shell.read("out") == sequential(*TEXTS)


def test_a_reducer_gets_a_subset(shell, switch):
    said = overloaded(shell, switch, "--mapper", "cat", "--reducer", "cat")
    assert said.startswith("Approximate") and "from a subset" in said
    lines = shell.read("out").decode().split()
    assert set(lines) < set("".join(TEXTS).split())
    assert len(lines) == 7200 - shell.report()["shed"]["records"]
