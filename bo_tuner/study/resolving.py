"""A study as it will run: its file with the robot's defaults, and the simulated table that its strategy needs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bo_tuner.optimize.registry import check_strategy, needs
from bo_tuner.spec.config import StudyConfig
from bo_tuner.spec.loading import load_config
from bo_tuner.spec.table import SimulationTable


def load_study(study: str | Path | Mapping[str, Any], overrides: Sequence[str] = ()) -> StudyConfig:
    config = load_config(study, overrides)
    needs(config.optimizer.strategy)
    if config.robot is None:
        return config
    from bo_tuner.robots.registry import with_robot_defaults

    return with_robot_defaults(config)


def table_for(config: StudyConfig) -> SimulationTable | None:
    """Simulates whatever is not cached, and refuses a strategy that the table cannot feed."""
    wanted, table = needs(config.optimizer.strategy), None
    if config.simulation and wanted.table != "no":
        from bo_tuner.rollouts.tables import simulation_table

        table = simulation_table(config, full_length=wanted.full_length)
    check_strategy(config, table)
    return table
