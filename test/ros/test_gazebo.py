import os
import subprocess
import sys

import pytest
from support.ros import CORE_NODES_ONLY, EXAMPLES, WALKING_GAINS

from bo_tuner import InputError
from bo_tuner.robots.gazebo.plant import gazebo_python


@pytest.fixture
def python():
    try:
        return gazebo_python()
    except InputError:
        pytest.skip("Gazebo is not installed; `make gazebo` does that")


def test_atrias_walks_in_gazebo_behind_the_same_nodes(lab, python):
    settings = ["simulation=null", f"baseline={WALKING_GAINS}", "trial.speed=[{speed: 0.4, steps: 14}]"]
    tuner = lab.run(
        "atrias_5d", "--backend", "gazebo", "--trials", 1, *CORE_NODES_ONLY, *(f"--set={s}" for s in settings)
    )
    assert tuner.wait() == 0, tuner.log
    assert (lab.trials[0].succeeded, lab.trials[0].metrics["steps"]) == (True, 14)


def test_a_robot_in_the_users_own_world_is_teleported_upright_after_a_fall(lab, python):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(path for path in sys.path if "-packages" in path)}
    if subprocess.run([python, "-c", "import gz.math7, rclpy.node"], env=environment, capture_output=True).returncode:
        pytest.skip("Gazebo's Python is of another version than this rclpy")
    lab.spawn(python, EXAMPLES / "gazebo_world/robot.py", env=environment)
    lab.until(lambda: lab.node.count_publishers("/odom"))
    study = [EXAMPLES / "gazebo_world/study.yaml", *CORE_NODES_ONLY]
    for trials, baseline in enumerate(("{kp: 20, ki: 1}", "{kp: 0.4, ki: 0.1}"), 1):
        tuner = lab.run(*study, "--trials", trials, "--set", f"baseline={baseline}")
        lab.start()
        assert tuner.wait() == 0, tuner.log
    assert [trial.fell for trial in lab.trials] == [True, False], lab.describe()
    assert "tilt" in lab.trials[0].reason
