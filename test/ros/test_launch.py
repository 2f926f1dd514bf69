import runpy
from pathlib import Path

import pytest


def test_the_launch_file_passes_its_arguments_to_run():
    pytest.importorskip("launch_ros", reason="launch and launch_ros come only with a ROS 2 installation")
    from launch.utilities import perform_substitutions

    from launch import LaunchContext

    file = runpy.run_path(Path(__file__).parents[2] / "launch/tune.launch.py")
    context = LaunchContext()
    context.launch_configurations.update(study="my study.yaml", out="runs/a", backend="gazebo", set="a=1 'b=[2, 3]'")
    *declarations, _ = file["generate_launch_description"]().entities
    for declaration in declarations:
        declaration.visit(context)
    (process,) = file["start"](context)
    arguments = [perform_substitutions(context, part) for part in process.cmd[1:]]
    assert arguments == [
        "run",
        "--out=runs/a",
        "--backend=gazebo",
        "--set=a=1",
        "--set=b=[2, 3]",
        "--",
        "my study.yaml",
    ]
