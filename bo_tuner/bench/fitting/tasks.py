"""A study whose trials run on a plant that the study knows nothing of."""

from typing import Any

from bo_tuner.bench.task import Task
from bo_tuner.config import StudyConfig
from bo_tuner.core import Outcome, Parameters, SearchSpace, SimulationTable
from bo_tuner.datasets.source import simulation_table
from bo_tuner.measure.scorer import Scorer
from bo_tuner.simulation.simulator import TrialRunner
from bo_tuner.study.preflight import load_study
from bo_tuner.system import module_hash


class TracedTask(Task):
    """A subclass gives `trace`, which the study's own rules then measure."""

    study: StudyConfig
    checkpoints = (1, 4, 5)
    fresh_trials = 5

    def __init__(self, name: str, trials: int, study: dict[str, Any]) -> None:
        self.name, self.trials, self.study = name, trials, load_study(study)

    @property
    def space(self) -> SearchSpace:
        return self.study.space

    def plant(self, seed: int) -> TrialRunner:
        scorer = Scorer(self.study)

        def trial(parameters: Parameters, noise_seed: int) -> Outcome:
            trace = self.trace(seed, None, parameters, noise_seed)
            assert trace
            return scorer.measure(trace)

        return trial

    def table(self, full_length: bool) -> SimulationTable | None:
        return simulation_table(self.study, full_length=full_length)

    def fingerprint(self) -> str:
        return module_hash(type(self).__module__)[:16]
