"""Whole trials of one policy on one MuJoCo plant."""

import copy
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import mujoco
import numpy as np

from bo_tuner.config import ScoringSection
from bo_tuner.control.policy import Policy, PolicyState
from bo_tuner.core import Array, Trace
from bo_tuner.measure.monitor_state import TICKS_PER_SECOND, TICKS_PER_TARGET, MonitorState, new_state
from bo_tuner.robots.mujoco_plant import MujocoPlant, native_step
from bo_tuner.robots.plant import Plant
from bo_tuner.robots.robot import READINGS, Robot
from bo_tuner.simulation.closed_loop_ticks import Log, Parts, run_ticks
from bo_tuner.system.jit import TICK, bind_loop


class LeadIn(NamedTuple):
    """All that a rollout has changed by the end of its policy's lead-in."""

    key: tuple[Any, ...]
    data: Any
    arrays: list[Array]


class Runner:
    """Keeps the compiled loop and its buffers from one rollout to the next."""

    def __init__(self, robot: Robot, policy: Policy, plant: Plant, rules: ScoringSection, lags: Array) -> None:
        """`lags` are the time constants of filters on the joints' sensed velocities, s, if there are any."""
        self._lagged = np.zeros(len(lags))
        self._robot, self._policy, self._plant, self._rules = robot, policy, plant, rules
        self._state = state = PolicyState(policy, robot)
        self._engine = plant if isinstance(plant, MujocoPlant) else None
        model, data = (self._engine.model._address, self._engine.data._address) if self._engine else (0, 0)
        advance = native_step() if self._engine else lambda model, data: plant.advance()
        arrays = (plant.position, plant.velocity, plant.touch, plant.forces, plant.rig.noise, plant.delay_line)
        fixed = (
            plant.drive,
            plant.sensed,
            state.gains,
            state.memory,
            Parts(model, data, *arrays, plant.torques, plant.readings, TICK / (TICK + lags), self._lagged),
        )
        calls = [
            (plant.rig.read, plant.drive, plant.position, plant.velocity, plant.touch, plant.sensed),
            (robot.estimate, plant.sensed),
            (policy.tick, state.gains, state.memory, plant.sensed, plant.torques),
            (plant.rig.actuate, plant.drive, plant.position, plant.velocity, plant.torques, plant.forces),
        ]
        self._monitors: dict[float, MonitorState] = {}
        self._time = np.zeros(0)
        self._lead_in: LeadIn | None = None
        monitor = self._new_monitor(math.inf)
        self._loop = bind_loop(run_ticks, calls, advance, fixed, (monitor, self._new_log(monitor, False), 0, 0, 0))

    def run(self, parameters: Mapping[str, Any], seed: int, cut_off: float, with_joints: bool) -> Trace:
        self._plant.reset(seed)
        self._state.start(parameters)
        monitor = self._new_monitor(cut_off)
        log = self._new_log(monitor, with_joints)
        ticks, ended = self._run_lead_in(monitor, log)
        if not ended:
            ticks, _ = self._loop(monitor, log, self._plant.seed, ticks, len(log.time))
        names = [*self._robot.signal_names, *(f"joint/{name}" for name in self._robot.joints if with_joints)]
        time = log.time[:ticks]
        return Trace({name: (time, values) for name, values in zip(names, log.values[:, :ticks], strict=True)})

    def _run_lead_in(self, monitor: MonitorState, log: Log) -> tuple[int, bool]:
        """The ticks before the tuned gains act, which are simulated once and then copied."""
        plant, engine = self._plant, self._engine
        ticks = min(round(self._policy.lead_in * TICKS_PER_SECOND), len(log.time))
        if not ticks or not engine:
            return 0, False
        gains = [float(self._state.gains[name]) for name in self._policy.lead_in_gains]
        key = (*gains, plant.seed if len(plant.rig.noise) else None, log.values.shape, monitor.deadline)
        arrays = [plant.drive_bytes, plant.readings, plant.delay_line, self._lagged, self._state.memory_bytes]
        arrays += [monitor.signals, monitor.touchdowns, monitor.step_count, log.values[:, :ticks]]
        if self._lead_in and self._lead_in.key == key:
            mujoco.mj_copyData(engine.data, engine.model, self._lead_in.data)
            for array, saved in zip(arrays, self._lead_in.arrays, strict=True):
                array[...] = saved
            return ticks, False
        ticks, ended = self._loop(monitor, log, plant.seed, 0, ticks)
        if not ended:
            self._lead_in = LeadIn(key, copy.copy(engine.data), [array.copy() for array in arrays])
        return ticks, ended

    def _new_monitor(self, cut_off: float) -> MonitorState:
        if cut_off not in self._monitors:
            self._monitors = {cut_off: new_state(self._rules, self._robot.signal_names, cut_off)}
        return MonitorState._make(
            part.copy() if isinstance(part, np.ndarray) else part for part in self._monitors[cut_off]
        )

    def _new_log(self, monitor: MonitorState, with_joints: bool) -> Log:
        ticks = math.ceil(monitor.deadline * TICKS_PER_SECOND) + TICKS_PER_TARGET + 1
        if len(self._time) != ticks:
            self._time = np.arange(ticks) / TICKS_PER_SECOND
        joints = len(self._robot.joints)
        signals = len(READINGS) * joints + np.arange(len(self._robot.signal_names))
        columns = np.concatenate([signals, np.arange(joints)]) if with_joints else signals
        return Log(self._time, np.empty((len(columns), ticks)), columns)
