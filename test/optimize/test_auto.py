from dataclasses import replace

import numpy as np
import pytest
import torch
from support import toy_plant
from support.toy_plant import MIXED, bowl, cube, observed, run, trial

from bo_tuner.core import Objective, SimulationTable
from bo_tuner.optimize import History
from bo_tuner.optimize.gp import recommend
from bo_tuner.optimize.history import MOST_MODELLED
from bo_tuner.optimize.networks.emulator import Emulator
from bo_tuner.optimize.registry import make_strategy
from bo_tuner.optimize.strategy import Problem


def auto(space, table=None, seed=0):
    return make_strategy("auto", Problem(space, table, seed))


def test_with_a_simulator_it_walks_at_once_rarely_falls_and_finds_the_optimum():
    history = run(auto(cube(3), toy_plant.table(3)), 16)
    assert not history[0].fell
    assert sum(each.fell for each in history) <= 2
    assert history[recommend(cube(3), history).index].cost < 1.02


@pytest.mark.parametrize(
    "kept",
    [
        pytest.param({"cost": None, "features": {}, "summaries": (), "steadiness": None}, id="fell alone"),
        pytest.param(
            {"fell": None, "features": {}, "summaries": (), "steadiness": None}, id="cost alone, with penalties"
        ),
    ],
)
def test_any_one_column_of_a_users_table_helps(kept):
    assert not run(auto(cube(3), replace(toy_plant.table(3), **kept)), 1)[0].fell


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({"cost": None, "fell": None}, id="features alone"),
        pytest.param({"fell": np.ones(400, dtype=bool)}, id="every row fell"),
        pytest.param(
            {"cost": np.ones(400), "fell": None, "features": {}, "summaries": (), "steadiness": None},
            id="nothing varies",
        ),
    ],
)
def test_a_table_that_says_little_does_no_harm(changes):
    history = run(auto(cube(3), replace(toy_plant.table(3), **changes)), 16, bowl)
    assert min(each.cost for each in history) < 0.005


def test_a_table_of_two_rows_is_enough_to_run():
    history = run(auto(cube(3), toy_plant.table(3, rows=2)), 16, bowl)
    assert min(each.cost for each in history) < 0.01


def test_a_misleading_simulator_fades():
    history = run(auto(cube(2), toy_plant.table(2, centre=(0.75, 0.25))), 20)
    assert history[0].fell
    assert sum(not each.fell for each in history) >= 8


def test_without_a_simulator_it_solves_a_bowl_in_twenty_dimensions():
    assert min(each.cost for each in run(auto(cube(20)), 50, bowl)) < 0.02


def test_it_tunes_integers_and_choices():
    def plant(point):
        values = MIXED.decode(point)
        return observed(point, (point[0] - 0.3) ** 2 + abs(values["window"] - 8) / 9 + (values["mode"] != "stiff"))

    best = MIXED.decode(min(run(auto(MIXED), 25, plant), key=lambda each: each.cost).point)
    assert (best["window"], best["mode"]) == (8, "stiff")


def test_the_unit_and_offset_of_the_cost_do_not_matter():
    history = [trial(point) for point in toy_plant.table(3).points[:40]]
    rescaled = [observed(each.point, each.cost * 2.0**20 - 2.0**30, each.fell, each.metrics) for each in history]
    np.testing.assert_allclose(auto(cube(3)).propose(rescaled).point, auto(cube(3)).propose(history).point, atol=0.01)


def test_a_wild_cost_does_not_derail_it():
    history = [bowl(point) for point in np.random.default_rng(0).random((20, 3))]
    history.append(observed(np.full(3, 0.35), 1e9))
    assert bowl(auto(cube(3)).propose(history).point).cost < 0.03


def test_a_batch_spreads_out():
    strategy, history, batch = auto(cube(3)), [bowl(point) for point in np.random.default_rng(0).random((4, 3))], []
    for _ in range(4):
        batch.append(strategy.propose(history, pending=batch).point)
    assert min(np.linalg.norm(a - b) for index, a in enumerate(batch) for b in batch[:index]) > 0.05


def test_it_says_when_further_trials_will_not_pay_and_not_before():
    strategy = auto(cube(2))
    history = run(strategy, 30, bowl)
    assert strategy.propose(history[:10]).advice == ""
    assert "unlikely to pay" in strategy.propose(history).advice
    assert "All 30 trials fell" in strategy.propose([observed(each.point, each.cost, True) for each in history]).advice


def test_a_long_study_is_modelled_by_a_bounded_set_that_has_its_best_trials():
    history = [bowl(point) for point in np.random.default_rng(0).random((1000, 4))]
    kept = History.of(cube(4), history, Objective()).modelled
    assert len(kept) <= MOST_MODELLED
    assert kept.costs.min() == min(each.cost for each in history)
    assert auto(cube(4)).propose(history).prediction.cost < 0.5


def test_a_gait_score_steers_it_past_rows_that_survive_without_walking():
    points = np.random.default_rng(0).random((400, 2))
    gait = {"gait_score": 30 * np.exp(-((points[:, 0] - 0.6) ** 2) / 0.01)}
    survivors = SimulationTable(points, {}, None, points[:, 0] < 0.4)
    assert auto(cube(2), survivors).propose([]).point[0] > 0.7
    assert auto(cube(2), replace(survivors, features=gait, steadiness="gait_score")).propose([]).point[
        0
    ] == pytest.approx(0.6, abs=0.07)


def lottery():
    """A few rows walk, in no pattern that a network could learn."""
    rng = np.random.default_rng(0)
    points = rng.random((2000, 6))
    return SimulationTable(points, {}, None, (points[:, 0] < 0.5) | (rng.random(2000) > 0.2))


def test_where_chance_decides_it_keeps_to_rows_that_walked_even_after_falls():
    table = lottery()
    history = run(auto(cube(6), table), 5, lambda point: observed(point, None, True))
    assert all((table.points[~table.fell] == each.point).all(axis=1).any() for each in history)


def test_a_rows_own_outcome_counts_at_that_row_only():
    table = lottery()
    emulator, successes = Emulator(cube(6), table), table.points[~table.fell] - 0.5
    assert emulator.label_noise > 0.1
    assert (emulator(successes)[:, -1] == 0).all()
    assert (emulator(successes + 1e-6)[:, -1] == emulator.label_noise).all()
    np.testing.assert_allclose(emulator(table.points - 0.5), emulator.row_outputs, atol=1e-5)
    assert Emulator(cube(3), toy_plant.table(3)).label_noise == 0


@pytest.mark.parametrize("setting", [torch.inference_mode, lambda: torch.device("meta")], ids=["inference", "device"])
def test_the_host_programs_torch_settings_change_nothing(setting):
    history = [trial(point) for point in toy_plant.table(3).points[:40]]
    usual = auto(cube(3), toy_plant.table(3)).propose(history), recommend(cube(3), history)
    with setting():
        assert auto(cube(3), toy_plant.table(3)).propose(history).prediction == usual[0].prediction
        assert recommend(cube(3), history) == usual[1]
