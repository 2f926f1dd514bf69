import mujoco
import numpy as np
import pytest

from bo_tuner.config import DisturbSection
from bo_tuner.config.loader import load_config
from bo_tuner.core import InputError
from bo_tuner.robots.atrias.robot import ATRIAS
from bo_tuner.robots.biped7.robot import BIPED7
from bo_tuner.robots.mujoco_plant import MujocoPlant
from bo_tuner.robots.registry import with_robot_defaults


def new_plant(robot=ATRIAS, fidelity="full", seed=0, **disturb):
    return MujocoPlant(robot, robot.draw_rig(fidelity, DisturbSection(**disturb), seed))


def ground_height(plant, x, y):
    """Beside the robot's path, so that the ray meets no part of it."""
    mujoco.mj_forward(plant.model, plant.data)
    down, hit = np.array([0.0, 0.0, -1.0]), np.zeros(1, np.int32)
    return 5 - mujoco.mj_ray(plant.model, plant.data, np.array([x, y, 5.0]), down, None, 1, -1, hit)


def test_the_robots_weigh_what_their_authors_say():
    assert new_plant(fidelity="no_boom").model.body_mass.sum() == pytest.approx(62.591, abs=0.005)
    assert new_plant(BIPED7).model.body_mass.sum() == pytest.approx(80, abs=0.005)


@pytest.mark.parametrize("fidelity", ["full", "no_boom"])
def test_atrias_starts_upright_with_its_weight_on_the_left_toe(fidelity):
    plant = new_plant(fidelity=fidelity)
    position, velocity, effort = plant.sense()
    signals = ATRIAS.observe(position[None], velocity[None], effort[None])
    start = [signals[name][0] for name in ("x", "height", "tilt", "left_load", "right_load")]
    assert start == pytest.approx([0, 0.95, 0, 1.04, 0], abs=0.005)
    mujoco.mj_forward(plant.model, plant.data)
    assert plant.data.geom_xpos[1:, 2] == pytest.approx([0.02, 0.22], abs=1e-3)
    assert min(line[:, 1].min() for line in ATRIAS.stick_figure(position)) == pytest.approx(0.02, abs=0.005)


def test_noise_is_drawn_by_the_reset_and_errors_by_the_plant():
    plant = new_plant(fidelity="noisy")
    readings = []
    for seed in [0, *range(400)]:
        plant.reset(seed)
        assert np.array_equal(plant.sense(), plant.sense())
        readings.append(np.concatenate(plant.sense()[:2]))
    assert np.array_equal(readings[0], readings[1])
    np.testing.assert_allclose(np.std(readings, axis=0), plant.rig.noise, rtol=0.15)
    masses = [new_plant(fidelity="noisy", seed=seed).model.body_mass.sum() for seed in (0, 0, 1)]
    assert masses[0] == masses[1] != masses[2]


@pytest.mark.parametrize(("delay", "ticks"), [(0.0, 1), (0.005, 6)])
def test_a_torque_arrives_late_and_limited(delay, ticks):
    plant, applied = new_plant(delay=delay), []
    for _ in range(ticks + 1):
        plant.step([1e4, -1e4, 5, 0, 1e4, 0])
        applied.append(plant.sense()[2][-6:].tolist())
    assert applied == [[0] * 6] * ticks + [[698.8, -698.8, 5, 0, 172, 0]]


def test_gear_friction_holds_a_weak_torque():
    def swing_gear_travel(friction_scale):
        plant = new_plant(friction_scale=friction_scale)
        start = plant.sense()[0][9]
        for _ in range(20):
            plant.step([170, -170, 30, 0, 0, 0])
        return plant.sense()[0][9] - start

    assert swing_gear_travel(500) == 0
    assert swing_gear_travel(1) == pytest.approx(30 / 3.75 * 0.019**2 / 2, rel=0.25)


def test_disturbances_change_the_masses():
    nominal, disturbed = new_plant().model, new_plant(mass_scale=1.1, com_shift=0.03).model
    np.testing.assert_allclose(disturbed.body_mass, 1.1 * nominal.body_mass)
    np.testing.assert_allclose(disturbed.body_inertia, 1.1 * nominal.body_inertia)
    assert disturbed.body("torso").ipos - nominal.body("torso").ipos == pytest.approx([0.03, 0, 0])


@pytest.mark.parametrize("seed", range(3))
def test_straight_ground_is_level_for_10_m_and_then_has_the_asked_step(seed):
    plant = new_plant(BIPED7, seed=seed, terrain=0.06)
    heights = np.array([ground_height(plant, x, 0.5) for x in np.arange(-1.95, 90, 0.1)])
    assert heights[:120] == pytest.approx(0, abs=1e-9)
    assert np.abs(np.diff(heights)).max() == pytest.approx(0.06)


@pytest.mark.parametrize("radius", [1.82, 2.26])
def test_the_booms_ring_has_no_gap_under_either_foot(radius):
    plant = new_plant(terrain=0.1)
    turns = np.linspace(0.1, 2 * np.pi - 0.1, 1000)
    heights = np.array([ground_height(plant, radius * np.sin(turn), -radius * np.cos(turn)) for turn in turns])
    assert heights[turns < 1.6] == pytest.approx(0, abs=1e-9)
    assert np.abs(np.diff(heights)).max() == pytest.approx(0.1)


def test_a_study_adds_to_the_robots_fall_rules_and_replaces_them():
    overrides = ["trial.fall={min_height: 0.5, limits: {speed: [-1, 3], x: [-1, null]}}"]
    config = with_robot_defaults(load_config("atrias_5d", overrides))
    fall = config.trial.fall
    assert (fall.min_height, fall.max_tilt, fall.limits["speed"]) == (0.5, ATRIAS.fall.max_tilt, (-1, 3))
    assert fall.limits.keys() == {"x", *ATRIAS.fall.limits}
    assert with_robot_defaults(config) == config


def test_the_biped_is_refused_in_gazebo():
    with pytest.raises(InputError, match="robot.backend: biped7 senses contact forces"):
        with_robot_defaults(load_config("biped_nmc", ["robot.backend=gazebo"]))
