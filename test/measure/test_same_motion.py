"""The same motion gets the same cost, or none, however it is named, sampled or reported."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bo_tuner import InputError, Trace
from bo_tuner.config.loader import load_config
from bo_tuner.measure.scorer import CostError, Scorer

TIME = np.arange(201) / 50
GOAL = {"on_start": [{"goal": "/go"}]}
OUT_AND_BACK = [{"speed": 0.4, "seconds": 2}, {"speed": -0.4, "seconds": 2}]


def scorer(**trial):
    return Scorer(load_config({"parameters": {"p": {"min": 0, "max": 1}}, "trial": {"duration": 4} | trial}))


def rms(trace, *names, end=None, **trial):
    return scorer(cost={"rms_error": names}, **trial).measure(trace, end=end).cost


def drive(forward=0.4, sideways=0.0, turn=0.0, heading=0.0, **replaced):
    """Odometry of a robot with these speeds in its own frame."""
    forward, angle = forward + 0 * TIME, heading + turn * TIME
    velocity = (forward + 1j * sideways) * np.exp(1j * angle)
    place = np.concatenate(([0], np.cumsum((velocity[1:] + velocity[:-1]) / 2 * np.diff(TIME))))
    signals = {"x": place.real, "y": place.imag, "heading": np.angle(np.exp(1j * angle)), "speed": forward}
    return Trace.from_arrays(TIME, **signals | replaced)


def tracked(trace, end=None, **trial):
    return scorer(**{"odometry": "/odom", "speed": 0.4} | trial).measure(trace, end=end)


@given(st.floats(0.002, 0.02), st.floats(0, 1), st.booleans())
def test_rms_error_depends_on_neither_the_rate_nor_the_phase_of_the_samples_nor_the_order(period, phase, swapped):
    time = np.arange(phase * period, 4, period)
    angle = 0.8 * (1 - np.exp(-np.maximum(time - 1, 0) / 0.4))
    trace = Trace({"angle": (time, angle), "wanted": ([0, 1], [0, 0.8])})
    true = 0.8 * math.sqrt(0.2 * (1 - math.exp(-15)) / 4)
    assert rms(trace, *["angle", "wanted"][:: -1 if swapped else 1], end=4) == pytest.approx(true, rel=0.004)


def test_a_reference_is_held_even_for_a_joint_that_never_moves():
    trace = Trace({"angle": (TIME, 0 * TIME), "wanted": ([0, 3], [0, 1])})
    assert rms(trace, "angle", "wanted") == rms(trace, "wanted", "angle") == pytest.approx(0.5)


def test_a_reference_is_never_applied_to_the_time_before_it():
    with pytest.raises(CostError, match="'wanted' has no value before 1.00 s"):
        rms(Trace({"angle": (TIME, 0 * TIME), "wanted": ([1], [0.8])}), "angle", "wanted")


def test_angles_differ_the_short_way():
    wavering = np.angle(np.exp(1j * (math.pi + 0.01 * np.sin(3 * math.pi * TIME))))
    held = pytest.approx(0.01 / math.sqrt(2), rel=0.01)
    assert rms(drive(heading=math.pi), "heading", -math.pi, odometry="/odom") == pytest.approx(0)
    yaw = {"yaw": {"topic": "/compass", "angle": True}}
    assert rms(Trace.from_arrays(TIME, yaw=wavering), "yaw", math.pi, signals=yaw) == held


def test_reaching_a_goal_sooner_costs_less_and_giving_up_early_does_not():
    def cost(angle, end):
        return rms(Trace.from_arrays(TIME, angle=angle), "angle", 0.8, end=end, **GOAL)

    quick, slow = cost(np.minimum(1.6 * TIME, 0.8), 0.5), cost(0.8 * (1 - np.exp(-TIME / 0.9)), 3.5)
    assert quick < slow < cost(np.minimum(1.6 * TIME, 0.8), 0.1)
    with pytest.raises(InputError, match="smooth rewards a long trial"):
        scorer(cost="smooth", speed=1, **GOAL).check_signals(["speed"])


@pytest.mark.parametrize("heading", [0.0, 2.5, math.pi])
def test_a_straight_line_beats_a_circle_and_going_sideways_is_poor_but_no_fall(heading):
    motions = ({"forward": 0.38}, {"turn": 0.5}, {"forward": 0.0, "sideways": 0.4})
    line, circle, crab = (tracked(drive(heading=heading, **motion)) for motion in motions)
    assert [line.cost, circle.cost, crab.cost] == pytest.approx([0.02, 0.5, 0.4 * math.sqrt(2)], rel=0.01)
    assert not crab.fell


def test_on_the_way_to_a_goal_the_robot_may_turn_and_go_sideways():
    for motion in ({"turn": 0.5}, {"forward": 0.0, "sideways": 0.4}):
        outcome = tracked(drive(**motion), end=3, **GOAL)
        assert (outcome.cost, outcome.metrics["distance"]) == pytest.approx((0, 1.2), abs=0.005)


def test_a_pose_that_is_zeroed_on_the_way_changes_nothing():
    before = TIME < 0.1
    sound = drive()
    jumping = drive(x=sound["x"].values + 2 * before, y=1.0 * before)
    assert tracked(jumping).metrics["distance"] == pytest.approx(tracked(sound).metrics["distance"])
    assert (tracked(jumping).fell, tracked(jumping).cost) == (False, pytest.approx(0, abs=1e-9))


@pytest.mark.parametrize(
    ("heading", "share", "cause"),
    [
        (0.0, 0.0, "twist says 0.00 m/s, and its pose 0.40"),
        (2.5, math.cos(2.5), "world"),
        (0.4, math.cos(0.4), "world"),
    ],
)
def test_a_twist_that_is_not_the_poses_gives_no_cost(heading, share, cause):
    with pytest.raises(CostError, match=cause):
        tracked(drive(heading=heading, speed=0.4 * share + 0 * TIME))


def test_a_noisy_pose_beside_a_twist_that_is_a_little_off_is_still_scored():
    noise = np.random.default_rng(0).normal(0, 0.003, (2, len(TIME)))
    trace = drive(x=0.38 * TIME + noise[0], y=noise[1])
    assert tracked(trace).cost < 0.02


@pytest.mark.parametrize("cost", ["smooth", "transport", "tracking"])
def test_going_out_and_back_beats_standing_still(cost):
    power = {"power_per_weight": 0.1 + 0 * TIME}
    moving, still = (
        tracked(drive(np.where(TIME <= 2, speed, -speed), **power), speed=OUT_AND_BACK, cost=cost)
        for speed in (0.4, 0.0)
    )
    assert (moving.fell, moving.metrics["distance"], still.fell) == (False, pytest.approx(1.6, rel=0.01), True)
