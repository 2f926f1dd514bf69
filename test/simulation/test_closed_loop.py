import numpy as np
import pytest
from support.live_loop import live_outcome

from bo_tuner.measure.scorer import Scorer
from bo_tuner.simulation.closed_loop import ClosedLoop
from bo_tuner.study.preflight import load_study

LEVEL = ("robot.fidelity=full", "robot.disturb.terrain=0")


def outcome(study, *overrides, **parameters):
    config = load_study(study, overrides)
    return Scorer(config).measure(ClosedLoop(config).run(parameters, 0))


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[n].values, second[n].values) for n in first)


@pytest.mark.parametrize("fidelity", ["full", "noisy"])
def test_reactive_defaults_complete_the_profile_with_little_saturation(fidelity):
    result = outcome("atrias_5d", f"robot.fidelity={fidelity}")
    assert not result.fell
    assert result.metrics["steps"] == 50
    assert result.metrics["saturated_share"] < 0.05


def test_each_fidelity_walks_in_its_own_way():
    results = [outcome("atrias_9d", f"robot.fidelity={name}") for name in ("full", "simple_gears", "no_boom", "noisy")]
    assert not any(result.fell for result in results)
    assert len({round(result.cost, 4) for result in results}) == 4


def test_a_higher_speed_gain_tracks_the_profile_better():
    assert outcome("atrias_5d", *LEVEL, speed_gain=0.2).cost < outcome("atrias_5d", *LEVEL).cost


def test_a_fall_ends_the_rollout():
    config = load_study("atrias_5d")
    trace = ClosedLoop(config).run({"speed_gain": 1.0, "swing_time": 0.1}, 0)
    result = Scorer(config).measure(trace)
    assert result.fell
    assert trace["x"].time[-1] <= result.metrics["duration"] + 0.02


@pytest.mark.parametrize(("study", "speed"), [("atrias_vnmc", 1.0), ("biped_nmc", 1.3)])
def test_the_muscle_policies_walk_for_30_seconds(study, speed):
    metrics = (result := outcome(study, *LEVEL)).metrics
    assert not result.fell
    assert metrics["duration"] == pytest.approx(30)
    assert metrics["mean_speed"] == pytest.approx(speed, abs=0.1)
    assert 40 < metrics["steps"] < 60


@pytest.mark.parametrize("study", ["atrias_5d", "biped_nmc"])
def test_the_feet_carry_the_weight_on_average(study):
    trace = ClosedLoop(load_study(study, LEVEL)).run({}, 0, 10.0)
    assert np.mean(trace["left_load"].values + trace["right_load"].values) == pytest.approx(1.0, abs=0.05)


def test_the_biped_crosses_rough_ground_with_wrong_masses():
    assert not outcome("biped_nmc").fell


@pytest.mark.parametrize(
    ("study", "overrides"),
    [("atrias_5d", []), ("atrias_vnmc", ["trial.duration=5"]), ("biped_nmc", ["trial.duration=10"])],
)
def test_the_live_path_gives_the_cost_of_a_rollout(study, overrides):
    config = load_study(study, overrides)
    live, bulk = live_outcome(config, {}, 7), Scorer(config).measure(ClosedLoop(config).run({}, 7))
    assert not bulk.fell
    assert live.cost == pytest.approx(bulk.cost, abs=1e-6)
    assert live.metrics == pytest.approx(bulk.metrics, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("study", ["atrias_5d", "biped_nmc"])
def test_a_rollout_does_not_depend_on_those_before_it(study):
    loop = ClosedLoop(config := load_study(study))
    first = loop.run({}, 1, 1.0)
    loop.run(config.space.decode(np.ones(len(config.space))), 2)
    assert same(first, loop.run({}, 1, 1.0))


@pytest.mark.parametrize("fidelity", ["full", "noisy"])
def test_sharing_the_hand_over_changes_nothing(fidelity):
    config = load_study("atrias_vnmc", [f"robot.fidelity={fidelity}"])
    used, other = ClosedLoop(config), config.space.decode(np.full(50, 0.3))
    used.run(other, 1, 4.0)
    for seed in (1, 2):
        assert same(used.run({}, seed, 4.0), ClosedLoop(config).run({}, seed, 4.0))


def test_every_vnmc_parameter_has_an_effect_on_some_gait():
    config = load_study("atrias_vnmc")
    loop, idle = ClosedLoop(config), config.space.names
    gaits = [config.space.decode(point) for point in np.random.default_rng(0).random((4, 50))]
    # Few gaits straighten the knee enough for its guard, so one has a wide and gentle guard.
    gaits.append(loop.policy.defaults | {"knee_guard_margin": 1.0, "knee_guard_vasti": 0.1, "knee_guard_biceps": 0.1})
    for gait in gaits:
        reference = loop.run(gait, 0, 4.5)
        idle = [name for name in idle if same(reference, loop.run(gait | {name: 1.1 * gait[name]}, 0, 4.5))]
    assert idle == []


def test_a_simulator_knows_nothing_of_the_trials_plant():
    changed = load_study("atrias_5d", ["optimizer.seed=5", "robot.disturb.mass_scale=1.2"])
    traces = [ClosedLoop(config, fidelity="noisy").run({}, 0, 0.5) for config in (load_study("atrias_5d"), changed)]
    assert same(*traces)
    assert not same(traces[0], ClosedLoop(load_study("atrias_5d")).run({}, 0, 0.5))
