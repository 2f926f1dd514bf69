"""Whole trials without ROS, at full speed."""

from collections.abc import Callable

from bo_tuner.config import StudyConfig
from bo_tuner.core import InputError, Outcome, Parameters, Trace
from bo_tuner.measure.scorer import Scorer
from bo_tuner.simulation.function import FunctionSimulator

TrialRunner = Callable[[Parameters, int], Outcome]


def trial_runner(config: StudyConfig) -> TrialRunner:
    """`run(parameters, seed)`: a full trial on the plant of `robot`, or else on `simulation.function`."""
    label = config.source.label
    simulate: Callable[[Parameters, int], Trace | Outcome]
    if config.robot:
        from bo_tuner.simulation.closed_loop import ClosedLoop

        simulate = ClosedLoop(config).run
    elif config.simulation and config.simulation.function:
        simulate = FunctionSimulator(config).run
    else:
        raise InputError(f"{label}: there is nothing to run trials on without ROS; give robot or simulation.function")
    scorer = Scorer(config)

    def run(parameters: Parameters, seed: int) -> Outcome:
        result = simulate(parameters, seed)
        if isinstance(result, Trace):
            scorer.check_signals(result)
        outcome = scorer.measure(result) if isinstance(result, Trace) else result
        if outcome.cost is None and not outcome.fell:
            remedy = "set trial.cost" if isinstance(result, Trace) else "have simulation.function return a cost"
            raise InputError(f"{label}: a simulated trial that did not fall has no cost; {remedy}")
        return outcome

    return run
