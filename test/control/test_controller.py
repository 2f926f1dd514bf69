from dataclasses import replace

import numpy as np
import pinocchio
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bo_tuner.control.controller import Controller
from bo_tuner.core import InputError
from bo_tuner.robots.atrias.policies.reactive import REACTIVE
from bo_tuner.robots.atrias.robot import ATRIAS
from bo_tuner.robots.registry import load_policy, load_robot, make_plant
from bo_tuner.study.preflight import load_study

STATES = arrays(float, len(ATRIAS.joints), elements=st.floats(-3, 3))


@pytest.fixture(scope="module")
def controller():
    return Controller(REACTIVE, ATRIAS)


@pytest.mark.parametrize("study", ["atrias_5d", "biped_nmc"])
def test_start_forgets_the_last_trial_and_its_gains(study):
    config = load_study(study)
    controller, plant = Controller(load_policy(config, load_robot(config)), load_robot(config)), make_plant(config)

    def last_torques(parameters):
        plant.reset(0)
        controller.start(parameters)
        for _ in range(300):
            plant.step(torques := controller.tick(*plant.sense(), 0.4))
        return torques.tolist()

    first = last_torques({})
    assert last_torques(config.space.decode(np.full(len(config.space), 0.4))) != first
    assert last_torques({}) == first


def test_an_unknown_parameter_is_refused(controller):
    with pytest.raises(InputError, match="Did you mean 'swing_time'"):
        controller.start({"swingtime": 0.3})


@given(position=STATES, velocity=STATES)
def test_damping_only_takes_energy_out(controller, position, velocity):
    torques = controller.damp(position, 10 * velocity)
    assert np.all(torques * velocity[-6:] <= 0)
    assert np.all(np.abs(torques) <= ATRIAS.torque_limits)


def test_torques_stay_within_the_motors_limits(controller):
    controller.start({"height_stiffness": 1e9})
    position, velocity, effort = make_plant(load_study("atrias_5d")).sense()
    assert np.abs(controller.tick(position + 0.1, velocity, effort, 0.0)).max() == 698.8


@pytest.mark.parametrize("study", ["atrias_5d", "atrias_vnmc"])
def test_pinocchio_gives_the_live_torques(study, monkeypatch):
    config = load_study(study)
    plant, policy = make_plant(config), load_policy(config, ATRIAS)
    live, in_rollouts = Controller(policy, ATRIAS), Controller(replace(policy, live_tick=None), ATRIAS)
    for _ in range(400):
        torques = live.tick(*plant.sense(), 0.4)
        np.testing.assert_allclose(torques, in_rollouts.tick(*plant.sense(), 0.4), atol=1e-6)
        plant.step(torques)
    true_bias = pinocchio.nonLinearEffects
    monkeypatch.setattr(pinocchio, "nonLinearEffects", lambda *state: true_bias(*state) + 50.0)
    assert np.abs(live.tick(*plant.sense(), 0.4) - in_rollouts.tick(*plant.sense(), 0.4)).max() > 1.0
