"""ros2 launch bo_tuner tune.launch.py study:=STUDY out:=DIR

This starts `bo-tuner run`, which starts the nodes. `ros2 launch` runs on the system's Python, which need not have
our dependencies, and it neither ends nodes in a safe order nor ends them at all when it is killed.
"""

import os
import shlex
from typing import Any

from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction
from launch_ros.substitutions import ExecutableInPackage

from launch import LaunchContext, LaunchDescription

OPTIONS = {
    "out": "The study's folder. An existing one resumes.",
    "backend": "mujoco, gazebo or hardware, for a study with a robot section.",
    "trials": "How many trials to run.",
    "seed": "The study's seed.",
    "strategy": "The strategy's name.",
    "namespace": "The ROS namespace of our nodes.",
    "domain": "The ROS domain of a simulated study. Left out: an empty one.",
}
SECONDS_TO_STOP = "250"


def start(context: LaunchContext) -> list[ExecuteProcess]:
    given = context.launch_configurations
    arguments = [f"--{name}={given[name]}" for name in OPTIONS if given[name]]
    arguments += [f"--set={setting}" for setting in shlex.split(given["set"])]
    arguments += ["--remote-guard"] if given["remote_guard"].lower() == "true" else []
    return [
        ExecuteProcess(
            cmd=[ExecutableInPackage("bo-tuner", "bo_tuner"), "run", *arguments, "--", given["study"]],
            name="bo_tuner",
            additional_env={"BO_TUNER_LAUNCHER_PID": str(os.getpid())},
            output="screen",
            sigterm_timeout=SECONDS_TO_STOP,
            on_exit=fail_with_it,
        )
    ]


def fail_with_it(exit_event: Any, context: LaunchContext) -> None:
    if exit_event.returncode and not context.is_shutdown:
        raise RuntimeError(f"bo-tuner exited with code {exit_event.returncode}")


def generate_launch_description() -> LaunchDescription:
    optional = OPTIONS | {"set": "KEY=VALUE changes to the study, separated by spaces."}
    return LaunchDescription(
        [
            DeclareLaunchArgument("study", default_value="atrias_5d", description="A file, or a shipped study's name."),
            *(
                DeclareLaunchArgument(name, default_value="runs/latest" if name == "out" else "", description=text)
                for name, text in optional.items()
            ),
            DeclareLaunchArgument("remote_guard", default_value="false", description="A guard runs on the robot."),
            OpaqueFunction(function=start),
        ]
    )
