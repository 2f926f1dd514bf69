"""What a plant of these benchmarks says of itself."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from bo_tuner.core import Array, Outcome


class Plant(NamedTuple):
    """`run(gains, noise_seed)` is one trial, with the gains in the order of `bounds`."""

    run: Callable[[Array, int], Outcome]
    bounds: Mapping[str, tuple[float, float]]
    optimum: float  # the least mean cost that `benchmarks/best_known.py` found
    usual: tuple[float, ...] = ()  # gains that baselines scatter around. Without them, they lie anywhere in the box
    scatter: float = 0.6  # the deviation of their logarithms
    mediocre: float = 1.3  # a baseline costs at least this many times the optimum
    baseline_falls: float = 0.05  # and falls at most this often
    log: bool = False
    drift: float = 0.0  # the share by which each trial's cost exceeds the last one's
    fresh_trials: int = 10
