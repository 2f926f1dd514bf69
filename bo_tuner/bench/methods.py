"""What can be compared: the product's strategies, and methods that exist only as yardsticks."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bo_tuner.bench.ablated_auto import REPLACEMENTS
from bo_tuner.bench.fitting.randomised import BestOfRandomised
from bo_tuner.config import StudyConfig
from bo_tuner.core import Array, InputError, Objective, Outcome, Termination, suggest
from bo_tuner.fitting.fitter import Fitter
from bo_tuner.fitting.memory import FitMemory
from bo_tuner.fitting.strategy import FittedAuto
from bo_tuner.optimize import Observation, Problem, Proposal, Strategy, registry
from bo_tuner.optimize.auto.strategy import Auto
from bo_tuner.optimize.registry import STRATEGIES, Entry, Needs
from bo_tuner.system import load_plugin, module_hash

CENTRE, RANDOMISED = "centre", "randomised"
FITTING = {"auto": FittedAuto, RANDOMISED: BestOfRandomised}
# Each is asked in order, so it may keep state.
YARDSTICKS = {
    CENTRE: Entry("bench.methods:Centre"),
    "optuna": Entry("bench.peers:Optuna", Needs("optional")),
    "ax": Entry("bench.peers:Ax", Needs("optional")),
    "optuna_no_start": Entry("bench.peers:Optuna", Needs("optional"), (("first_trials", 1),)),
    "ax_no_start": Entry("bench.peers:Ax", Needs("optional"), (("first_trials", 2),)),
    "auto_as_falls": Entry("bench.methods:RequirementsAsFalls", Needs("optional")),
    "auto_no_fit": Entry("optimize.auto.strategy:Auto", Needs("optional"), chooses_conditions=True),
    RANDOMISED: Entry("optimize.auto.strategy:Auto", Needs("optional"), chooses_conditions=True),
    "auto_every_condition": Entry("optimize.auto.strategy:Auto", Needs("optional")),
    "cmaes_small": Entry("bench.tuning.rivals:SmallStepCmaEs", options=(("step", 0.07),)),
    "cmaes_medium": Entry("bench.tuning.rivals:SmallStepCmaEs", options=(("step", 0.15),)),
    "safeopt": Entry("bench.tuning.rivals:SafeOpt", options=(("length", 0.15),)),
    "safeopt_bold": Entry("bench.tuning.rivals:SafeOpt", options=(("length", 0.3),)),
    "botorch": Entry("bench.peers:StockBoTorch", Needs("optional")),
    **{
        f"auto_no_{part}": Entry("bench.ablated_auto:AblatedAuto", Needs("optional"), (("without", part),))
        for part in REPLACEMENTS
    },
}


class Centre:
    """The middle of the box, which gives the task away if the box was drawn around good gains."""

    def __init__(self, problem: Problem) -> None:
        self._point = np.full(len(problem.space), 0.5)

    def propose(
        self, history: Sequence[Observation], pending: Sequence[Array] = (), skipped: Sequence[Array] = ()
    ) -> Proposal:
        return Proposal(self._point)


class RequirementsAsFalls:
    """`auto`, told of a broken requirement only that the trial fell."""

    def __init__(self, problem: Problem) -> None:
        self._objective, table = problem.objective, problem.table
        if table is not None:
            table = replace(table, fell=table.ranking.failed, excess=None)
        self._auto = Auto(replace(problem, table=table, objective=Objective()))

    def propose(
        self, history: Sequence[Observation], pending: Sequence[Array] = (), skipped: Sequence[Array] = ()
    ) -> Proposal:
        fall = Outcome(None, Termination.LIMIT)
        told = [replace(each, outcome=fall) if self._objective.unmet(each.outcome) else each for each in history]
        return self._auto.propose(told, pending, skipped)


def method_needs(name: str) -> Needs:
    if name in YARDSTICKS:
        return YARDSTICKS[name].needs
    if ":" not in name and name not in STRATEGIES:
        raise InputError(f"--strategies: there is no '{name}'. {suggest(name, [*STRATEGIES, *YARDSTICKS])}")
    return registry.needs(name)


def make_method(name: str, problem: Problem, folder: Path, study: StudyConfig | None = None) -> Strategy:
    """Runs are already spread over the cores, so a fit simulates in this process."""
    if name in FITTING and study and study.fits:
        study = study.replace(optimizer=study.optimizer.replace(seed=problem.seed))
        return FITTING[name](problem, Fitter(study, FitMemory(), None))
    if name == RANDOMISED and study:
        raise InputError(f"--strategies: {name} needs simulation.unknowns")
    return YARDSTICKS[name].make(problem) if name in YARDSTICKS else registry.make_strategy(name, problem, folder)


def method_digest(name: str, folder: Path) -> str:
    """Changes with the method's code and options."""
    if ":" in name:
        load_plugin(name, folder, "--strategies")
        return module_hash(name.partition(":")[0])
    entry = (STRATEGIES | YARDSTICKS)[name]
    module = FITTING[name].__module__ if name in FITTING else f"bo_tuner.{entry.maker.partition(':')[0]}"
    return f"{'' if name == CENTRE else module_hash(module)} {entry.maker} {entry.options}"
