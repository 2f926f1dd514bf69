import numpy as np
import pytest

from bo_tuner.control.controller import Controller
from bo_tuner.control.failsafe import FailSafe
from bo_tuner.robots.registry import load_policy, load_robot, make_plant
from bo_tuner.study.preflight import load_study


@pytest.mark.parametrize(("pause", "mode"), [(0.02, "running"), (0.1, "damping")])
def test_the_policy_does_not_resume_after_a_hang_long_enough_for_the_guard_to_act(pause, mode):
    config = load_study("atrias_5d")
    robot, plant = load_robot(config), make_plant(config)
    plant.reset(0)
    state, controller = np.array(plant.sense()), Controller(load_policy(config, robot), robot)
    safety = FailSafe(controller, robot)
    safety.hear_state(state, 1.0)
    assert safety.start(controller.defaults, 1.0)

    for now in (1.0 + pause, 1.001 + pause):
        safety.hear_target(0.3, now)
        torques = safety.hear_state(state, now)
        assert safety.mode == mode
        assert np.array_equal(torques, controller.damp(state[0], state[1])) == (mode == "damping")
    assert ("stalled" in safety.fault) == (mode == "damping")


@pytest.mark.parametrize("reaches_motors", [True, False])
def test_torques_that_never_reach_the_motors_are_a_fault_of_the_rig(reaches_motors):
    config = load_study("atrias_5d")
    robot, plant = load_robot(config), make_plant(config)
    plant.reset(0)
    controller = Controller(load_policy(config, robot), robot)
    safety = FailSafe(controller, robot)
    safety.hear_state(np.array(plant.sense()), 1.0)
    assert safety.start(controller.defaults, 1.0)
    for now in 1.0 + np.arange(300) / 1000:
        safety.hear_target(0.3, now)
        plant.step(safety.hear_state(np.array(plant.sense()), now) * reaches_motors)
    assert safety.mode == ("running" if reaches_motors else "damping")
    assert ("do not follow" in safety.fault) != reaches_motors
