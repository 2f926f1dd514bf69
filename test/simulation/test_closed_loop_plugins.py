"""The robot and policy of docs/robots.md, plugged in from outside the package."""

import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.gazebo import needs_gazebo
from support.live_loop import live_outcome

from bo_tuner.core import InputError
from bo_tuner.measure.scorer import Scorer
from bo_tuner.robots.validation import check_robot
from bo_tuner.simulation.closed_loop import ClosedLoop
from bo_tuner.study.comparability import meaning_of
from bo_tuner.study.preflight import load_study

PAGE = Path(__file__).parents[2] / "docs/robots.md"
VARIANTS = """
from dataclasses import replace
from pole import POLICY, ROBOT, balance, estimate

def blow_up(gains, memory, sensed, torques):
    torques[0] = float("nan")

PLAIN_ROBOT, PLAIN_POLICY = replace(ROBOT, estimate=estimate.py_func), replace(POLICY, tick=balance.py_func)
BLOWS_UP = replace(POLICY, tick=blow_up)
REORDERED = replace(ROBOT, joints=["hinge", "rail"], estimate=lambda sensed: None)
MISSES_JOINT = replace(ROBOT, joints=["rail"])
WRONG_MOTOR = replace(ROBOT, motors=["rial"])
NO_FILE = replace(ROBOT, urdf="missing.urdf")

class Loaded(type(ROBOT)):
    def rig(self, urdf, fidelity, rng):
        urdf.scale_link("pole", mass=rng.uniform(2, 3) if fidelity == "loaded" else 1.0)
        return super().rig(urdf, fidelity, rng)

LOADED = Loaded(**vars(replace(ROBOT, fidelities=["full", "loaded"], random_fidelities=["loaded"])))
NAME_TAKEN = replace(ROBOT, signal_names=["position"])
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pole")
    for name, text in re.findall(r"`(pole\.\w+)`:\n\n```\w+\n(.*?)```", PAGE.read_text(), re.DOTALL):
        (folder / name).write_text(text)
    (folder / "pole_variants.py").write_text(VARIANTS)
    yield lambda *overrides: load_study(folder / "pole.yaml", overrides)
    for module in ("pole", "pole_variants"):
        sys.modules.pop(module, None)


def outcome(config, parameters=None):
    return Scorer(config).measure(ClosedLoop(config).run(parameters or {}, 0))


def test_the_pole_balances_with_its_defaults_and_falls_with_a_weak_gain(study):
    assert not outcome(study()).fell
    assert "tilt left" in outcome(study(), {"tilt_gain": 5}).reason


def test_compiled_plain_and_live_give_one_cost(study):
    plain = study("robot.model=pole_variants:PLAIN_ROBOT", "robot.policy=pole_variants:PLAIN_POLICY")
    costs = [outcome(plain).cost, live_outcome(plain, {}, 0).cost, live_outcome(study(), {}, 0).cost]
    assert costs == pytest.approx([outcome(study()).cost] * 3, abs=1e-9)


def test_a_torque_that_is_not_a_number_is_a_fall(study):
    result = outcome(study("robot.policy=pole_variants:BLOWS_UP"))
    assert result.fell
    assert result.metrics["duration"] < 0.01


def test_joints_come_in_the_order_that_the_robot_lists(study):
    trace = ClosedLoop(study("robot.model=pole_variants:REORDERED")).run({}, 0, 0.001, with_joints=True)
    assert (trace["joint/hinge"].values[0], trace["joint/rail"].values[0]) == (0.05, 0.0)


def test_sets_gives_one_value_to_several_gains(study):
    config = study("parameters.both={min: 0, max: 9, sets: [rate_gain, drift_gain]}")
    assert outcome(config, {"both": 8.0}).cost == outcome(study(), {"rate_gain": 8.0, "drift_gain": 8.0}).cost


def test_the_stick_figure_reaches_the_tip(study):
    points = np.vstack(ClosedLoop(study()).robot.stick_figure(np.array([2.0, np.pi / 2])))
    assert points.max(axis=0) == pytest.approx([3.0, 1.0])


@needs_gazebo
def test_gazebo_agrees_with_mujoco_where_nothing_touches(study):
    assert outcome(study("robot.backend=gazebo")).cost == pytest.approx(outcome(study()).cost, abs=1e-3)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("robot.model=pole_variants:MISSES_JOINT", "joints must list the moving joints"),
        ("robot.model=pole_variants:WRONG_MOTOR", "'rial' is not a joint. Did you mean 'rail'"),
        ("robot.model=pole_variants:NO_FILE", "missing.urdf: cannot read"),
        ("robot.model=pole_variants:NAME_TAKEN", "'position' is taken"),
        ("robot.model=pole:POLICY", "must be a bo_tuner.robots.robot.Robot, not Policy"),
        ("robot.model=atria", "Did you mean 'atrias'"),
        ("robot.policy=pole:balance", "must be a bo_tuner.control.policy.Policy"),
        ("robot.policy=nmc", "this policy drives left_hip"),
        ("robot.policy=null", "has no usual policy"),
        ("robot.fidelity=no_boom", "has no fidelity 'no_boom'"),
        ("robot.disturb.com_shift=0.1", "names no torso"),
        ("parameters.rate_gian=1", "parameters.rate_gian: .* Did you mean 'rate_gain'"),
        ("parameters.rate_gain=fast", "are numbers, not 'fast'"),
    ],
)
def test_a_misfit_is_refused_by_name(study, override, message):
    with pytest.raises(InputError, match=message):
        ClosedLoop(study(override))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('value="0.3"', 'value="0,3"', "link 'pole': <mass value=.0,3.> is not a number"),
        ('value="0.3"', 'value="${mass}"', "Expand it with xacro"),
        ('<child link="pole"/>', "", "joint 'hinge': it needs one parent link"),
        ('<child link="tip"/>', '<child link="cart"/>', "no other joint has"),
        ('<parent link="cart"/>', '<parent link="kart"/>', "Did you mean 'cart'"),
        ('type="continuous"', 'type="floating"', "a chain of one-axis joints"),
    ],
)
def test_a_wrong_urdf_is_refused_by_name(study, tmp_path, old, new, message):
    robot = ClosedLoop(study()).robot
    (tmp_path / "wrong.urdf").write_text(robot.urdf.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"wrong.urdf: .*{message}"):
        check_robot(replace(robot, urdf=tmp_path / "wrong.urdf"), "robot.model")


def test_a_robot_names_its_own_fidelities_and_those_that_the_seed_draws(study):
    full, loaded = (["robot.model=pole_variants:LOADED", f"robot.fidelity={name}"] for name in ("full", "loaded"))
    assert outcome(study(*full)).cost != outcome(study(*loaded)).cost
    assert meaning_of(study(*full)) == meaning_of(study(*full, "optimizer.seed=1"))
    assert meaning_of(study(*loaded)) != meaning_of(study(*loaded, "optimizer.seed=1"))
