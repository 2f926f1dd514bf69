"""The loop of a rollout: plant, policy and monitor, in the order in which the live nodes take their turns."""

from typing import Any, NamedTuple

from bo_tuner.core import Array
from bo_tuner.measure.monitor_state import (
    RUNNING,
    TICKS_PER_SECOND,
    TICKS_PER_TARGET,
    MonitorState,
    take_in_samples,
    verdict_at,
)
from bo_tuner.robots.rig import add_noise, delay_torques, diverged
from bo_tuner.system.jit import Record, compiled, per_tick


class Parts(NamedTuple):
    """What the loop works on. It changes all of them in place."""

    model: int  # the engine's addresses
    data: int
    position: Array
    velocity: Array
    touch: Array
    forces: Array
    noise: Array
    delay_line: Array
    torques: Array
    readings: Array  # the memory of `sensed`, as numbers
    uptake: Array  # by joint: the share of its change that a lagging velocity follows in a tick. Or empty
    lagged: Array


class Log(NamedTuple):
    """Where the loop writes its samples."""

    time: Array  # (ticks,)
    values: Array  # (columns, ticks); the first rows are the watched signals
    columns: Any  # where in `readings` each row comes from


@per_tick
def _monitor_log(monitor: MonitorState, log: Log, first: int, last: int) -> None:
    for row in range(len(monitor.signals)):
        take_in_samples(monitor, row, log.time[first:last], log.values[row, first:last])


@per_tick
def _lag_velocities(readings: Array, uptake: Array, lagged: Array, tick: int) -> None:
    for joint in range(len(uptake)):
        reading = readings[len(uptake) + joint]
        lagged[joint] = lagged[joint] + uptake[joint] * (reading - lagged[joint]) if tick else reading
        readings[len(uptake) + joint] = lagged[joint]


@compiled
def run_ticks(
    read: Any,
    estimate: Any,
    policy: Any,
    actuate: Any,
    advance: Any,
    drive: Record,
    sensed: Record,
    gains: Record,
    memory: Record,
    parts: Parts,
    monitor: MonitorState,
    log: Log,
    seed: int,
    first: int,
    last: int,
) -> tuple[int, bool]:
    """Ticks `first` up to `last`. Returns how many are logged, and whether the trial has ended."""
    model, data, position, velocity, touch, forces, noise, delay_line, torques, readings, uptake, lagged = parts
    _, values, columns = log
    for tick in range(first, last):
        read(drive, position, velocity, touch, sensed)
        if len(noise):
            add_noise(readings, noise, seed, tick)
        _lag_velocities(readings, uptake, lagged, tick)
        estimate(sensed)
        for row in range(len(columns)):
            values[row, tick] = readings[columns[row]]
        if tick % TICKS_PER_TARGET == 0:
            since = max(tick + 1 - TICKS_PER_TARGET, 0)
            _monitor_log(monitor, log, since, tick + 1)
            verdict = verdict_at(monitor, tick / TICKS_PER_SECOND)
            if verdict.status != RUNNING:
                return tick + 1, True
            sensed.target_speed = verdict.target_speed
        for motor in range(len(torques)):
            torques[motor] = 0.0
        policy(gains, memory, sensed, torques)
        delay_torques(delay_line, tick, torques)
        if not diverged(position, velocity, torques):
            actuate(drive, position, velocity, torques, forces)
            advance(model, data)
    return last, False
