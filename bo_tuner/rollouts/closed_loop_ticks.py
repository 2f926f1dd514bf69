"""The loop of a rollout: plant, policy and referee, in the order in which the live nodes take their turns."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
from numba.core.errors import NumbaExperimentalFeatureWarning
from numba.extending import is_jitted

from bo_tuner.measure.watch import RUNNING, TICKS_PER_SECOND, TICKS_PER_TARGET, Watch, judge, watch_samples
from bo_tuner.robots.rig import add_noise, delay_torques
from bo_tuner.spec.compiled import compiled
from bo_tuner.spec.records import Record
from bo_tuner.spec.trace import Array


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
    watch: Watch,
    log: Log,
    seed: int,
    first: int,
    last: int,
) -> tuple[int, bool]:
    """Ticks `first` up to `last`. Returns how many are logged, and whether the trial has ended."""
    model, data, position, velocity, touch, forces, noise, delay_line, torques, readings = parts
    time, values, columns = log
    for tick in range(first, last):
        read(drive, position, velocity, touch, sensed)
        if len(noise):
            add_noise(readings, noise, seed, tick)
        estimate(sensed)
        for row in range(len(columns)):
            values[row, tick] = readings[columns[row]]
        if tick % TICKS_PER_TARGET == 0:
            since = max(tick + 1 - TICKS_PER_TARGET, 0)
            for row in range(len(watch.signals)):
                watch_samples(watch, row, time[since : tick + 1], values[row, since : tick + 1])
            verdict = judge(watch, tick / TICKS_PER_SECOND)
            if verdict.state != RUNNING:
                return tick + 1, True
            sensed.target_speed = verdict.target_speed
        for motor in range(len(torques)):
            torques[motor] = 0.0
        policy(gains, memory, sensed, torques)
        delay_torques(delay_line, tick, torques)
        actuate(drive, position, velocity, torques, forces)
        advance(model, data)
    return last, False


def specialised(*arguments: Any) -> Callable[..., tuple[int, bool]]:
    """`run_ticks` for arguments like these: compiled if all its functions are, and else interpreted.

    The functions are passed as pointers. So one cached loop serves them however their code changes.
    """
    read, estimate, policy, actuate, advance, *rest = arguments
    loop: Any = run_ticks
    if not (all(map(is_jitted, (read, estimate, policy, actuate))) and hasattr(advance, "argtypes")):
        return loop.py_func
    types = [numba.typeof(value) for value in rest]
    drive, sensed, gains, memory = types[:4]
    array = numba.float64[::1]
    signatures = [
        (drive, array, array, array, sensed),
        (sensed,),
        (gains, memory, sensed, array),
        (drive, array, array, array, array),
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NumbaExperimentalFeatureWarning)
        pointers = [numba.types.FunctionType(numba.void(*signature)) for signature in signatures]
        for function, signature in zip((read, estimate, policy, actuate), signatures, strict=True):
            function.compile(signature)
        return loop.compile((*pointers, numba.typeof(advance), *types))
