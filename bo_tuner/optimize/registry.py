"""The strategies by name, and what each needs. Importing this loads no torch."""

import importlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from bo_tuner.config import DUTY_FACTORS, GAIT_SCORE, StudyConfig
from bo_tuner.core import InputError, SimulationTable, suggest
from bo_tuner.optimize.plugin import PluginStrategy
from bo_tuner.optimize.strategy import Problem, Strategy
from bo_tuner.system import load_plugin

KEY = "optimizer.strategy"


@dataclass(frozen=True)
class Needs:
    table: Literal["no", "optional", "required"] = "no"
    full_length: bool = False  # rollouts as long as a trial, since it takes their cost at face value
    cost: bool = False
    summaries: bool = False
    gait: tuple[str, ...] = ()  # features that exist only where steps are measured


@dataclass(frozen=True)
class Entry:
    maker: str
    needs: Needs = Needs()
    options: tuple[tuple[str, Any], ...] = ()


_GAIT = Needs("required", gait=(GAIT_SCORE,))
_SUMMARIES = Needs("required", summaries=True)
_MAP = Needs("required", full_length=True, cost=True, gait=DUTY_FACTORS)

STRATEGIES = {
    "auto": Entry("auto.strategy:Auto", Needs("optional")),
    "se": Entry("baselines.squared_exponential:SquaredExponential"),
    "dog": Entry("baselines.informed:GaitScore", _GAIT),
    "dog_adjusted": Entry("baselines.informed:GaitScore", _GAIT, (("adjustment", "append"),)),
    "dog_adjusted_v2": Entry("baselines.informed:GaitScore", _GAIT, (("adjustment", "subtract"),)),
    "trajnn": Entry("baselines.informed:Trajectory", _SUMMARIES),
    "trajnn_adjusted": Entry("baselines.informed:Trajectory", _SUMMARIES, (("adjustment", "append"),)),
    "cost_prior": Entry("baselines.cost_prior:CostPrior", Needs("required", full_length=True, cost=True)),
    "ite": Entry("baselines.ite:TrialAndError", _MAP),
    "ite_kernel_only": Entry("baselines.ite:TrialAndError", _MAP, (("cost_prior", False),)),
    "sim_ranking": Entry("baselines.designs:SimulatorRanking", Needs("required", cost=True)),
    "matern_lcb": Entry("baselines.crebolder:MaternLcb"),
    "cmaes": Entry("baselines.cma_es:CmaEs"),
    "hybrid": Entry("baselines.crebolder:Hybrid"),
    "lhs": Entry("baselines.designs:LatinHypercube"),
    "random": Entry("baselines.designs:Random"),
}


def needs(name: str) -> Needs:
    """A user's own strategy gets the table if the study has one."""
    return Needs("optional") if ":" in name else _entry(name, KEY).needs


def check_strategy_name(config: StudyConfig) -> None:
    """Refuse what can be refused before anything is simulated."""
    name, key = config.optimizer.strategy, f"{config.source.label}: {KEY}"
    if ":" in name:
        _plugin(name, config.source.folder, key)
    elif _entry(name, key).needs.table == "required" and config.simulation is None:
        raise InputError(f"{key}: {_no_table(name)}")


def check_strategy(config: StudyConfig, table: SimulationTable | None) -> None:
    """With no table, this checks only the study file."""
    check_strategy_name(config)
    if table is not None:
        _check_table(config.optimizer.strategy, table, f"{config.source.label}: {KEY}")


def make_strategy(name: str, problem: Problem, folder: Path = Path()) -> Strategy:
    """Trains whatever the strategy learns from the table, unless the table's cache has it."""
    if ":" in name:
        return PluginStrategy(name, _plugin(name, folder, KEY), problem)
    entry = _entry(name, KEY)
    if problem.table is not None:
        _check_table(name, problem.table, KEY)
    elif entry.needs.table == "required":
        raise InputError(f"{KEY}: {_no_table(name)}")
    module, _, maker = entry.maker.partition(":")
    strategy: Strategy = getattr(importlib.import_module(f"{__package__}.{module}"), maker)(
        problem, **dict(entry.options)
    )
    return strategy


def _entry(name: str, key: str) -> Entry:
    if name not in STRATEGIES:
        raise InputError(f"{key}: there is no strategy '{name}'. {suggest(name, STRATEGIES)}")
    return STRATEGIES[name]


def _plugin(name: str, folder: Path, key: str) -> Any:
    maker = load_plugin(name, folder, key)
    if not callable(maker):
        raise InputError(f"{key}: {name} must be a class or function that takes a Problem and returns a strategy")
    return maker


def _no_table(name: str) -> str:
    return f"{name} learns from a simulator, and the study has no simulation section. Add one, or use auto"


def _check_table(name: str, table: SimulationTable, key: str) -> None:
    wanted = needs(name)
    if missing := [feature for feature in wanted.gait if feature not in table.features]:
        raise InputError(
            f"{key}: {name} needs a gait, and the simulation has no {' or '.join(missing)}. Give that column, or "
            "return a Trace from the simulator and name its feet in trial.steps.contacts. auto needs no gait"
        )
    if wanted.cost and table.cost is None:
        raise InputError(f"{key}: {name} needs simulated costs, and the simulation has no cost column")
    if wanted.summaries and not table.summaries:
        raise InputError(f"{key}: {name} learns the simulation's features, and it has none. See simulation.features")
