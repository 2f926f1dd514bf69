"""Metrics, costs and fields that are expressions, against closed forms."""

import math
from types import SimpleNamespace as Message

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bo_tuner import InputError, Trace
from bo_tuner.config.loader import load_config
from bo_tuner.measure.messages import AbsentError, field_reader
from bo_tuner.measure.scorer import CostError, Scorer

TIME = np.arange(4001) / 1000


def scorer(**trial):
    return Scorer(load_config({"parameters": {"p": {"min": 0, "max": 1}}, "trial": {"duration": 4} | trial}))


def metric(text, trace, **trial):
    return scorer(metrics={"it": text}, **trial).measure(trace).metrics.get("it")


def second_order(time, damping=0.3, rate=10.0):
    time, ringing = np.maximum(time, 0), rate * math.sqrt(1 - damping**2)
    return 1 - np.exp(-damping * rate * time) * np.sin(ringing * time + math.acos(damping)) * rate / ringing


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mean(ramp)", 2.5),
        ("rms(ramp - 1)", math.sqrt(3)),
        ("std(ramp)", math.sqrt(0.75)),
        ("rms(ramp - mean(ramp))", math.sqrt(0.75)),
        ("integral(time * ramp)", 13.5),
        ("max(ramp) - min(ramp) + final(ramp) / initial(ramp)", 7.0),
        ("mean(ramp > 3.25)", 0.25),
        ("mean(max(ramp, 4)) * duration", 12.0),
    ],
)
def test_a_reduction_covers_the_time_after_settling(text, expected):
    trace = Trace.from_arrays(TIME, ramp=TIME)
    assert metric(text, trace, settle=1, duration=3) == pytest.approx(expected, rel=1e-3)


@given(st.lists(st.integers(1, 3999), min_size=50, max_size=200, unique=True))
def test_a_mean_is_over_time_however_the_samples_lie(kept):
    time = TIME[[0, *sorted(kept), -1]]
    assert metric("mean(ramp)", Trace.from_arrays(time, ramp=3 * time)) == pytest.approx(6.0)


@pytest.mark.parametrize("reference", [([0, 2], [1, 3]), ([0, 2, 2, 4], [1, 1, 3, 3]), (TIME, 1 + 2 * (TIME >= 2))])
def test_a_reference_steps_and_rms_is_rms_error(reference):
    trace = Trace({"angle": (TIME, np.sin(TIME)), "wanted": reference})
    expected = math.sqrt(np.mean((np.sin(TIME) - np.where(TIME < 2, 1, 3)) ** 2))
    assert metric("rms(wanted - angle)", trace) == pytest.approx(expected, rel=1e-3)
    assert metric("rms(angle - wanted)", trace) == pytest.approx(
        scorer(cost={"rms_error": ["angle", "wanted"]}).measure(trace).cost
    )


def test_a_lone_signal_that_comes_on_change_holds():
    held = {"mode": {"topic": "/mode", "flows": "on_change"}}
    assert metric(
        "mean(mode)", Trace({"mode": ([0, 3], [0, 8]), "other": (TIME, TIME)}), signals=held
    ) == pytest.approx(2)


@pytest.mark.parametrize(("start", "before", "size"), [(0.0, 0.0, 0.8), (1.0, 5.0, -2.0)])
def test_step_measures_match_the_closed_forms(start, before, size):
    wanted = ([0, start], [before, before + size])
    ringing = Trace({"y": (TIME, before + size * second_order(TIME - start)), "r": wanted})
    lagging = Trace({"y": (TIME, before + size * (1 - np.exp(-np.maximum(TIME - start, 0) / 0.2))), "r": wanted})
    assert metric("overshoot(y, r)", ringing) == pytest.approx(math.exp(-math.pi * 0.3 / math.sqrt(0.91)), rel=1e-4)
    assert metric("overshoot(y, r)", lagging) == 0
    assert metric("rise_time(y, r)", lagging) == pytest.approx(0.2 * math.log(9), rel=1e-4)
    assert metric("settling_time(y, r)", lagging) == pytest.approx(0.2 * math.log(50), rel=1e-4)
    assert metric("settling_time(y, r, 0.1)", lagging) == pytest.approx(0.2 * math.log(10), rel=1e-4)


def test_of_several_steps_the_worst_counts_and_never_settling_takes_all_the_time():
    up_and_down = np.where(TIME < 2, second_order(TIME, 0.7), 1 - second_order(TIME - 2, 0.3))
    trace = Trace({"y": (TIME, up_and_down), "r": ([0, 2], [1, 0])})
    assert metric("overshoot(y, r)", trace) == pytest.approx(0.372, abs=1e-3)
    short = Trace.from_arrays(TIME, y=0.5 * second_order(TIME))
    assert (metric("settling_time(y, 1)", short), metric("rise_time(y, 1)", short)) == (4.0, 4.0)


def test_differences_of_angles_go_the_short_way():
    signals = {"yaw": {"topic": "/compass", "angle": True}}
    trace = Trace({"yaw": (TIME, (3.0 + 0.3 * second_order(TIME) + math.pi) % math.tau - math.pi)})
    assert metric("final(abs(yaw - -2.983))", trace, signals=signals) < 1e-3
    assert metric("overshoot(yaw, -2.9832)", trace, signals=signals) == pytest.approx(0.372, abs=1e-3)


def test_a_cost_is_an_expression_over_metrics_and_may_be_maximised():
    trace = Trace.from_arrays(TIME, power=TIME, speed=0.5 + 0 * TIME)
    metrics = {"power": "max(power)", "twice": "2 * power"}
    assert scorer(metrics=metrics, cost="twice + mean(power)").measure(trace).cost == pytest.approx(10.0)
    assert scorer(cost={"maximize": "distance"}).measure(trace).cost == pytest.approx(-2.0)
    assert scorer(speed=0.7, cost="tracking + rms(speed - target_speed)").measure(trace).cost == pytest.approx(0.4)
    assert scorer(metrics={"tracking": "max(power)"}, cost="tracking").measure(trace).cost == 4.0


def test_a_fall_keeps_its_metrics_and_has_no_cost():
    outcome = scorer(metrics={"top": "max(y)"}, cost="-top", fall={"limits": {"y": [None, 2]}}).measure(
        Trace.from_arrays(TIME, y=TIME)
    )
    assert (outcome.fell, outcome.cost, outcome.metrics["top"]) == (True, None, 2.001)


def test_a_metric_that_the_samples_do_not_give_voids_only_a_trial_that_is_judged_by_it():
    trace, rules = Trace.from_arrays(TIME, y=0 * TIME), {"metrics": {"over": "overshoot(y, 0)"}}
    assert "over" not in scorer(**rules, cost="rms(y)").measure(trace).metrics
    for judged in ({"cost": "over"}, {"cost": "rms(y)", "require": {"over": [None, 1]}}):
        with pytest.raises(CostError, match=r"trial.metrics.over: overshoot\(y, 0\): there is no step"):
            scorer(**rules, **judged).measure(trace)


def test_tracking_scores_the_whole_twist():
    def drive(speed, sideways, turn):
        heading = turn * np.maximum(TIME - 2, 0)
        aside = sideways * (TIME >= 2)
        x = np.cumsum(speed * np.cos(heading) - aside * np.sin(heading)) / 1000
        y = np.cumsum(speed * np.sin(heading) + aside * np.cos(heading)) / 1000
        trace = Trace.from_arrays(TIME, x=x, y=y, heading=heading, speed=speed + 0 * TIME)
        profile = [{"speed": 0.5, "seconds": 2}, {"speed": 0.5, "turn": 0.8, "sideways": 0.2, "seconds": 2}]
        return scorer(speed=profile, odometry="/odom").measure(trace).cost

    assert drive(0.5, 0.2, 0.8) < 1e-3
    assert drive(0.5, 0.2, 0.0) == pytest.approx(0.8 / math.sqrt(2), rel=1e-2)
    assert drive(0.5, -0.2, 0.8) == pytest.approx(0.4 / math.sqrt(2), rel=1e-2)


@pytest.mark.parametrize(
    ("trial", "message"),
    [
        ({"metrics": {"e": "rms(angel - 1)"}}, "metrics.e: there is no signal 'angel' in .* Did you mean 'angle'"),
        ({"metrics": {"error": "rms(angle)"}, "cost": "2 * eror"}, "cost: there is no metric 'eror' .* 'error'"),
        ({"cost": "angle * 2"}, r"'angle' is a signal.* mean\(angle\)"),
        ({"metrics": {"a": "b", "b": "max(angle)"}}, "'b' must stand above"),
        ({"require": {"angle": [0, 1]}}, "require.angle: there is no metric 'angle'. Give it one in trial.metrics"),
        ({"cost": {"maximize": "distance"}}, "no metric 'distance'"),
        ({"cost": "tracking + 1"}, "tracking needs a target"),
    ],
)
def test_an_unknown_name_is_refused_with_its_place(trial, message):
    with pytest.raises(InputError, match=message):
        scorer(**trial).check_signals(["angle"])


STATE = Message(
    name=["hip", "left-knee", "ankle"],
    position=np.array([0.1, 0.2, 0.4]),
    velocity=[1.0, -2.0, 3.0],
    effort=np.array([3.0, -4.0, 0.0], np.float32),
    motors=[Message(heat=40), Message(heat=61)],
    empty=[],
)


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ("max(abs(effort))", 4.0),
        ("sum(abs(effort * velocity))", 11.0),
        ("norm(effort) + mean(velocity[1:]) + sum(velocity[:2])", 4.5),
        ("position[left-knee] - 2 * position[0]", 0.0),
        ("max(motors.heat)", 61.0),
    ],
)
def test_a_field_reduces_arrays(field, expected):
    assert field_reader(field)(STATE) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("field", "error", "message"),
    [
        ("abs(effort)", InputError, "'effort' is ndarray, not a number. .* reduce it"),
        ("sum(empty)", InputError, "'empty' is empty"),
        ("sum(effort * motors.heat)", InputError, "have 2 and 3 elements"),
        ("max(name)", InputError, "is str"),
        ("2 * position[toe]", AbsentError, "does not name 'toe'"),
    ],
)
def test_a_field_that_gives_no_one_number_says_why(field, error, message):
    with pytest.raises(error, match=message):
        field_reader(field)(STATE)
