"""A study as a benchmark's task."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache, cached_property

import numpy as np

from bo_tuner.bench.benchmark import Benchmark
from bo_tuner.bench.task import Task
from bo_tuner.bench.trial_cache import remembered
from bo_tuner.config import StudyConfig
from bo_tuner.config.simulation_section import SimulationSection
from bo_tuner.core import InputError, Parameters, SearchSpace, SimulationTable, Trace
from bo_tuner.datasets.cache_key import dataset_key
from bo_tuner.datasets.source import simulation_table
from bo_tuner.simulation.simulator import TrialRunner, trial_runner, trial_simulator
from bo_tuner.study.preflight import load_study
from bo_tuner.study.rehearsal import as_rehearsal
from bo_tuner.system import file_hash

RIVALS = ("auto", "se", "random")


class StudyTask(Task):
    """Its `baseline`, `seed` and `strategy` play no part."""

    def __init__(self, config: StudyConfig, name: str | None = None) -> None:
        if config.robot is None and not (config.simulation and config.simulation.function):
            raise InputError(f"{config.source.label}: a benchmark needs robot or simulation.function to run trials on")
        self._config = as_rehearsal(config) if config.robot else config
        self.name = re.sub(r"[^\w-]+", "_", name or config.title)[:100]
        self.trials, self.max_step = config.optimizer.trials, config.optimizer.max_step
        self.objective = config.objective
        self.study = self._config

    @property
    def space(self) -> SearchSpace:
        return self._config.space

    def table(self, full_length: bool) -> SimulationTable | None:
        return simulation_table(self._config, full_length=full_length)

    def plant(self, seed: int) -> TrialRunner:
        return self.plant_under(seed, self.objective.condition_name(0))

    def plant_under(self, seed: int, condition: str | None) -> TrialRunner:
        config = self._of_run(seed, condition)
        if self._own_references():
            return trial_runner(config)
        runner = cache(lambda: trial_runner(config))  # a run whose trials are all remembered builds no plant
        return remembered(
            lambda parameters, noise: runner()(parameters, noise),
            f"{self.fingerprint()}-{seed}-{self.objective.condition_index(condition)}",
        )

    def trace(self, seed: int, condition: str | None, parameters: Parameters, noise_seed: int) -> Trace | None:
        result = trial_simulator(self._of_run(seed, condition)).run(parameters, noise_seed)
        return result if isinstance(result, Trace) else None

    def _of_run(self, seed: int, condition: str | None) -> StudyConfig:
        config = self._config.under(condition)
        return config.replace(optimizer=config.optimizer.replace(seed=seed))

    def fingerprint(self) -> str:
        return self._fingerprint

    def remarks(self) -> list[str]:
        if self._config.robot:
            return []
        return ["Trials ran on the simulator itself, with other seeds, which flatters the strategies that trust it."]

    @cached_property
    def _fingerprint(self) -> str:
        config, robot = self._config, self._config.robot
        # The plant is described as a simulator would be. `duration` is the window of a trial's features.
        simulation = config.simulation
        if robot:
            window = simulation.duration if simulation else None
            simulation = SimulationSection.model_validate({"fidelity": robot.fidelity, "duration": window})
        parts = [
            dataset_key(config.replace(simulation=simulation)),
            robot and robot.disturb.model_dump(),
            config.trial.model_dump(mode="json", include={"cost", "require"}),
            config.model_dump(mode="json", include={"conditions"}),
            config.optimizer.over_conditions,
        ]
        if robot and robot.backend == "gazebo":
            parts.append(robot.backend)
        if self._own_references():
            # What a user's code depends on is not known here, so it is judged by its folder and by what it does.
            parts += [file_hash(path) for path in sorted(config.source.folder.glob("*.py"))]
            parts += self._repeatable_outcomes()
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]

    def _own_references(self) -> list[str]:
        config = self._config
        plant = [config.robot.model, config.robot.policy] if config.robot else [":simulation.function"]
        return [name for name in (*plant, config.trial.cost_function) if isinstance(name, str) and ":" in name]

    def _repeatable_outcomes(self) -> list[str]:
        run, centre = (
            self.plant(0),
            self.space.decode(self.space.pull_in(self.space.snap(np.full(len(self.space), 0.5)))),
        )
        first, second = (json.dumps(asdict(run(centre, 0))) for _ in range(2))
        return [first] if first == second else []


def of_study(study: str, overrides: Sequence[str]) -> Benchmark:
    config = load_study(study, overrides)
    methods = dict.fromkeys([config.optimizer.strategy, *RIVALS])
    return Benchmark([StudyTask(config)], list(methods), folder=config.source.folder)
