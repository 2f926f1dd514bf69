import json

import numpy as np
import pytest

from bo_tuner import Study, Trace
from bo_tuner.bench.fitting import servo
from bo_tuner.bench.fitting.loops import LoopTask
from bo_tuner.bench.runs import run_once
from bo_tuner.core import InputError
from bo_tuner.study.preflight import load_study

LOOP = {"p": "kp", "d": "kd", "reference": "wanted", "measured": "angle", "limit": 25}
STUDY = {
    "parameters": {
        "kp": {"min": 1, "max": 400, "log": True},
        "kd": {"min": 0.05, "max": 30, "log": True},
        "mode": "fast",
    },
    "baseline": {"kp": 8, "kd": 0.8},
    "trial": {"duration": 3, "cost": {"rms_error": ["angle", "wanted"]}},
    "simulation": {"pid": LOOP, "rollouts": 800},
}


def step_response(plant, kp, kd, **_):
    noise = np.random.default_rng(0).standard_normal(round(plant.seconds / plant.period) + 1)
    wanted, angle = servo.run(plant, kp, 0.0, kd, noise)
    return Trace.from_arrays(plant.period * np.arange(len(noise)), wanted=wanted, angle=angle)


@pytest.mark.parametrize("name", ["backlash", "saturation", "two_joints"])
def test_most_of_the_gap_is_closed_by_the_fourth_trial_and_no_trial_is_worse_than_the_baseline(name):
    task = LoopTask(name, 4)
    baseline, *others = run_once(task, "auto", None, 300).costs
    assert max(others) < baseline
    assert (baseline - min(others)) / (baseline - task.optimum) > 0.65


def test_the_tuned_loop_keeps_its_margin_and_the_plant_is_found(tmp_path, command):
    plant = servo.Servo(period=0.01, delay=2)
    with Study.open(tmp_path / "out", STUDY | {"simulation": {"pid": LOOP | {"margin": 2.5}}}) as study:
        for _ in range(4):
            trial = study.ask()
            study.tell(trial.id, trace=step_response(plant, **trial.parameters))
        best = study.best()
    assert best.cost < 0.9 * study.trials[0].cost
    stronger = step_response(plant._replace(motor=0.05 / 2, load=0.15 / 2), **best.parameters)
    assert np.ptp(stronger["angle"].values[-40:]) < 0.02
    found = json.loads(command("fit", tmp_path / "out", "--format", "json"))["unknowns"]
    assert found["order"]["value"] == 2
    assert found["gain"]["value"] == pytest.approx(1 / (plant.motor + plant.load), rel=0.1)
    assert found["delay"]["value"] + found["lag"]["value"] == pytest.approx(0.035, abs=0.012)


def test_each_condition_has_a_plant_of_its_own(tmp_path):
    plants = {"empty": servo.Servo(period=0.01), "loaded": servo.Servo(period=0.01, load=0.5)}
    with Study.open(tmp_path, STUDY | {"conditions": dict.fromkeys(plants), "optimizer": {"trials": 6}}) as study:
        while not study.finished:
            trial = study.ask()
            study.tell(trial.id, trace=step_response(plants[trial.condition], **trial.parameters))
        assert study.best().cost < 0.8 * study.trials[1].cost


@pytest.mark.parametrize(
    "rule",
    [{"fall": {"limits": {"rate": [-6, 6]}}}, {"metrics": {"top": "max(abs(rate))"}, "require": {"top": [None, 6]}}],
)
def test_a_limit_on_a_signal_outside_the_loop_is_approached_with_care(tmp_path, rule):
    with Study.open(tmp_path, STUDY | {"trial": STUDY["trial"] | rule}) as study:
        for _ in range(3):
            trial = study.ask()
            trace = step_response(servo.Servo(period=0.01, noise=0.0), **trial.parameters)
            time, angles = trace["angle"]
            told = study.tell(trial.id, trace=Trace({**trace, "rate": (time, np.gradient(angles, time))}))
            assert (told.fell, told.unmet) == (False, [])
        assert study.best().cost < 0.95 * study.trials[0].cost


def test_a_cost_that_the_loop_cannot_foretell_is_left_to_the_trials(tmp_path):
    def proposals(name, **keys):
        with Study.open(tmp_path / name, STUDY | {"trial": {"duration": 3}} | keys) as study:
            for _ in range(4):
                trial = study.ask()
                trace = step_response(servo.Servo(period=0.01), **trial.parameters)
                study.tell(trial.id, cost=(trial.parameters["kp"] - 12) ** 2, trace=trace)
            return [trial.parameters for trial in study.trials]

    assert proposals("fitted") == proposals("plain", simulation=None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"p": "kq"}, "simulation.pid.p: there is no parameter 'kq'"),
        ({"i": "mode"}, "simulation.pid.i: mode is not one number"),
        ({"p": None, "d": None}, "at least one of p, i and d"),
        ({"limit": -3}, "limit: give a number above 0"),
        ({"measured": "wanted"}, "are different signals"),
    ],
)
def test_a_wrong_loop_is_named(change, message):
    with pytest.raises(InputError, match=message):
        load_study(STUDY | {"simulation": {"pid": LOOP | change}})


def test_a_signal_that_is_not_there_is_named_before_the_trial_is_told(tmp_path):
    with Study.open(tmp_path, STUDY | {"simulation": {"pid": LOOP | {"measured": "angel"}}}) as study:
        trial = study.ask()
        with pytest.raises(InputError, match=r"simulation\.pid\.measured: there is no signal 'angel'"):
            study.tell(trial.id, trace=step_response(servo.Servo(), **trial.parameters))
