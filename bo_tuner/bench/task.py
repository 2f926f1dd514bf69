"""What strategies are compared on."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from bo_tuner.config import StudyConfig
from bo_tuner.core import Array, Objective, Parameters, SearchSpace, SimulationTable, Trace
from bo_tuner.optimize import Observation
from bo_tuner.simulation.simulator import TrialRunner


class Task(ABC):
    """A search space, a family of plants and perhaps a simulator. It is pickled to reach the workers."""

    name: str  # also its folder among the results
    trials: int
    max_step: float | None = None
    objective = Objective()
    fresh_trials = 3  # on which a recommendation is judged
    checkpoints: Sequence[int] = ()  # earlier trials after which one is judged too
    study: StudyConfig | None = None  # whose simulator `auto` fits, if it names unknowns or a PID loop

    @property
    @abstractmethod
    def space(self) -> SearchSpace: ...

    @abstractmethod
    def plant(self, seed: int) -> TrialRunner:
        """The plant of run `seed`, with that run's own errors: `run(parameters, noise_seed)`."""

    @abstractmethod
    def fingerprint(self) -> str:
        """Changes with whatever changes a trial's outcome, so that stored runs are known to be out of date."""

    def plant_under(self, seed: int, condition: str | None) -> TrialRunner:
        """The same under one of the objective's conditions, if it has any."""
        return self.plant(seed)

    def trace(self, seed: int, condition: str | None, parameters: Parameters, noise_seed: int) -> Trace | None:
        """Of a trial on that plant."""
        return None

    def baseline(self, seed: int) -> Array | None:
        """The point from which every method starts run `seed`, under each condition."""
        return None

    def carried(self, seed: int) -> list[Observation]:
        """Earlier trials, which every method is given."""
        return []

    def table(self, full_length: bool) -> SimulationTable | None:
        return None

    def details(self, seed: int, space: SearchSpace, history: Sequence[Observation]) -> dict[str, Any]:
        """Anything else to store with a run, as JSON. No strategy sees it."""
        return {}

    def remarks(self) -> list[str]:
        """What a reader of the results must know."""
        return []
