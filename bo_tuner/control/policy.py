"""What a control policy is to bo_tuner. The shipped ones are instances of this, as a user's own is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from bo_tuner.core import Array, InputError, suggest
from bo_tuner.system.jit import Record, new_record

Tick = Callable[[Record, Record, Record, Array], None]  # (gains, memory, sensed, torques)


class Body(Protocol):
    """As much of a robot as a controller may know: its nominal model and its sensors."""

    @property
    def joints(self) -> Sequence[str]: ...
    @property
    def motors(self) -> Sequence[str]: ...
    @property
    def damping(self) -> float | Sequence[float]: ...
    @property
    def torque_limits(self) -> Array: ...
    @property
    def estimate(self) -> Callable[[Record], None]: ...
    def new_sensed(self) -> Record: ...


@dataclass(frozen=True, kw_only=True)
class Policy:
    """A control law. Its `torques`, in N m or N, have the shape (motors,)."""

    defaults: Mapping[str, float]
    """Its parameters, which are the fields of `gains`."""
    tick: Tick
    """Writes `torques`, once a millisecond. If it is compiled with Numba, so are whole rollouts."""
    memory: Sequence[tuple[Any, ...]] = ()
    """The fields of `memory`, as for a NumPy dtype. They are zero when a trial starts."""
    prepare: Callable[[Any, Record], None] | None = None
    """Given the robot and the zeroed memory, sets what else it holds when a trial starts."""
    live_tick: Callable[[Any, Record, Record, Record, Array], Callable[[], None]] | None = None
    """Given the robot and the arguments of `tick`, makes what the controller node calls in place of `tick`."""
    motors: Sequence[str] | None = None
    """The motors that it was written for, if it fits one robot only."""
    lead_in: float = 0.0
    """Seconds at the start in which `tick` reads only `lead_in_gains`. Rollouts that agree in those share them."""
    lead_in_gains: Sequence[str] = ()


class PolicyState:
    """A policy's gains and memory."""

    def __init__(self, policy: Policy, robot: Body) -> None:
        self.policy = policy
        self.gains = new_record([(name, "f8") for name in policy.defaults])
        self.memory = new_record(list(policy.memory) or [("unused", "f8")])
        if policy.prepare:
            policy.prepare(robot, self.memory)
        self._fresh_memory = self.memory.base.tobytes()
        self._gain_values = self.gains.base.view(np.float64)
        self.memory_bytes = self.memory.base.view(np.uint8)
        self.start({})

    def start(self, parameters: Mapping[str, Any]) -> None:
        """Forget everything. A parameter that is not given takes its default."""
        defaults = self.policy.defaults
        for name in parameters.keys() - defaults.keys():
            raise InputError(f"the policy has no parameter '{name}'. {suggest(name, defaults)}")
        self._gain_values[:] = [parameters.get(name, default) for name, default in defaults.items()]
        self.memory_bytes[:] = np.frombuffer(self._fresh_memory, np.uint8)
