"""Gymnasium's LunarLander under the 12 weights of Eriksson et al. (2019). A trial is one descent; a crash is a fall."""

import functools
from typing import Any

from bo_tuner.bench.libraries import library
from bo_tuner.bench.tuning.plant import Plant
from bo_tuner.core import Array, Outcome

# The weights of Gymnasium's own pilot.
USUAL = {
    "offset_gain": 0.5,
    "drift_gain": 1.0,
    "most_lean": 0.4,
    "height_per_offset": 0.55,
    "angle_gain": 0.5,
    "spin_gain": 1.0,
    "height_gain": 0.5,
    "sink_gain": 0.5,
    "landed_turn": 0.0,
    "landed_sink_gain": 0.5,
    "main_threshold": 0.05,
    "side_threshold": 0.05,
}
IDLE, LEFT, MAIN, RIGHT = range(4)
MOST_STEPS = 1000
CRASH_REWARD = -100.0
BEST_RETURN = 400.0  # above any descent's, so that costs are positive


@functools.cache
def _world() -> Any:
    return library("gymnasium").make("LunarLander-v3").unwrapped


def _engine(state: list[float], weights: list[float]) -> int:
    x, y, drift, climb, angle, spin, *legs = state
    if any(legs):
        turn, lift = weights[8], -weights[9] * climb
    else:
        lean = min(max(weights[0] * x + weights[1] * drift, -weights[2]), weights[2])
        turn = weights[4] * (lean - angle) - weights[5] * spin
        lift = weights[6] * (weights[3] * abs(x) - y) - weights[7] * climb
    if lift > max(abs(turn), weights[10]):
        return MAIN
    return IDLE if abs(turn) <= weights[11] else LEFT if turn > 0 else RIGHT


def descend(gains: Array, seed: int) -> Outcome:
    world, weights, total = _world(), gains.tolist(), 0.0
    state, _ = world.reset(seed=seed)
    for _ in range(MOST_STEPS):
        state, reward, ended, *_ = world.step(_engine(state.tolist(), weights))
        total += reward
        if ended:
            break
    return Outcome.checked(BEST_RETURN - total, ended and reward == CRASH_REWARD)


LANDER = Plant(
    descend,
    dict.fromkeys(USUAL, (0.0, 2.0)),
    120.6,
    tuple(USUAL.values()),
    mediocre=1.5,
    baseline_falls=0.2,
    fresh_trials=120,
)
