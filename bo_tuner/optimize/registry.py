"""The strategies by name, and what each needs. Importing this loads no torch."""

import functools
import pkgutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from bo_tuner.config import DUTY_FACTORS, GAIT_SCORE, StudyConfig
from bo_tuner.core import InputError, SimulationTable, suggest
from bo_tuner.optimize.every_condition import under_every_condition
from bo_tuner.optimize.plugin import PluginStrategy
from bo_tuner.optimize.strategy import Problem, Strategy
from bo_tuner.system import load_plugin

KEY = "optimizer.strategy"


@dataclass(frozen=True)
class Needs:
    """What a strategy must have of the simulation."""

    table: Literal["no", "optional", "required"] = "no"
    full_length: bool = False  # rollouts as long as a trial, since it takes their cost at face value
    cost: bool = False
    summaries: bool = False
    gait: tuple[str, ...] = ()  # features that exist only where steps are measured


@dataclass(frozen=True)
class Entry:
    """How to make a strategy, without importing it yet."""

    maker: str  # `module:class`, below `bo_tuner`
    needs: Needs = Needs()
    options: tuple[tuple[str, Any], ...] = ()
    chooses_conditions: bool = False

    def make(self, problem: Problem) -> Strategy:
        return self._made(problem) if self.chooses_conditions else under_every_condition(problem, self._made)

    def _made(self, problem: Problem) -> Strategy:
        strategy: Strategy = pkgutil.resolve_name(f"bo_tuner.{self.maker}")(problem, **dict(self.options))
        return strategy


_GAIT = Needs("required", gait=(GAIT_SCORE,))
_SUMMARIES = Needs("required", summaries=True)
_MAP = Needs("required", full_length=True, cost=True, gait=DUTY_FACTORS)

STRATEGIES = {
    "auto": Entry("optimize.auto.strategy:Auto", Needs("optional"), chooses_conditions=True),
    "se": Entry("optimize.baselines.squared_exponential:SquaredExponential"),
    "dog": Entry("optimize.baselines.informed:GaitScore", _GAIT),
    "dog_adjusted": Entry("optimize.baselines.informed:GaitScore", _GAIT, (("adjustment", "append"),)),
    "dog_adjusted_v2": Entry("optimize.baselines.informed:GaitScore", _GAIT, (("adjustment", "subtract"),)),
    "trajnn": Entry("optimize.baselines.informed:Trajectory", _SUMMARIES),
    "trajnn_adjusted": Entry("optimize.baselines.informed:Trajectory", _SUMMARIES, (("adjustment", "append"),)),
    "cost_prior": Entry("optimize.baselines.cost_prior:CostPrior", Needs("required", full_length=True, cost=True)),
    "ite": Entry("optimize.baselines.ite:TrialAndError", _MAP),
    "ite_kernel_only": Entry("optimize.baselines.ite:TrialAndError", _MAP, (("cost_prior", False),)),
    "sim_ranking": Entry("optimize.baselines.designs:SimulatorRanking", Needs("required", cost=True)),
    "matern_lcb": Entry("optimize.baselines.crebolder:MaternLcb"),
    "cmaes": Entry("optimize.baselines.cma_es:CmaEs"),
    "hybrid": Entry("optimize.baselines.crebolder:Hybrid"),
    "lhs": Entry("optimize.baselines.designs:LatinHypercube"),
    "random": Entry("optimize.baselines.designs:Random"),
}


def needs(name: str) -> Needs:
    """A user's own strategy gets the table if the study has one."""
    return Needs("optional") if ":" in name else _entry(name, KEY).needs


def check_strategy(config: StudyConfig, table: SimulationTable | None) -> None:
    """With no table, this refuses what can be refused before anything is simulated."""
    name, key = config.optimizer.strategy, f"{config.source.label}: {KEY}"
    if ":" in name:
        _plugin(name, config.source.folder, key)
    else:
        _check_table(name, table, key, is_coming=config.simulation is not None and not config.simulation.pid)


def make_strategy(name: str, problem: Problem, folder: Path = Path()) -> Strategy:
    """Trains whatever the strategy learns from the table, unless the table's cache has it."""
    if ":" in name:
        return under_every_condition(problem, functools.partial(PluginStrategy, name, _plugin(name, folder, KEY)))
    _check_table(name, problem.table, KEY, is_coming=False)
    return STRATEGIES[name].make(problem)


def _entry(name: str, key: str) -> Entry:
    if name not in STRATEGIES:
        raise InputError(f"{key}: there is no strategy '{name}'. {suggest(name, STRATEGIES)}")
    return STRATEGIES[name]


def _plugin(name: str, folder: Path, key: str) -> Any:
    maker = load_plugin(name, folder, key)
    if not callable(maker):
        raise InputError(f"{key}: {name} must be a class or function that takes a Problem and returns a strategy")
    return maker


def _check_table(name: str, table: SimulationTable | None, key: str, is_coming: bool) -> None:
    wanted = _entry(name, key).needs
    if table is None:
        if wanted.table == "required" and not is_coming:
            cause = "learns from a simulator, and the study has no simulation section with rows. Add one, or use auto"
            raise InputError(f"{key}: {name} {cause}")
        return
    if missing := [feature for feature in wanted.gait if feature not in table.features]:
        raise InputError(
            f"{key}: {name} needs a gait, and the simulation has no {' or '.join(missing)}. Give that column, or "
            "return a Trace from the simulator and name its feet in trial.steps.contacts. auto needs no gait"
        )
    if wanted.cost and table.cost is None:
        raise InputError(f"{key}: {name} needs simulated costs, and the simulation has no cost column")
    if wanted.summaries and not table.summaries:
        raise InputError(f"{key}: {name} learns the simulation's features, and it has none. See simulation.features")
