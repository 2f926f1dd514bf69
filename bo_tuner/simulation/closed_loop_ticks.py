"""The loop of a rollout: plant, policy and monitor, in the order in which the live nodes take their turns."""

import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
from numba.core.errors import NumbaExperimentalFeatureWarning
from numba.extending import is_jitted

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
from bo_tuner.system.jit import Record, compiled, per_tick, raw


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


class Log(NamedTuple):
    time: Array  # (ticks,)
    values: Array  # (columns, ticks); the first rows are the watched signals
    columns: Any  # where in `readings` each row comes from


@per_tick
def _monitor_log(monitor: MonitorState, log: Log, first: int, last: int) -> None:
    for row in range(len(monitor.signals)):
        take_in_samples(monitor, row, log.time[first:last], log.values[row, first:last])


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
    model, data, position, velocity, touch, forces, noise, delay_line, torques, readings = parts
    _, values, columns = log
    for tick in range(first, last):
        read(drive, position, velocity, touch, sensed)
        if len(noise):
            add_noise(readings, noise, seed, tick)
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


def specialised(*arguments: Any) -> Callable[..., tuple[int, bool]]:
    """`run_ticks`, bound to all but its last five arguments: compiled if its functions are, and else interpreted.

    The functions are passed as pointers. So one cached loop serves them however their code changes.
    """
    functions, advance, state = arguments[:4], arguments[4], arguments[5:-5]
    loop: Any = run_ticks
    if not (all(map(is_jitted, functions)) and hasattr(advance, "argtypes")):
        return functools.partial(loop.py_func, *functions, advance, *state)
    types = [numba.typeof(value) for value in arguments[4:]]
    drive, sensed, gains, memory = types[1:5]
    array = numba.float64[::1]
    signatures = [
        numba.void(drive, array, array, array, sensed),
        numba.void(sensed),
        numba.void(gains, memory, sensed, array),
        numba.void(drive, array, array, array, array),
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NumbaExperimentalFeatureWarning)
        pointers = [_pointer(function, signature) for function, signature in zip(functions, signatures, strict=True)]
        entry = loop.compile((*map(numba.types.FunctionType, signatures), *types))
    return functools.partial(entry, *pointers, advance, *map(raw, state))


def _pointer(function: Any, signature: Any) -> Any:
    """Finding ours once saves 0.3 ms a rollout. A user's is passed as it is, so that its exceptions come through."""
    function.compile(signature.args)
    ours = function.__module__.startswith("bo_tuner.")
    return numba.types.CompileResultWAP(function.overloads[signature.args]) if ours else function
