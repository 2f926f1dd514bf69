import mujoco
import numpy as np
import pinocchio
import pytest

from bo_tuner.config import DisturbSection
from bo_tuner.robots.atrias.geometry import WEIGHT
from bo_tuner.robots.atrias.policies.dynamics import TERMS, closed_form_terms, pinocchio_terms, planar_model, set_links
from bo_tuner.robots.atrias.policies.inverse_dynamics import stance_torques
from bo_tuner.robots.atrias.robot import ATRIAS
from bo_tuner.robots.biped7.robot import BIPED7
from bo_tuner.robots.mujoco_plant import build_model
from bo_tuner.system.jit import new_record


def sensed_at(position, velocity):
    sensed = ATRIAS.new_sensed()
    sensed.position[:7], sensed.velocity[:7] = position, velocity
    ATRIAS.estimate(sensed)
    return sensed


def random_sensed(seed):
    rng = np.random.default_rng(seed)
    position = np.array([0, -0.1, 0, -0.6, 1.3, -0.6, 1.3]) + rng.uniform(-0.4, 0.4, 7)
    return sensed_at(position, rng.normal(0, 2, 7))


def terms_from_pinocchio(sensed):
    terms = new_record(TERMS)
    pinocchio_terms(ATRIAS, terms, sensed)()
    return terms


@pytest.mark.parametrize("seed", range(5))
def test_the_closed_form_equals_pinocchio(seed):
    sensed, closed = random_sensed(seed), new_record(TERMS)
    set_links(ATRIAS, closed)
    closed_form_terms(closed, sensed)
    expected = terms_from_pinocchio(sensed)
    for name in ("mass_matrix", "bias", "centre", "centre_velocity", "toe", "toe_jacobian", "toe_drift"):
        np.testing.assert_allclose(closed[name], expected[name], atol=1e-10, err_msg=name)


@pytest.mark.parametrize(("robot", "fidelity"), [(ATRIAS, "full"), (ATRIAS, "no_boom"), (BIPED7, "full")])
def test_pinocchio_and_mujoco_have_one_mass_matrix(robot, fidelity):
    rig = robot.draw_rig(fidelity, DisturbSection(), 0)
    model, reference = build_model(rig), pinocchio.buildModelFromXML(rig.urdf.text)
    assert list(reference.names[1:]) == rig.urdf.moving_joints
    data = mujoco.MjData(model)
    for angles in np.random.default_rng(0).uniform(-1, 1, (20, model.nv)):
        data.qpos[:] = angles
        mujoco.mj_forward(model, data)
        matrix = np.zeros((model.nv, model.nv))
        for unit, row in zip(np.eye(model.nv), matrix, strict=True):
            mujoco.mj_mulM(model, data, row, unit)
        configuration = pinocchio.integrate(reference, pinocchio.neutral(reference), angles)
        np.testing.assert_allclose(matrix, pinocchio.crba(reference, reference.createData(), configuration), atol=1e-9)


@pytest.mark.parametrize("stance", [0, 1])
@pytest.mark.parametrize("seed", range(5))
def test_the_stance_torques_give_the_wanted_ground_force(seed, stance):
    """By forward dynamics: with these torques, a pinned toe and a swing leg on its path, what does the ground push?"""
    sensed, force, swing_acceleration = random_sensed(seed), (80.0, 700.0), (15.0, -30.0)
    terms = terms_from_pinocchio(sensed)
    front, back = stance_torques(terms, np.zeros((5, 6)), stance, force, swing_acceleration)

    model = planar_model(ATRIAS)
    data, state = model.createData(), (sensed.planar_position, sensed.planar_velocity)
    torques, swing = np.zeros(7), np.eye(7)[5 - 2 * stance : 7 - 2 * stance]
    torques[3 + 2 * stance : 5 + 2 * stance] = front + back, back
    free = pinocchio.aba(model, data, *state, torques).copy()
    constraints = np.vstack([terms.toe_jacobian[stance], swing])
    response = np.array([pinocchio.aba(model, data, *state, torques + row) - free for row in constraints]).T
    wanted = np.concatenate([-terms.toe_drift[stance], swing_acceleration])
    pushes = np.linalg.solve(constraints @ response, wanted - constraints @ free)
    np.testing.assert_allclose(pushes[:2], force, atol=1e-6)


def test_standing_takes_the_torques_of_the_authors_static_map():
    bend = np.arccos(0.85)
    terms = terms_from_pinocchio(sensed_at([0, 0, 0, -bend, 2 * bend, -bend, 2 * bend], np.zeros(7)))
    torques = stance_torques(terms, np.zeros((5, 6)), 0, (0.0, WEIGHT), (0.0, 0.0))
    assert torques == pytest.approx((171.28, -171.28), abs=3)  # the map leaves out the leg's own weight
