"""A study's robot and policy, simulated together without ROS."""

import functools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bo_tuner.config import DisturbSection, StudyConfig
from bo_tuner.core import Trace
from bo_tuner.robots import registry
from bo_tuner.robots.mujoco_plant import MujocoPlant
from bo_tuner.robots.registry import load_policy, load_robot, make_plant, policy_parameters, with_robot_defaults
from bo_tuner.robots.unknowns import sensor_lags
from bo_tuner.robots.urdf import Urdf
from bo_tuner.simulation.closed_loop_runner import Runner
from bo_tuner.simulation.randomised import DRAWS
from bo_tuner.simulation.simulator import Simulator
from bo_tuner.system import file_hash, library_version, module_hash

# Beyond any study's seed, so that a `noisy` simulator never has the errors of the plant that trials run on.
SIMULATOR_SEED = 2**32


class ClosedLoop(Simulator):
    """With no `fidelity`, on the trials' plant; else on that simulator, disturbed only by what is `known`."""

    # A robot's datasets have 100 times the rows of a user's, and most of them are falls.
    kept_samples, kept_samples_of_a_fall, keeps_every_digit = 100, 12, False

    def __init__(self, config: StudyConfig, *, fidelity: str | None = None) -> None:
        self._config, self._fidelity = with_robot_defaults(config), fidelity
        self.robot = load_robot(config)
        self.policy = load_policy(self._config, self.robot)
        self._unknowns = config.unknowns.names if fidelity else []
        self._runner = functools.lru_cache(DRAWS)(self._new_runner)

    def describe(self) -> dict[str, Any]:
        section, urdf = registry.robot_section(self._config), Urdf(Path(self.robot.urdf))
        shipped = registry.ROBOTS | registry.POLICIES
        references = [shipped.get(name, name) for name in (section.model, section.policy or "")]
        modules = {Runner.__module__, self.robot.estimate.__module__, self.policy.tick.__module__}
        modules |= {reference.partition(":")[0] for reference in references}
        meshes = (urdf.path.parent / mesh.get("filename", "") for mesh in urdf.root.findall("link/collision//mesh"))
        return {
            "robot": section.model_dump(mode="json", include={"model", "policy"}),
            "sets": {name: entry.sets for name, entry in self._config.parameters.items() if entry.sets},
            "robot_code": [*map(module_hash, sorted(modules)), *map(file_hash, (urdf.path, *meshes))],
            "engine": {name: library_version(name) for name in ("mujoco", "numba", "pin")},
        }

    def run(
        self, parameters: Mapping[str, Any], seed: int, cut_off: float = math.inf, with_joints: bool = False
    ) -> Trace:
        runner = self._runner(*((name, parameters[name]) for name in self._unknowns if name in parameters))
        gains = {name: value for name, value in parameters.items() if name not in self._unknowns}
        return runner.run(policy_parameters(self._config, gains), seed, cut_off, with_joints)

    def _new_runner(self, *unknowns: tuple[str, float]) -> Runner:
        physics = dict(unknowns)
        if self._fidelity is None:
            plant = make_plant(self._config)
        else:
            known = DisturbSection.model_validate(self._config.known)
            plant = MujocoPlant(self.robot, self.robot.draw_rig(self._fidelity, known, SIMULATOR_SEED, physics))
        return Runner(self.robot, self.policy, plant, self._config.trial, sensor_lags(self.robot, physics))
