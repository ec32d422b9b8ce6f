"""Plans that can be worked out by hand, the edges of a model, and the limits."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest

from approxsw.errors import InputError
from approxsw.lab.shedding.models import random_model, random_rates, two_node_chain
from approxsw.shedding.model import Model, Operator, Stream
from approxsw.shedding.planners import PLANNERS, make_planner
from approxsw.shedding.point_quadtree import PointQuadtree
from approxsw.shedding.table import PlanTooLargeError
from benchmarks import shedding as bench
from benchmarks.measure import BenchSetup
from tests.shedding.oracle import checked_throughput

every_planner = pytest.mark.parametrize("name", PLANNERS)


def stream(name, weight=1, max_rate=2, **costs):
    return Stream(name, [Operator(node, cost) for node, cost in costs.items()], max_rate, weight)


CROSSED = Model({"A": 1, "B": 1}, [stream("x", A=1, B=3), stream("y", A=2, B=1)])
SHARED = Model({"A": 1}, [stream("dear", weight=3, A=1), stream("cheap", A=1)])


@every_planner
def test_nodes_that_plan_together_beat_the_first_planning_alone(name):
    # Alone, A would keep all of x and none of y, of which B could take a third.
    plan = make_planner(name, CROSSED, 0.001).lookup([1, 1])
    assert plan.keep == pytest.approx({"x": 0.2, "y": 0.4}, abs=0.002)
    assert plan.throughput == pytest.approx(0.6, abs=0.001)


@every_planner
def test_the_lighter_stream_is_shed_first(name):
    plan = make_planner(name, SHARED).lookup({"cheap": 2, "dear": 0.5})
    assert plan.keep == pytest.approx({"dear": 1, "cheap": 0.25}, abs=0.05)
    assert plan.load == pytest.approx({"A": 1})


@every_planner
@pytest.mark.parametrize("rates", [[0, 0], [0.1, 0.1], [0.2, 0.4], [1 / 3, 0]])
def test_without_overload_everything_is_kept(name, rates):
    assert make_planner(name, CROSSED).lookup(rates).keep == {"x": 1, "y": 1}


@every_planner
def test_a_model_that_cannot_be_overloaded_needs_no_table(name):
    planner = make_planner(name, Model({"A": 200}, [stream(f"s{n}", A=1) for n in range(100)]))
    assert planner.entries == 0
    assert set(planner.lookup([2] * 100).keep.values()) == {1}
    assert planner.lookup([4] * 100).load == {"A": 200}


@every_planner
def test_streams_that_do_not_compete_are_planned_apart(name):
    nodes = {f"n{n}": 1 for n in range(20)}
    streams = [stream(node, trunk=1, **{node: 1}) for node in nodes]
    plan = make_planner(name, Model({**nodes, "trunk": 40}, streams)).lookup([2, 0.3] * 10)
    assert list(plan.keep.values()) == [0.5, 1] * 10


@every_planner
def test_a_rate_over_max_rate_uses_the_capacity_that_there_is(name):
    model = Model({"A": 5}, [stream("x", max_rate=3, A=1), stream("y", max_rate=3, A=1)])
    planner = make_planner(name, model)
    assert planner.lookup([5, 0]).keep == {"x": 1, "y": 1}
    assert planner.lookup([50, 0]).keep == pytest.approx({"x": 0.1, "y": 1})


@every_planner
def test_a_node_without_capacity_stops_only_what_costs_it_something(name):
    streams = [stream("stopped", A=1, off=1), stream("free", off=0), stream("other", A=1)]
    plan = make_planner(name, Model({"A": 1, "off": 0}, streams)).lookup([1, 2, 2])
    assert plan.keep == {"stopped": 0, "free": 1, "other": 0.5}


@every_planner
def test_a_stream_without_weight_gets_what_is_left(name):
    model = Model({"A": 1}, [stream("idle", weight=0, A=1), stream("x", A=1)])
    plan = make_planner(name, model).lookup([2, 0.5])
    assert plan.keep == pytest.approx({"idle": 0.25, "x": 1})


@every_planner
@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_the_unit_of_the_rates_does_not_matter(name, unit):
    streams = [replace(s, max_rate=s.max_rate * unit) for s in CROSSED.streams]
    model, rates = Model({"A": unit, "B": unit}, streams), [unit, unit]
    plan = make_planner(name, model, 0.01).lookup(rates)
    assert checked_throughput(model, rates, plan) / unit >= 0.99 * 0.6


def test_solver_w_plans_less_where_rates_are_unlikely():
    skewed = two_node_chain(3)
    uniform = replace(skewed, streams=[replace(s, mean_rate=None) for s in skewed.streams])
    sizes = [make_planner("solver-w", model, 0.02).entries for model in (skewed, uniform)]
    assert sizes[0] != sizes[1]
    assert max(sizes) < make_planner("solver", skewed, 0.02).entries / 4


@pytest.mark.parametrize("seed", range(10))
def test_merging_upstream_gives_the_central_table(seed):
    model = random_model(rng := Random(seed))
    central, merged = (make_planner(name, model, 0.1) for name in ("c-fit", "d-fit"))
    rates = random_rates(rng, model)
    assert (merged.entries, merged.lookup(rates)) == (central.entries, central.lookup(rates))
    assert central.message_bytes == 0
    assert merged.message_bytes >= merged.entries


def test_the_point_quadtree_finds_what_a_full_search_does():
    rng = np.random.default_rng(0)
    entries, gains = rng.dirichlet(np.ones(4), 20_000), np.array([1, 1.1, 0.9, 1])
    index = PointQuadtree(entries, gains)
    for rates in rng.uniform(0, 0.6, (100, 4)):
        found = np.minimum(index.best(rates.tolist()), rates) @ gains
        assert found == pytest.approx((np.minimum(entries, rates) @ gains).max())


@every_planner
@pytest.mark.parametrize("streams", [7, 40])
def test_a_plan_past_the_size_limit_is_refused(name, streams):
    with pytest.raises(PlanTooLargeError, match=r"limit of \d.*larger epsilon"):
        make_planner(name, two_node_chain(streams), 1e-4)


@pytest.mark.parametrize(
    ("rates", "message"),
    [
        ([1], r"one rate for each stream \(x, y\)"),
        ([1, -1], "the rate of 'y'"),
        ([float("nan"), 1], "the rate of 'x'"),
        ({"z": 1}, "no stream named 'z'"),
    ],
)
def test_wrong_rates_are_refused(rates, message):
    with pytest.raises(InputError, match=message):
        make_planner("c-fit", CROSSED).lookup(rates)


def test_the_benchmark_has_figures_for_every_planner(tmp_path):
    figures = {
        f.name: f.median for f in bench.planners(BenchSetup(1, tmp_path, tmp_path), models=2)
    }
    assert all(figures[f"{name}, lookup, median model"] > 0 for name in PLANNERS)
