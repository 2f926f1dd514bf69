"""What fitting needs of a simulator: to run a trial again at given physics, and to foretell a new one."""

import math
import threading
import uuid
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from bo_tuner.config import StudyConfig
from bo_tuner.core import Array, Outcome, Parameters, SearchSpace, Trace
from bo_tuner.fitting.target import Recording, Target
from bo_tuner.measure.formulas import with_formulas
from bo_tuner.measure.scorer import Scorer, without_requirements
from bo_tuner.simulation.simulator import Simulator, plain_simulator

Physics = dict[str, float]

GAIT_SECONDS = 2.5  # after a few steps, the phase of a gait says more of chance than of physics

_thread = threading.local()


class Part(NamedTuple):
    """Unknowns that are fitted together, and to what. With no `signals` or `conditions`, to all."""

    label: str
    unknowns: SearchSpace
    signals: Sequence[str] = ()
    conditions: Sequence[str | None] = ()
    seconds: float = math.inf
    least_spread: float = 0.02  # of the members, as a share of each range

    def physics(self, points: Array) -> list[Physics]:
        """At these points of the unknowns' unit cube. A choice is given by its place."""
        columns = [each.from_unit(unit) for each, unit in zip(self.unknowns.dimensions, points.T, strict=True)]
        names = self.unknowns.names
        return [dict(zip(names, row, strict=True)) for row in np.transpose(columns).tolist()]


class Twin(ABC):
    """It is pickled to reach the workers. Whatever it raises makes one rollout fail."""

    parts: list[Part]
    likeliest: Sequence[Physics] = ()  # the best fit so far
    sees_whole_cost = True
    replays_per_rollout = 1.0  # in their cost

    def target(self, part: int, recording: Recording, angles: Collection[str]) -> Target:
        return Target(recording, self.parts[part].signals or list(recording.trace), self.parts[part].seconds, angles)

    @abstractmethod
    def replay(self, part: int, physics: Physics, target: Target) -> Trace | Outcome:
        """The target's trial, with the same parameters and under the same condition."""

    @abstractmethod
    def foretell(self, parameters: Parameters, member: Sequence[Physics], condition: str | None, seed: int) -> Outcome:
        """A whole trial. `member` has the physics of each part."""

    def reported(self, part: int, physics: Physics) -> Physics:
        """The values that mean something to the user."""
        return physics


class SimulatedTwin(Twin):
    """The study's `function` or `fidelity`, with its `unknowns`."""

    def __init__(self, config: StudyConfig) -> None:
        self._config, self._token = config, uuid.uuid4().hex
        self.parts = [Part("", config.unknowns, seconds=GAIT_SECONDS if config.trial.steps else math.inf)]

    def replay(self, part: int, physics: Physics, target: Target) -> Trace | Outcome:
        return self._under(target.condition)[0].run(target.parameters | physics, 0, target.seconds)

    def foretell(self, parameters: Parameters, member: Sequence[Physics], condition: str | None, seed: int) -> Outcome:
        simulator, scorer = self._under(condition)
        result = simulator.run(parameters | member[0], seed)
        return scorer.measure(result) if isinstance(result, Trace) else with_formulas(scorer.rules, result)

    def _under(self, condition: str | None) -> tuple[Simulator, Scorer]:
        if getattr(_thread, "token", None) != self._token:
            _thread.token, _thread.built = self._token, {}
        built: dict[str | None, tuple[Simulator, Scorer]] = _thread.built
        if condition not in built:
            config = self._config.under(condition)
            built[condition] = plain_simulator(config), Scorer(without_requirements(config))
        return built[condition]
