"""What the strategies make of constraints, grids, refusals, requirements and conditions."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import toy_plant
from support.toy_plant import MIXED, cube, run

from bo_tuner.config.loader import load_config
from bo_tuner.core import Objective, Outcome, Requirement, SimulationTable
from bo_tuner.core.expression import parse
from bo_tuner.datasets.sobol_design import SobolDesign
from bo_tuner.optimize import coordinates
from bo_tuner.optimize.gp import recommend
from bo_tuner.optimize.registry import STRATEGIES, make_strategy
from bo_tuner.optimize.strategy import Observation, Problem

LIMITED = Objective((Requirement("peak", 1.0),))
THREE = Objective(conditions=("light", "usual", "heavy"))


def space_of(parameters, **sections):
    return load_config({"parameters": parameters, **sections}).space


@pytest.mark.parametrize("name", STRATEGIES)
def test_every_strategy_keeps_the_constraints(name):
    space = replace(MIXED, constraints=(parse("gain >= rate / 5"), parse("window != 5 and gain + window < 8")))
    problem = Problem(space, toy_plant.table(), seed=1, trials=7, max_step=0.3)
    for trial in run(make_strategy(name, problem), 7):
        assert space.objection(space.decode(trial.point)) is None


@given(st.integers(-50, 50), st.integers(1, 40), st.integers(1, 30), st.sampled_from([1, 100, 10**4]), st.floats(0, 1))
def test_a_grids_values_are_those_that_a_person_would_write(first, step, count, divisor, unit):
    bounds = {"min": first / divisor, "max": (first + count * step + step / 2) / divisor, "step": step / divisor}
    space = space_of({"kd": bounds | {"log": first > 0 and count % 2 == 0}})
    value = space.decode([unit])["kd"]
    assert value in [(first + index * step) / divisor for index in range(count + 1)]
    assert space.decode(space.encode({"kd": value})) == {"kd": value}


def test_numbers_among_choices_keep_their_order():
    space = space_of({"taps": {"choices": [16, 2, 8, 4]}, "mode": {"choices": ["a", "b", "c"]}})
    columns = coordinates(space, np.array([space.encode({"taps": taps, "mode": "a"}) for taps in (2, 4, 8, 16)]))
    assert columns.shape[1] == 4
    assert (np.diff(columns[:, 0]) > 0).all()


def test_simulated_points_fill_what_the_constraints_leave_evenly():
    space = space_of({"a": {"min": 0, "max": 1}, "b": {"min": 0, "max": 1}}, constraints=["a <= b / 2"])
    points = SobolDesign(space).points(np.arange(1024))
    assert space.feasible(points).all()
    np.testing.assert_allclose(points.mean(axis=0), [1 / 6, 2 / 3], atol=0.02)
    np.testing.assert_array_equal(SobolDesign(space).points(np.array([7, 900])), points[[7, 900]])


def test_a_region_too_small_to_draw_is_reached_from_the_baseline():
    names = [f"k{index}" for index in range(12)]
    space = space_of(
        {name: {"min": 0, "max": 13} for name in names},
        constraints=[" < ".join(names)],
        baseline={name: index + 1 for index, name in enumerate(names)},
    )
    points = SobolDesign(space).points(np.arange(64))
    assert space.feasible(points).all()
    assert len(np.unique(points, axis=0)) == 64


@pytest.mark.parametrize(("name", "most"), [("auto", 8), ("se", 30)])
def test_refusals_are_learnt(name, most):
    strategy, skipped = make_strategy(name, Problem(cube(2), seed=0, trials=12)), []
    history = [toy_plant.observed(np.array([0.2, 0.9]), 0.4)]
    while len(history) < 12 and len(skipped) <= most:
        point = strategy.propose(history, (), skipped).point
        if point[0] > point[1]:
            skipped.append(point)
        else:
            history.append(toy_plant.observed(point, ((point - [0.6, 0.4]) ** 2).sum()))
    assert len(history) == 12
    assert min(trial.cost for trial in history) < 0.05


def limited(point):
    """The more of each gain the better, until the peak passes 1 where they sum to 1."""
    return Observation(
        point, Outcome(float(np.sum((1 - point) ** 2)), metrics={"peak": float(0.4 + 0.6 * point.sum())})
    )


def tuned(problem, plant, history):
    strategy = make_strategy("auto", problem)
    while len(history) < problem.trials:
        proposal = strategy.propose(history)
        history.append(plant(proposal.point, *filter(None, [proposal.condition])))
    return history, history[recommend(problem.space, history, problem.objective).index]


@pytest.mark.parametrize("start", [(0.1, 0.2), (0.8, 0.8)], ids=["inside", "beyond"])
def test_auto_ends_just_inside_a_requirement(start):
    history, best = tuned(Problem(cube(2), trials=18, objective=LIMITED), limited, [limited(np.array(start))])
    assert 0.9 < best.metrics["peak"] <= 1
    assert best.cost < 0.62
    assert sum(trial.metrics["peak"] > 1 for trial in history) <= (2 if start[0] < 0.5 else 7)


def test_auto_knows_a_requirement_from_the_simulator_before_any_trial():
    points = np.random.default_rng(0).random((256, 2))
    rows = [limited(point) for point in points]
    excess = np.array([[row.metrics["peak"] - 1] for row in rows])
    table = SimulationTable(points, {}, np.array([row.cost for row in rows]), np.zeros(256, bool), excess=excess)
    proposal = make_strategy("auto", Problem(cube(2), table, objective=LIMITED)).propose([])
    assert limited(proposal.point).metrics["peak"] < 1
    assert proposal.prediction.unmet_chances["peak"] < 0.4


@pytest.mark.parametrize(("over", "optimum"), [("worst", 0.5), ("mean", 0.45)])
def test_auto_serves_every_condition_in_few_changes(over, optimum):
    def plant(point, condition):
        wanted = {"light": 0.3, "usual": 0.35, "heavy": 0.7}[condition]
        return Observation(point, Outcome(1 + 5 * float((point[0] - wanted) ** 2 + (point[1] - 0.6) ** 2)), condition)

    objective, start = replace(THREE, over_conditions=over), np.array([0.15, 0.2])
    history, best = tuned(
        Problem(cube(2), trials=26, objective=objective), plant, [plant(start, name) for name in THREE.conditions]
    )
    np.testing.assert_allclose(best.point, [optimum, 0.6], atol=0.08)
    assert {trial.condition for trial in history if (trial.point == best.point).all()} == set(THREE.conditions)
    assert sum(a.condition != b.condition for a, b in itertools.pairwise(history)) <= 13


def test_another_strategy_runs_each_point_under_every_condition_also_in_a_batch():
    strategy, history, pending = make_strategy("random", Problem(cube(2), trials=9, objective=THREE)), [], []
    for _ in range(3):
        batch = [strategy.propose(history, pending)]
        batch.append(strategy.propose(history, [batch[0].point]))
        history += [Observation(each.point, Outcome(1.0), each.condition) for each in batch]
    assert [trial.condition for trial in history] == ["light", "usual", "heavy", "usual", "light", "heavy"]
    assert len({trial.point.tobytes() for trial in history}) == 2
