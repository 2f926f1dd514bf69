import itertools
import math
from types import SimpleNamespace as Message

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from bo_tuner import InputError, Trace
from bo_tuner.config.loader import load_config
from bo_tuner.measure.messages import field_reader, readers_by_topic
from bo_tuner.measure.scorer import CostError, Scorer

TIME = np.arange(10_001) / 1000
FEET = {"steps": {"contacts": ["left", "right"]}}
PROFILE = [{"speed": 0.4, "steps": 2}, {"speed": 1.0, "steps": 2}]


def scorer(**trial):
    return Scorer(load_config({"parameters": {"p": {"min": 0, "max": 1}}, "trial": trial}))


def walk(speed=0.6, steps_until=math.inf, **signals):
    """A step every half second."""
    left = (np.minimum(TIME, steps_until) % 1.0 < 0.5).astype(float)
    steady = {"x": speed * TIME, "speed": speed + 0 * TIME, "height": 1 + 0 * TIME, "tilt": 0 * TIME}
    return Trace.from_arrays(TIME, **steady | {"left": left, "right": 1 - left} | signals)


def test_tracking_is_the_rms_of_each_steps_error_against_its_own_target():
    outcome = scorer(speed=PROFILE, **FEET).measure(walk())
    assert (outcome.fell, outcome.metrics["steps"], outcome.metrics["duration"]) == (False, 4, 2.0)
    assert outcome.cost == pytest.approx(math.sqrt((0.2**2 + 0.4**2) / 2))


def test_a_fall_costs_100_less_the_distance_and_says_why():
    outcome = scorer(speed=0.4, fall={"min_height": 0.5}).measure(walk(height=np.where(TIME < 3, 1.0, 0.2)))
    assert (outcome.cost, outcome.reason) == (pytest.approx(100 - 1.8), "height left [0.5, inf] at 3.00 s")


def test_smooth_and_transport_follow_their_equations():
    trace = walk(1.2, power_per_weight=0.3 + 0 * TIME)
    assert scorer(speed=1.3, cost="smooth").measure(trace).cost == pytest.approx(1 / 11 + 0.3 / 13 + 0.001)
    assert scorer(speed=1.3, cost="transport").measure(trace).cost == pytest.approx(10 + 0.3 / 1.2)


@pytest.mark.parametrize(
    ("trace", "rules", "reason"),
    [
        (walk(steps_until=1.2), {"speed": 0.4}, "stalled: no step for 2 s"),
        (walk(0.1), {"speed": 0.4}, "stalled: covered 1.00 of 4.00 m"),
        (walk(), {"speed": [{"speed": 0.4, "steps": 9}], "duration": 3}, "took only 6 of the profile's steps"),
    ],
)
def test_a_stall_is_a_fall(trace, rules, reason):
    assert reason in scorer(**rules, **FEET).measure(trace).reason


def test_settling_is_not_scored_but_a_fall_in_it_counts():
    rules = {"settle": 2, "duration": 5, "cost": {"rms_error": ["tilt", 0.1]}, "fall": {"max_tilt": 1}}
    assert scorer(**rules).measure(walk(tilt=np.where(TIME < 2, 0.9, 0.3))).cost == pytest.approx(0.2)
    assert scorer(**rules).measure(walk(tilt=np.where(TIME < 2, -1.1, 0.3))).fell


def test_a_reference_holds_between_its_samples():
    trace = Trace({"angle": (TIME, np.where(TIME < 5, 0.1, 1.1)), "wanted": ([0, 5], [0, 1])})
    assert scorer(cost={"rms_error": ["angle", "wanted"]}).measure(trace).cost == pytest.approx(0.1)


def test_the_gait_score_counts_three_points_and_the_speed_for_each_step():
    assert scorer(speed=0.6, **FEET).measure(walk(clearance=0.2 + 0 * TIME)).metrics["gait_score"] == pytest.approx(
        19 * 3.6
    )


def test_distance_is_along_the_robots_heading():
    trace = walk(x=-0.6 * TIME, y=0 * TIME, heading=math.pi + 0 * TIME)
    assert scorer(speed=0.6, odometry="/odom").measure(trace).metrics["distance"] == pytest.approx(6.0)


def test_a_cost_function_that_gives_no_number_is_an_error_and_never_a_cost(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "odd_costs.py").write_text("nan = lambda trace: float('nan')\ntypo = lambda trace: trace['tlit']")
    with pytest.raises(CostError, match="no finite cost"):
        scorer(cost="odd_costs:nan").measure(walk())
    with pytest.raises(CostError, match="no signal 'tlit'. Did you mean 'tilt'"):
        scorer(cost="odd_costs:typo").measure(walk())


@given(st.lists(st.integers(1, 10_000), max_size=30), st.floats(0.3, 4))
def test_the_verdict_does_not_depend_on_how_samples_are_batched(cuts, falls_at):
    judge, trace = scorer(speed=PROFILE, fall={"max_tilt": 1}, **FEET), walk(tilt=2.0 * (falls_at < TIME))
    whole, pieces = judge.monitor(trace), judge.monitor(trace)
    whole.feed(trace, 10.0)
    edges = sorted({0, *cuts, len(TIME)})
    for start, end in itertools.pairwise(edges):
        if not pieces.ended:
            pieces.feed(trace.between(TIME[start], TIME[end - 1]), TIME[end - 1])
    assert (pieces.end, pieces.fall) == (whole.end, whole.fall)


def test_a_joint_is_found_by_name_in_every_message():
    read = field_reader("position[knee]")
    assert read(Message(name=["hip", "knee"], position=[1, 2])) == 2
    assert read(Message(name=["knee", "hip"], position=[1, 2])) == 1
    with pytest.raises(InputError, match="the array has 0 elements"):
        read(Message(name=["knee"], position=[]))


def test_tilt_is_the_lean_whatever_the_heading():
    orientation = Message(**dict(zip("xyzw", Rotation.from_euler("ZY", [2.0, 0.3]).as_quat(), strict=True)))
    readers = readers_by_topic(scorer(odometry="/odom").rules)["/odom"]
    odometry = Message(pose=Message(pose=Message(orientation=orientation)))
    assert (readers["tilt"](odometry), readers["heading"](odometry)) == pytest.approx((0.3, 2.0))
