"""What the trials say of the parameters: the best ones, how sure that is, which matter, and slices of the model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bo_tuner.config import StudyConfig
from bo_tuner.core import Array, Dimension, SearchSpace, Trial
from bo_tuner.optimize.gp import Recommendation, Surrogate
from bo_tuner.study.evidence import evidence
from bo_tuner.study.history import best_trial, learnable, observations
from bo_tuner.study.trial_table import short
from bo_tuner.ui.panels import plotted

SLICE_POINTS = 61
MOST_SLICES = 12
FEWEST_TRIALS = 3
EXTRA_FALL_CHANCE = 0.15  # over the best parameters' own, up to which a value counts as being as good


@dataclass(frozen=True)
class Setting:
    """One of the best parameters. Places are within its bounds, from 0 to 1."""

    name: str
    value: Any
    bounds: str
    place: float
    as_good: str = ""  # the values around it that the model cannot tell from it
    as_good_places: tuple[float, float] = (0.0, 0.0)


@dataclass(frozen=True)
class Findings:
    """The report's figures. With too few trials for a model, those of the model are None."""

    best: Trial | None
    expected: Recommendation | None
    settings: list[Setting]
    fall_chance: float | None = None
    importance: list[tuple[str, float]] | None = None
    slices: list[dict[str, Any]] | None = None
    evidence: Sequence[str] = ()


def findings(config: StudyConfig, trials: list[Trial]) -> Findings:
    found = _figures(config, trials)
    return (
        replace(found, evidence=evidence(config, trials, found.best, found.expected))
        if found.best and found.expected
        else found
    )


def _figures(config: StudyConfig, trials: list[Trial]) -> Findings:
    space = config.space
    best, expected = best_trial(config, trials) or (None, None)
    history = observations(space, trials)
    if len(history) < FEWEST_TRIALS:
        return Findings(best, expected, [_setting(d, best) for d in space.dimensions] if best else [])
    surrogate = Surrogate(space, history, config.objective)
    importance = sorted(zip(space.names, surrogate.importance().tolist(), strict=True), key=lambda pair: -pair[1])
    if best is None:
        return Findings(None, None, [], importance=importance)
    centre, done = space.encode(best.parameters), learnable(space, trials)
    settings, slices = [], {}
    for axis, dimension in enumerate(space.dimensions):
        cut = _Slice(surrogate, space, centre, axis, done)
        settings.append(_setting(dimension, best, cut))
        slices[dimension.name] = cut
    shown = [slices[name].as_plot() for name, _ in importance[:MOST_SLICES]]
    return Findings(best, expected, settings, float(surrogate.predict(centre).fall_chance[0]), importance, shown)


class _Slice:
    """The model along one parameter, with the others at their best values."""

    def __init__(self, surrogate: Surrogate, space: SearchSpace, centre: Array, axis: int, trials: list[Trial]) -> None:
        dimension = self._dimension = space.dimensions[axis]
        self._tried = [(trial, dimension.number(trial.parameters[dimension.name])) for trial in trials]
        self._succeeded = np.clip(
            [number for trial, number in self._tried if trial.succeeded], dimension.low, dimension.high
        )
        marked = [dimension.from_unit(centre[axis]), self._succeeded.min(), self._succeeded.max()]
        self.numbers = np.unique([*dimension.from_unit(np.linspace(0.0, 1.0, SLICE_POINTS)), *marked])
        points = np.tile(centre, (len(self.numbers), 1))
        points[:, axis] = dimension.to_unit(self.numbers)
        self._best = int(np.argmin(np.abs(points[:, axis] - centre[axis])))
        self._expected, self._feasible = surrogate.predict(points), space.feasible(points)

    def as_good(self) -> Array:
        """The numbers whose expected cost lies within the best's 90% interval, with hardly more risk.

        Where nothing has succeeded the model is flat from ignorance, so such numbers never count.
        """
        cost, _, high, falls, unmet = self._expected
        risk = falls + unmet + ~self._feasible
        untried = (self.numbers < self._succeeded.min()) | (self.numbers > self._succeeded.max())
        if self._dimension.choices:
            untried = ~np.isin(self.numbers, self._succeeded)
        worse = np.flatnonzero(untried | (cost > high[self._best]) | (risk > risk[self._best] + EXTRA_FALL_CHANCE))
        if self._dimension.choices:
            return np.delete(self.numbers, worse)
        first, end = worse[worse < self._best].max(initial=-1) + 1, worse[worse > self._best].min(initial=len(cost))
        return self.numbers[first:end]

    def as_plot(self) -> dict[str, Any]:
        dimension = self._dimension
        return {
            "name": dimension.name,
            "log": dimension.log,
            "choices": [short(choice) for choice in dimension.choices],
            "values": plotted(self.numbers, 7),
            "best": float(self.numbers[self._best]),
            **{name: plotted(values) for name, values in self._expected._asdict().items()},
            "tried": [[trial.id, number, None if trial.fell else trial.cost] for trial, number in self._tried],
        }


def _setting(dimension: Dimension, best: Trial, cut: _Slice | None = None) -> Setting:
    def described(numbers: Array) -> str:
        if dimension.choices:
            return ", ".join(short(dimension.value(number)) for number in numbers)
        return " to ".join(dict.fromkeys(short(dimension.value(number)) for number in (numbers[0], numbers[-1])))

    value = best.parameters[dimension.name]
    bounds = np.arange(dimension.high + 1.0) if dimension.choices else np.array([dimension.low, dimension.high])
    known = (dimension.name, value, described(bounds), float(dimension.to_unit(dimension.number(value))))
    if cut is None:
        return Setting(*known)
    numbers = cut.as_good()
    low, high = dimension.to_unit(numbers[[0, -1]]).tolist()
    return Setting(*known, described(numbers), (0.0, 0.0) if dimension.choices else (low, high))
