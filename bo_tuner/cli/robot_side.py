"""Commands that run beside a study: guard, restore and stand-in."""

import typer

from bo_tuner.cli.options import Namespace, takes_study
from bo_tuner.config import NAMESPACE, StudyConfig
from bo_tuner.core import InputError
from bo_tuner.ros.environment import require_ros
from bo_tuner.system import log

commands = typer.Typer()


@commands.command()
def guard(namespace: Namespace = NAMESPACE) -> None:
    """Run the guard alone, on the robot, for `run --remote-guard`."""
    require_ros()
    from bo_tuner.ros.nodes.guard import serve
    from bo_tuner.ros.runtime import run_node

    log.info("Guarding whatever study runs in %s.", namespace)
    run_node("guard", lambda process: serve(process, is_remote=True), namespace, arguments=[])


@commands.command()
def restore() -> None:
    """Stop the robot and give its nodes their parameters back, after the tuner and its guard were both killed."""
    require_ros()
    from bo_tuner.ros.init_and_restore import restore_nodes

    nodes = restore_nodes()
    print(f"Stopped and restored: {', '.join(nodes)}" if nodes else "Nothing to restore in this ROS domain.")


@commands.command("stand-in")
@takes_study
def stand_in(config: StudyConfig, namespace: Namespace = NAMESPACE) -> None:
    """Run a simulated robot in real time, as a driver for `--backend hardware`."""
    require_ros()
    from bo_tuner.ros.nodes.stand_in import serve
    from bo_tuner.ros.runtime import run_node

    if config.robot is None:
        raise InputError(f"{config.source.label}: a stand-in needs a robot section")
    as_hardware = config.replace(robot=config.robot.replace(backend="hardware"))
    run_node("stand_in", lambda process: serve(process, as_hardware, namespace), "/", arguments=[])
