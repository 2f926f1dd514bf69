import numpy as np
import pytest
from support.gazebo import needs_gazebo

from bo_tuner.core import BoTunerError, InputError
from bo_tuner.measure.scorer import Scorer
from bo_tuner.robots.gazebo.plant import PYTHON_VARIABLE
from bo_tuner.robots.registry import make_plant
from bo_tuner.simulation.closed_loop import ClosedLoop
from bo_tuner.study.preflight import load_study

IN_GAZEBO = ["robot.backend=gazebo", "robot.fidelity=full"]


@needs_gazebo
@pytest.mark.parametrize(("study", "duration"), [("atrias_5d", 3.5), ("atrias_vnmc", 3)])
def test_both_policies_walk_much_as_in_mujoco_and_a_reset_repeats(study, duration):
    config = load_study(study, [*IN_GAZEBO, "trial.speed=0.5", f"trial.duration={duration}"])
    loop = ClosedLoop(config)
    trace = loop.run({}, 0)
    gazebo, mujoco = (Scorer(config).measure(run) for run in (trace, ClosedLoop(config, fidelity="full").run({}, 0)))
    assert not gazebo.fell
    assert 0 < abs(gazebo.metrics["mean_speed"] - mujoco.metrics["mean_speed"]) < 0.1
    again = loop.run({}, 0, 0.4)["x"].values
    assert np.array_equal(again, trace["x"].values[: len(again)])


@needs_gazebo
def test_a_dead_gazebo_is_an_error_and_not_a_hang():
    plant = make_plant(load_study("atrias_5d", [*IN_GAZEBO, "robot.disturb.terrain=0.05"]))
    plant.step(np.zeros(6))
    plant._process.kill()
    plant._process.wait()
    with pytest.raises(BoTunerError, match="Gazebo ended"):
        plant.step(np.zeros(6))


@pytest.mark.parametrize(
    ("python", "error", "message"),
    [("no_such_python", InputError, "not a program"), ("false", BoTunerError, "Gazebo ended")],
)
def test_a_python_without_gazebo_is_named(monkeypatch, python, error, message):
    monkeypatch.setenv(PYTHON_VARIABLE, python)
    with pytest.raises(error, match=message):
        make_plant(load_study("atrias_5d", IN_GAZEBO))
