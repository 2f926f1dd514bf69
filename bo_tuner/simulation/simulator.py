"""The one interface to whatever simulates a trial, and which kind a study has."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from bo_tuner.config import StudyConfig
from bo_tuner.core import InputError, Outcome, Parameters, Trace, suggest
from bo_tuner.measure.formulas import lacking, with_formulas
from bo_tuner.measure.scorer import Scorer

TrialRunner = Callable[[Parameters, int], Outcome]


class Simulator(ABC):
    """Use one per thread."""

    kept_samples = kept_samples_of_a_fall = 1000
    keeps_every_digit = True
    """How much of each signal a stored rollout keeps."""

    @abstractmethod
    def run(
        self, parameters: Parameters, seed: int, cut_off: float = math.inf, with_joints: bool = False
    ) -> Trace | Outcome:
        """One trial's signals or, from a simulator that scores itself, its outcome. `seed` draws its noise.

        It may stop after `cut_off` seconds. With `with_joints`, it adds any pose that it has, as `joint/<name>`.
        """

    def describe(self) -> dict[str, Any]:
        """As JSON: what determines a rollout, beside the study's other keys and the user's own code."""
        return {}


def plain_simulator(config: StudyConfig) -> Simulator:
    """`simulation.fidelity` or `simulation.function`. It takes the values of any unknowns among the parameters."""
    from bo_tuner.simulation.function import FunctionSimulator

    if not config.simulated_fidelity:
        return FunctionSimulator(config)
    from bo_tuner.simulation.closed_loop import ClosedLoop

    return ClosedLoop(config, fidelity=config.simulated_fidelity)


def prior_simulator(config: StudyConfig, plant_seed: int | None = None) -> Simulator:
    """What the study learns from before its first trial."""
    if not config.unknowns:
        return plain_simulator(config)
    from bo_tuner.simulation.randomised import Randomised

    return Randomised(plain_simulator(config), config.unknowns, plant_seed)


def trial_simulator(config: StudyConfig) -> Simulator:
    """What stands in for the robot in a rehearsal: the plant of `robot`, or else `simulation.function`."""
    if config.backend.runs_policy:
        from bo_tuner.simulation.closed_loop import ClosedLoop

        return ClosedLoop(config)
    if not (config.simulation and config.simulation.function):
        raise InputError(f"{config.source.label}: a rehearsal needs `robot` or `simulation.function` to run trials on")
    return prior_simulator(config, config.optimizer.seed)


def trial_runner(config: StudyConfig) -> TrialRunner:
    """`run(parameters, seed)`: a whole trial on the `trial_simulator`, scored."""
    simulator, scorer = trial_simulator(config), Scorer(config)

    def run(parameters: Parameters, seed: int) -> Outcome:
        result = simulator.run(parameters, seed)
        if isinstance(result, Trace):
            scorer.check_signals(result)
        outcome = scorer.measure(result) if isinstance(result, Trace) else with_formulas(config.trial, result)
        if outcome.cost is None and not outcome.fell:
            remedy = "set trial.cost" if isinstance(result, Trace) else "have simulation.function return a cost"
            if formula := config.trial.cost_formula:
                remedy = f"'{formula.text}' needs finite {', '.join(lacking(formula, outcome.metrics)) or 'metrics'}"
            raise InputError(f"{config.source.label}: a simulated trial that did not fall has no cost; {remedy}")
        for name in () if outcome.fell or isinstance(result, Trace) else config.trial.require:
            if name not in outcome.metrics:
                cause = f"simulation.function returned no such number. {suggest(name, outcome.metrics)}"
                raise InputError(f"{config.place('trial', 'require', name)}: {cause}")
        return outcome

    return run
