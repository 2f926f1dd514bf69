"""`auto` from gains that work: its steps, its bound on risk, and what it recommends."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.toy_plant import cube, observed

from bo_tuner.bench.runs import run_once
from bo_tuner.bench.tuning.tasks import TuningTask
from bo_tuner.core import Dimension, SearchSpace
from bo_tuner.optimize.auto.strategy import Auto
from bo_tuner.optimize.coordinates import Stretch
from bo_tuner.optimize.gp import Surrogate, recommend
from bo_tuner.optimize.strategy import IGNORED_PARAMETERS, Problem

START = np.array([0.6, 0.5, 0.55])
SPACE = replace(cube(3), baseline=cube(3).decode(START))


def bowl(point):
    return 1 + float(((point - 0.35) ** 2).sum())


def tune(plant, trials, seed=0, earlier=(), space=SPACE, **settings):
    """`plant(point, number)` gives a trial. Returns today's trials, and the proposals after the first."""
    auto, history, proposals = Auto(Problem(space, None, seed, trials, **settings)), [plant(START, 0)], []
    for number in range(1, trials):
        proposals.append(auto.propose([*earlier, *history]))
        history.append(plant(proposals[-1].point, number))
    return history, proposals


def noisy(noise, drift=0.0, cost=bowl, seed=0):
    rng = np.random.default_rng(seed)
    return lambda point, number: observed(point, cost(point) + drift * number + rng.normal(0, noise))


@settings(max_examples=60)
@given(st.floats(-1e4, 1e4), st.floats(1e-3, 1e6), st.floats(0, 1), st.booleans())
def test_a_stretch_keeps_order_and_can_be_undone(low, width, share, log):
    low = abs(low) + 1e-3 if log else low
    dimension = Dimension("gain", low, low + width, log=log)
    stretch = Stretch(SearchSpace((dimension,), {}, (), {"gain": float(dimension.from_unit(share))}))
    points = np.linspace(0, 1, 9)[:, None]
    assert (np.diff(stretch(points), axis=0) > 0).all()
    np.testing.assert_allclose(stretch.inverse(stretch(points)), points, atol=1e-6)


@pytest.mark.parametrize("top", [20, 1000, 1e8])
def test_the_first_step_scales_with_the_baseline_and_not_with_the_bounds(top):
    baseline = {"kp": 8.0, "ki": 1.0, "kd": 0.5}
    space = SearchSpace(tuple(Dimension(name, 0.0, top) for name in baseline), {}, (), baseline)
    second = space.decode(Auto(Problem(space)).propose([observed(space.encode(baseline), 1.0)]).point)
    assert 0.03 < max(abs(second[name] / gain - 1) for name, gain in baseline.items()) < 0.5


@pytest.mark.parametrize("max_risk", [0.01, 0.1])
def test_no_proposal_is_riskier_than_the_riskiest_success_by_more_than_max_risk(max_risk):
    def plant(point, _):
        return observed(point, None, True) if point[0] < 0.5 else observed(point, bowl(point))

    history, proposals = tune(plant, 14, max_risk=max_risk)
    for count, proposal in enumerate(proposals, 1):
        successes = np.array([each.point for each in history[:count] if not each.fell])
        usual = Surrogate(SPACE, history[:count]).predict(successes).fall_chance.max()
        assert proposal.prediction.fall_chance <= usual + max_risk + 1e-6


def test_the_bound_does_not_trap_it_on_a_small_grid():
    space = SearchSpace(tuple(Dimension(name, 0, 2, whole=True, choices=tuple("xyz")) for name in "abc"), {})
    auto, history = Auto(Problem(space, trials=30, max_risk=0.01)), []
    for _ in range(30):
        history.append(observed(point := auto.propose(history).point, bowl(point)))
    assert np.unique([each.point for each in history], axis=0, return_counts=True)[1].max() <= 3


def test_margins_find_a_limit_with_fewer_falls():
    def plant(with_margin):
        def trial(point, _):
            room = point[0] - 0.45
            metrics = {"margin_tilt": room} if with_margin else {}
            return observed(point, None, True) if room <= 0 else observed(point, bowl(point), False, metrics)

        return trial

    falls = [sum(each.fell for seed in range(3) for each in tune(plant(told), 16, seed)[0]) for told in (True, False)]
    assert falls[0] < falls[1]


def test_a_pd_joint_gets_near_its_optimum_in_twelve_trials():
    runs = [run_once(TuningTask("joint", 12), "auto", None, seed) for seed in range(1000, 1006)]
    assert np.median([run.details["recommended"] / run.details["optimum"] for run in runs]) < 1.1


def test_noise_alone_seldom_unseats_the_baseline():
    def is_kept(seed):
        rng = np.random.default_rng(seed)
        points = [START, *(START + rng.normal(0, 0.1, (14, 3))), START]
        return recommend(SPACE, [observed(point, rng.normal(1, 0.1)) for point in points]).is_baseline

    assert sum(map(is_kept, range(20))) >= 10


@pytest.mark.parametrize("runs", ["SFFF", "SSSFF", "FSF"])
def test_a_point_that_keeps_falling_is_not_recommended_however_cheap(runs):
    faller = [observed(START - 0.1, None, True) if run == "F" else observed(START - 0.1, 0.01) for run in runs]
    assert recommend(SPACE, [observed(START, 1.0), *faller]).is_baseline
    assert recommend(SPACE, faller) is None


def test_the_last_trials_confirm_a_noisy_winner_and_not_a_repeatable_one():
    distinct = [len({each.point.tobytes() for each in tune(noisy(noise), 25)[0]}) for noise in (0.05, 0.0)]
    assert distinct[0] < distinct[1] == 25


def test_a_cost_too_good_to_believe_runs_again_and_then_counts():
    points, rng = np.random.default_rng(2).random((40, 2)), np.random.default_rng(0)
    history = [observed(point, bowl(point) + rng.normal(0, 0.02)) for point in points]
    history.append(observed(points[7] + 0.005, 0.3))
    assert recommend(cube(2), history).index != 40
    np.testing.assert_array_equal(Auto(Problem(cube(2), trials=80)).propose(history).point, history[40].point)
    assert recommend(cube(2), [*history, observed(history[40].point, 0.31)]).index == 40


@pytest.mark.parametrize("drift", [0.0, 0.01, 0.03])
def test_drift_is_measured_and_told_and_misleads_no_recommendation(drift):
    history, proposals = tune(noisy(0.003, drift), 25)
    best = recommend(SPACE, history)
    assert bowl(history[best.index].point) - 1 < (bowl(START) - 1) / 4
    assert best.drift == pytest.approx(drift, rel=0.3)
    assert any("drift" in each.advice for each in proposals) == bool(drift)
    assert IGNORED_PARAMETERS not in [each.advice for each in proposals]


def test_costs_that_are_only_noise_are_noticed():
    runs = (tune(noisy(0.01, cost=lambda _: 1.0, seed=seed), 25, seed)[1] for seed in range(8))
    assert any(each.advice == IGNORED_PARAMETERS for proposals in runs for each in proposals)


@pytest.mark.parametrize("unit", [1.0, 0.1])
def test_carried_trials_shorten_the_way_in_any_unit_and_are_not_recommended(unit):
    old, _ = tune(noisy(0.0, cost=lambda point: unit * bowl(point - 0.02)), 20)
    earlier = [replace(each, is_extra=True, is_carried=True) for each in old]
    informed, alone = (tune(noisy(0.0), 4, earlier=known)[0] for known in (earlier, ()))
    assert min(each.cost for each in informed) < 1.02 < min(each.cost for each in alone)
    assert recommend(SPACE, earlier) is None
    assert recommend(SPACE, earlier + informed).index >= len(earlier)
