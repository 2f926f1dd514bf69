"""What every strategy promises."""

import functools
import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import toy_plant
from support.toy_plant import MIXED, cube, observed, run, trial

from bo_tuner.core import BoTunerError, Dimension, SearchSpace
from bo_tuner.optimize.gp import recommend
from bo_tuner.optimize.registry import STRATEGIES, make_strategy
from bo_tuner.optimize.strategy import Problem

pytestmark = pytest.mark.parametrize("name", STRATEGIES)

WALKER = MIXED.snap(np.array([0.25, 0.7, 0.5, 0.5]))
POINTS = MIXED.snap(np.random.default_rng(1).random((9, 4)))
SIX_POINTS = SearchSpace((Dimension("n", 1, 3, whole=True), Dimension("on", 0, 1, False, True, (False, True))), {})


def strategy(name, **changes):
    return make_strategy(name, replace(Problem(MIXED, toy_plant.table(), seed=3, trials=12), **changes))


@functools.cache
def history_of(name):
    return run(strategy(name), 10)


def assert_sound(proposal, space=MIXED):
    assert proposal.point.shape == (len(space),)
    np.testing.assert_array_equal(proposal.point, space.snap(proposal.point))
    if (prediction := proposal.prediction) is not None:
        assert prediction.fall_chance is None or 0 <= prediction.fall_chance <= 1
        if prediction.cost is not None:
            assert -np.inf < prediction.cost_low <= prediction.cost <= prediction.cost_high < np.inf


def test_proposals_are_valid_and_new(name):
    points = np.array([each.point for each in history_of(name)])
    np.testing.assert_array_equal(points, MIXED.snap(points))
    assert len(np.unique(points, axis=0)) >= len(points) - (name == "auto")


def test_a_fresh_strategy_continues_a_study_exactly(name):
    history = history_of(name)
    resumed = strategy(name)
    for count in (9, 0, 5):
        np.testing.assert_array_equal(resumed.propose(history[:count]).point, history[count].point)


@pytest.mark.parametrize(
    "history",
    [
        pytest.param([observed(WALKER, cost) for cost in (1.0, 3.0, 2.0, 1.5, 0.5, 2.5)], id="one point, noisy"),
        pytest.param([observed(WALKER, 1.0, fell=bool(n % 2)) for n in range(6)], id="one point, falls at times"),
        pytest.param([observed(point, 0.0) for point in POINTS], id="equal costs"),
        pytest.param([observed(point, None, fell=True) for point in POINTS], id="only falls, no costs"),
        pytest.param([observed(p, -(10.0 ** (30 * n))) for n, p in enumerate(POINTS)], id="wild costs"),
        pytest.param([observed(p, 1e-14 * p[0], fell=p[1] > 0.6) for p in POINTS], id="tiny costs"),
        pytest.param([observed(p * [9, 9, 9, 1] - [4, 4, 4, 0], p[0]) for p in POINTS], id="narrowed bounds"),
    ],
)
def test_awkward_histories_get_a_sound_new_point(name, history):
    proposal = strategy(name).propose(history)
    assert_sound(proposal)
    assert not any(np.allclose(proposal.point, each.point) for each in history)


def test_open_and_skipped_points_are_not_offered(name):
    chooser, history = strategy(name), history_of(name)[:6]
    first = chooser.propose(history).point
    second = chooser.propose(history, pending=[first]).point
    third = chooser.propose(history, pending=[first], skipped=[second]).point
    opening = chooser.propose([], pending=[history[0].point]).point
    assert len(np.unique([first, second, third], axis=0)) == 3
    assert not np.array_equal(opening, history[0].point)


def test_max_step_holds_around_the_best_trial(name):
    chooser, history = strategy(name, max_step=0.05), [trial(WALKER)]
    for _ in range(3):
        best, point = history[recommend(MIXED, history).index].point, chooser.propose(history).point
        assert np.abs(point - best)[:2].max() <= 0.05 + 1e-9
        assert abs(MIXED.decode(point)["window"] - MIXED.decode(best)["window"]) <= 1
        history.append(trial(point))


def test_max_step_holds_around_a_baseline_that_fell(name):
    baseline = MIXED.snap(np.array([0.9, 0.1, 0.5, 0.5]))
    point = strategy(name, max_step=0.05, baseline=baseline).propose([trial(baseline)]).point
    assert np.abs(point - baseline)[:2].max() <= 0.05 + 1e-9


@functools.cache
def six_point_table():
    points = SIX_POINTS.snap(np.random.default_rng(0).random((30, 2)))
    return replace(toy_plant.table(rows=30), points=points, cost=points.sum(1), fell=None)


def test_a_small_discrete_space_outlasts_its_points(name):
    chooser = strategy(name, space=SIX_POINTS, table=six_point_table())
    history = run(chooser, 8, lambda point: observed(point, float(point.sum())))
    assert min(each.cost for each in history) == pytest.approx(1 / 6 + 1 / 4)
    every = np.unique(six_point_table().points, axis=0)
    np.testing.assert_array_equal(chooser.propose(history, skipped=list(every[:-1])).point, every[-1])
    with pytest.raises(BoTunerError, match="has been skipped"):
        chooser.propose(history, skipped=list(every))


def test_the_host_programs_generators_and_settings_are_left_alone(name):
    def state():
        numpy_state = np.random.get_state()
        generators = (random.getstate(), numpy_state[1].tobytes(), numpy_state[2], torch.get_rng_state().tolist())
        return (*generators, torch.get_num_threads(), torch.get_default_dtype(), torch.is_grad_enabled())

    threads = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        with torch.no_grad():
            before = state()
            proposal = strategy(name).propose(history_of(name)[:9])
            assert state() == before
    finally:
        torch.set_num_threads(threads)
    np.testing.assert_array_equal(proposal.point, history_of(name)[9].point)


def test_one_parameter_is_enough(name):
    one = replace(toy_plant.table(), points=toy_plant.table().points[:, :1])
    chooser = strategy(name, space=cube(1), table=one)
    history = [observed(np.array([x]), (x - 0.3) ** 2) for x in np.linspace(0, 1, 13)]
    assert_sound(chooser.propose(history), cube(1))
