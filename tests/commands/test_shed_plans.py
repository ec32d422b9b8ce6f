"""`approxsw shed plan` and `approxsw shed compare`."""

import json

import pytest

from tests.support.tools import ROOT

TWO_NODES, SPLIT = ROOT / "examples/shedding/two-nodes.json", ROOT / "examples/shedding/split.json"


def test_a_plan_as_json_has_local_plans_at_a_split(shell):
    stdout, _ = shell("shed", "plan", SPLIT, "--rates", "12,6", "--epsilon", 0.001, "--json")
    plan = json.loads(stdout)
    # The counter takes 8 clicks. The indexer takes 3 of those, and logs get the parser's rest.
    assert plan["keep"] == pytest.approx({"clicks": 8 / 12, "logs": 2 / 6}, abs=0.01)
    assert plan["local"] == pytest.approx({"clicks/totals": 1, "clicks/search": 3 / 8}, abs=0.01)
    assert plan["throughput"] == pytest.approx(4 * 4 + 1.5 + 2, rel=0.001)
    assert plan["load"] == pytest.approx({"parser": 10, "counter": 4, "indexer": 3}, abs=0.02)


def test_a_plan_as_text_keeps_names_as_text_and_notes_a_rate_past_the_model(shell):
    model = shell.write("model.json", TWO_NODES.read_text().replace('"x"', r'"x\u001b[2J"'))
    stdout, stderr = shell("shed", "plan", model, "--rates", "3,0", "--planner", "C-FIT")
    assert stdout.decode().splitlines()[1].split() == [r"x\x1b[2J", "11.1%"]
    assert r"x\x1b[2J is over its max_rate of 2" in stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["plan", "missing", "--rates", "1"], "cannot read the model missing"),
        (["plan", TWO_NODES, "--rates", "1;1"], "--rates takes numbers such as"),
        (["plan", TWO_NODES, "--rates", "1,1", "--planner", "best"], "one of solver, solver-w"),
        (["plan", TWO_NODES, "--rates", "1,1", "--epsilon", 5], "a share over 0 and under 1"),
        (
            ["plan", TWO_NODES, "--rates", "1,1", "--planner", "d-fit", "--epsilon", 1e-9],
            "Use a larger epsilon",
        ),
    ],
)
def test_wrong_input_is_refused(shell, arguments, message):
    assert message in shell("shed", *arguments, status=2)[1]


def test_only_the_solvers_need_scipy(shell):
    shell.write("scipy.py", "raise ModuleNotFoundError(name='scipy')")
    arguments = ("shed", "plan", TWO_NODES, "--rates", "1,1")
    assert "pip install 'approxsw[shed]'" in shell(*arguments, status=2)[1]
    assert b"Weighted throughput" in shell(*arguments, "--planner", "d-fit")[0]


def test_compare_measures_every_planner_and_marks_what_is_too_large(shell):
    sweeps = ("--epsilons", "0.02,0.2", "--streams", "2,12")
    stdout, _ = shell("shed", "compare", TWO_NODES, "-o", "out", *sweeps)
    assert stdout.count(b"too large") == 4
    assert shell.read("out/planners.png").startswith(b"\x89PNG")
    points = shell.report("out/results.json")["points"]
    fine, coarse, _, refused = (point for point in points if point["planner"] == "d-fit")
    assert fine["entries"] > coarse["entries"] and fine["message_bytes"] > coarse["message_bytes"]
    assert (len(points), refused["streams"], refused["entries"]) == (16, 12, None)
