"""Commands that set a study up: init and check."""

from pathlib import Path
from typing import Annotated

import typer

from bo_tuner.cli.options import Namespace, takes_study
from bo_tuner.config import NAMESPACE, StudyConfig
from bo_tuner.core import InputError
from bo_tuner.system import log

commands = typer.Typer()


@commands.command()
def init(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The study file to write.")],
    node: Annotated[str | None, typer.Option(metavar="/NAME", help="A running node to take parameters from.")] = None,
) -> None:
    """Write a commented study file."""
    from bo_tuner.cli.options import ros_name
    from bo_tuner.config.template import EXAMPLE, study_template
    from bo_tuner.ros.environment import require_ros

    if file.exists():
        raise InputError(f"{file} exists already. Choose another name, or delete it first")
    declared = EXAMPLE
    if node:
        require_ros()
        from bo_tuner.ros.init_and_restore import declared_parameters

        declared = declared_parameters(node := ros_name(node))
    text = study_template(node, declared)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    log.info("Wrote %s. Edit it, then run: bo-tuner check %s --live", file, file)


@commands.command()
@takes_study
def check(
    config: StudyConfig,
    live: Annotated[bool, typer.Option("--live", help="Also test the running robot. Nothing moves.")] = False,
    namespace: Namespace = NAMESPACE,
) -> None:
    """Validate a study file and its dataset."""
    from bo_tuner.datasets.source import check_simulation
    from bo_tuner.study.preflight import check_runnable, check_signals, table_for

    rules, has_rows = config.trial, config.simulation and not config.simulation.pid
    if live:
        check_runnable(config)
    elif config.robot or config.controller or (not has_rows and (rules.signals or rules.odometry or rules.imu)):
        check_signals(config)
    space, settings = config.space, config.optimizer
    lines = [f"Tuned: {', '.join(space.names)}", *([f"Fixed: {', '.join(space.fixed)}"] if space.fixed else [])]
    listed = {"Constraints": config.constraints, "Required": rules.requirements, "Conditions": config.conditions}
    lines += [
        f"{settings.trials} trials by {settings.strategy}; cost: {config.trial.chosen_cost}",
        *(f"{title}: {', '.join(map(str, items))}" for title, items in listed.items() if items),
        *check_simulation(config),
    ]
    if config.simulation and config.simulation.dataset:
        table_for(config)
    print("\n".join(lines))
    if live and not config.backend.is_real:
        print("The study starts its own simulator, so there is no robot to test.")
    elif live:
        check_live(config, namespace, show_all=True)
    print(f"{config.source.label} is valid.")


def check_live(config: StudyConfig, namespace: str, show_all: bool) -> None:
    from bo_tuner.ros.environment import require_ros

    require_ros()
    from bo_tuner.ros.live_check import LiveCheck
    from bo_tuner.ros.runtime import ros_node

    log.info("Checking the robot. Nothing moves.")
    with ros_node("check", namespace, beside_robot=True) as node:
        findings = list(LiveCheck(node, config, namespace.rstrip("/")).findings())
    for level, key, text in findings:
        if show_all and level != "error":
            print(f"{level:<5} {key}: {text}")
        elif level == "note":
            log.info("Note: %s: %s", key, text)
    if errors := [f"{config.source.label}: {key}: {text}" for level, key, text in findings if level == "error"]:
        raise InputError("\n".join(errors))
