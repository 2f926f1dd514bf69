from dataclasses import replace

import numpy as np
import pytest
from support import toy_plant
from support.toy_plant import bowl, cube, observed, run

from bo_tuner.core import SimulationTable
from bo_tuner.optimize.baselines.designs import maximin_latin_hypercube
from bo_tuner.optimize.baselines.ite import draw_map
from bo_tuner.optimize.gp import hyperparameters
from bo_tuner.optimize.registry import make_strategy
from bo_tuner.optimize.strategy import Problem
from bo_tuner.optimize.table_rows import RowSampler


def two_regions():
    """The simulator walks in a large region and a small one. The robot walks only in the small one."""
    points = np.random.default_rng(0).random((1500, 2))
    large, small = points[:, 0] < 0.35, np.linalg.norm(points - 0.85, axis=1) < 0.1
    scores = np.where(large | small, 50.0, 0.0) + np.random.default_rng(1).random(1500)

    def robot(point):
        if np.linalg.norm(point - 0.85) < 0.1:
            return observed(point, 1.0, False, {"gait_score": 50.0})
        return observed(point, 100.0, True, {"gait_score": 0.5})

    return SimulationTable(points, {"gait_score": scores}), robot


@pytest.mark.parametrize("name", ["dog_adjusted", "dog_adjusted_v2"])
def test_an_adjusted_kernel_leaves_a_region_that_walks_only_in_simulation(name):
    table, robot = two_regions()
    history = [robot(np.array(point)) for point in ([0.6, 0.5], [0.1, 0.2], [0.2, 0.8], [0.3, 0.5], [0.9, 0.2])]

    def successes(strategy):
        choosers = (make_strategy(strategy, Problem(cube(2), table, seed)) for seed in range(4))
        return sum(not robot(chooser.propose(history).point).fell for chooser in choosers)

    assert successes(name) == 4
    assert successes("dog") <= 1


@pytest.mark.parametrize("name", ["dog", "trajnn", "cost_prior", "ite", "sim_ranking"])
def test_a_right_simulator_gives_a_walk_within_three_trials(name):
    for seed in range(3):
        history = run(make_strategy(name, Problem(cube(3), toy_plant.table(3), seed)), 3)
        assert not all(each.fell for each in history)


@pytest.mark.parametrize(("name", "trials"), [("se", 16), ("matern_lcb", 16), ("hybrid", 30), ("cmaes", 150)])
def test_the_uninformed_methods_find_a_bowls_bottom(name, trials):
    assert min(each.cost for each in run(make_strategy(name, Problem(cube(2))), trials, bowl)) < 5e-4


def test_hybrid_hands_over_to_cma_es_only_when_the_model_stops_predicting():
    points = np.random.default_rng(0).random((22, 2))
    learning = sorted(map(bowl, points), key=lambda each: -each.cost)
    noise = [observed(point, cost) for point, cost in zip(points, np.random.default_rng(1).random(22), strict=True)]
    hybrid = make_strategy("hybrid", Problem(cube(2)))
    assert hybrid.propose(learning).prediction is not None
    assert hybrid.propose(noise).prediction is None


@pytest.mark.parametrize("name", ["se", "auto"])
def test_a_proposal_survives_every_fit_failing(name, monkeypatch):
    monkeypatch.setattr(hyperparameters, "_minimise", lambda *_: None)
    history = [bowl(point) for point in np.random.default_rng(0).random((12, 2))]
    assert bowl(make_strategy(name, Problem(cube(2))).propose(history).point).cost < 0.1


def test_sim_ranking_judges_a_repeated_point_by_its_mean_and_its_falls():
    points = np.array([[0.1], [0.1], [0.5], [0.5], [0.9], [0.9]])
    table = SimulationTable(points, {}, np.array([0, 9, 2, 3, -5, np.nan]), np.arange(6) == 5)
    history = run(make_strategy("sim_ranking", Problem(cube(1), table)), 3, bowl)
    assert [each.point[0] for each in history] == [0.5, 0.1, 0.9]


@pytest.mark.parametrize("name", ["dog", "trajnn_adjusted", "ite", "sim_ranking"])
def test_only_the_offered_rows_are_proposed(name):
    table, rows = toy_plant.table(3), np.arange(0, 400, 2)
    history = run(make_strategy(name, replace(Problem(cube(3), table), rows=rows)), 5)
    assert all((table.points[rows] == each.point).all(axis=1).any() for each in history)


def test_the_map_has_one_of_the_best_five_per_cell_and_prefers_walkers():
    duty = np.repeat([[0.5, 0.5], [0.51, 0.9]], 10, axis=0)
    costs, fell = np.arange(20.0), np.arange(20) >= 12
    drawn = np.array([draw_map(duty, costs, fell, np.random.default_rng(seed)) for seed in range(60)])
    assert (set(drawn[:, 0]), set(drawn[:, 1])) == ({0, 1, 2, 3, 4}, {10, 11})


def test_a_latin_hypercube_has_one_point_in_every_slice():
    slices = np.sort((maximin_latin_hypercube(10, cube(4), seed=1) * 10).astype(int), axis=0)
    np.testing.assert_array_equal(slices.T, [np.arange(10)] * 4)


def test_rare_behaviour_is_among_the_candidates():
    scores = np.where(np.arange(100_000) < 100, np.linspace(10, 80, 100_000 // 1000).repeat(1000), 0.0)
    drawn = RowSampler(scores[:, None], np.arange(100_000)).draw(2000, np.random.default_rng(0))
    assert (drawn < 100).sum() > 90
