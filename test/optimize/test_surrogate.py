import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.toy_plant import MIXED, cube, observed

from bo_tuner.optimize.gp import Surrogate, recommend

RNG = np.random.default_rng(0)


def bowl(points):
    return 1 + 4 * ((points[..., :2] - 0.3) ** 2).sum(-1)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.floats(0, 1), st.floats(-1e9, 1e9), st.booleans()), max_size=8))
def test_a_fall_is_never_recommended(trials):
    history = [observed(np.array([x]), cost, fell) for x, cost, fell in trials]
    best = recommend(cube(1), history)
    assert (best is None) == all(each.fell for each in history)
    if best:
        assert not history[best.index].fell
        assert best.cost_low <= best.cost <= best.cost_high


@pytest.mark.parametrize("count", [1, 2, 3, 5, 30])
def test_without_noise_the_lowest_cost_is_recommended(count):
    points = np.random.default_rng(count).random((count, 3))
    best = recommend(cube(3), [observed(point, bowl(point)) for point in points])
    assert best.index == bowl(points).argmin()
    assert best.cost_low <= bowl(points).min() <= best.cost_high


def test_one_lucky_trial_does_not_beat_a_point_that_is_good_every_time():
    steady = [observed(np.array([0.2]), cost) for cost in (1.0, 1.1, 0.9, 1.05)]
    lucky = [observed(np.array([0.8]), cost) for cost in (2.0, 0.5, 2.2, 1.9)]
    assert recommend(cube(1), steady + lucky).index < 4


def test_a_glitch_among_its_neighbours_is_not_recommended():
    points = np.random.default_rng(2).random((40, 2))
    history = [observed(p, bowl(p) + 0.02 * np.random.default_rng(n).normal()) for n, p in enumerate(points)]
    history.append(observed(points[bowl(points).argmax()] - 0.01, 0.0))
    assert bowl(history[recommend(cube(2), history).index].point) < 1.1


def test_a_trial_that_went_over_a_cliff_is_not_excused_as_a_glitch():
    history = [
        observed(np.array([x]), 1.0 + x) for x in np.random.default_rng(0).permutation(np.linspace(0.05, 1.0, 20))
    ]
    history.append(observed(np.array([0.0]), 2.0))
    assert history[recommend(cube(1), history).index].cost == 1.05


def test_a_point_that_mostly_falls_loses_to_one_nearly_as_good():
    risky = [observed(np.array([0.9]), 1.0), *[observed(np.array([0.9]), None, True)] * 4]
    others = [observed(np.array([x]), 1.05 + abs(x - 0.4)) for x in (0.0, 0.1, 0.25, 0.4, 0.5)]
    assert (risky + others)[recommend(cube(1), risky + others).index].cost in (1.05, pytest.approx(1.15))


def test_predictions_and_importance_follow_the_trials():
    points = MIXED.snap(np.random.default_rng(3).random((60, 4)))
    model = Surrogate(MIXED, [observed(p, 5 + p[0], fell=bool(p[1] > 0.7)) for p in points])
    predicted = model.predict(np.array([[0.2, 0.2, 0.5, 0.5], [0.6, 0.95, 0.5, 0.5]]))
    assert predicted.cost == pytest.approx([5.2, 5.6], abs=0.02)
    assert predicted.fall_chance[0] < 0.1 < 0.7 < predicted.fall_chance[1]
    importance = model.importance()
    assert importance.sum() == pytest.approx(1)
    assert importance[:2].min() > 3 * importance[2:].max()


def test_before_any_walk_there_is_a_fall_chance_but_no_cost():
    predicted = Surrogate(cube(2), [observed(np.full(2, 0.5), None, True)]).predict(np.full((1, 2), 0.5))
    assert np.isnan(predicted.cost[0])
    assert predicted.fall_chance[0] > 0.5
