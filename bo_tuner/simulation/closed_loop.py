"""A study's robot and policy, simulated together without ROS."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bo_tuner.config import DisturbSection, StudyConfig
from bo_tuner.core import Trace
from bo_tuner.robots.mujoco_plant import MujocoPlant
from bo_tuner.robots.registry import (
    load_policy,
    load_robot,
    make_plant,
    policy_parameters,
    policy_reference,
    robot_reference,
    with_robot_defaults,
)
from bo_tuner.robots.urdf import Urdf
from bo_tuner.simulation.closed_loop_runner import Runner

# Beyond any study's seed, so that a `noisy` simulator never has the errors of the plant that trials run on.
SIMULATOR_SEED = 2**32


class ClosedLoop:
    """With no `fidelity`, on the trials' plant; else on that simulator, undisturbed. Use one per thread."""

    def __init__(self, config: StudyConfig, *, fidelity: str | None = None) -> None:
        self._config, self._fidelity = with_robot_defaults(config), fidelity
        self.robot = load_robot(config)
        self.policy = load_policy(self._config, self.robot)
        self._runner: Runner | None = None

    @property
    def modules(self) -> list[str]:
        """The imported modules whose code, with that of ours that they import, determines a trace."""
        references = (robot_reference(self._config), policy_reference(self._config, self.robot))
        functions = (self.robot.estimate, self.policy.tick)
        names = [Runner.__module__, *(reference.partition(":")[0] for reference in references)]
        return sorted({*names, *(function.__module__ for function in functions)})

    @property
    def files(self) -> list[Path]:
        """The model files that determine a trace."""
        urdf = Urdf(Path(self.robot.urdf))
        meshes = (urdf.path.parent / mesh.get("filename", "") for mesh in urdf.root.findall("link/collision//mesh"))
        return [urdf.path, *(mesh for mesh in meshes if mesh.is_file())]

    def run(
        self, parameters: Mapping[str, Any], seed: int, cut_off: float = math.inf, with_joints: bool = False
    ) -> Trace:
        """One trial, or its first `cut_off` seconds. `with_joints` adds the signals `joint/<name>`."""
        if self._runner is None:
            self._runner = self._new_runner()
        return self._runner.run(policy_parameters(self._config, parameters), seed, cut_off, with_joints)

    def _new_runner(self) -> Runner:
        if self._fidelity is None:
            plant = make_plant(self._config)
        else:
            plant = MujocoPlant(self.robot, self.robot.draw_rig(self._fidelity, DisturbSection(), SIMULATOR_SEED))
        return Runner(self.robot, self.policy, plant, self._config.trial)

    def __getstate__(self) -> dict[str, Any]:
        return {"config": self._config, "fidelity": self._fidelity}

    def __setstate__(self, state: dict[str, Any]) -> None:
        ClosedLoop.__init__(self, **state)
