"""From traces to an ensemble of physics, by Gauss-Newton descents from several starts.

Points lie in the unknowns' unit cube. Slopes come from wide differences that narrow as a descent settles, so that
contacts and whole-tick delays do not mislead them.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from bo_tuner.core import Array, Indices
from bo_tuner.fitting.rollouts import FitError
from bo_tuner.fitting.target import LARGEST_RESIDUAL
from bo_tuner.fitting.twin import Part

Residuals = Callable[[Array], Sequence[Array | None]]

INDEPENDENT_SAMPLES = 40.0  # that all traces together count as: their errors are far from independent
PRIOR_PRECISION = 12.0  # of a uniform range
ROBUST_SCALE = 0.5  # spreads, beyond which a residual counts less and less
LEAST_MISFIT = 0.004
DAMPINGS = (0.0, 30.0, 1000.0)
WIDEST_DIFFERENCE, NARROWEST_DIFFERENCE = 0.1, 0.002
LONGEST_STEP = 0.4
DRAWN_SHARE = 0.2  # of the budget, in search of starts
STEPS_PER_DESCENT, MOST_DESCENTS = 14, 24
SETTLED = 0.02  # a gain in the loss
RIVAL_LOSS = 4.0  # above the best, up to which another descent's end still explains the traces
SMOOTH_DIFFERENCE = 0.02
SHRINKINGS = 3
SAMPLES = 400  # for intervals


@dataclass
class _Descent:
    point: Array
    residuals: Array
    loss: float
    difference: float = WIDEST_DIFFERENCE
    precision: Array = field(default_factory=lambda: np.zeros(0))
    idle: int = 0


@dataclass(frozen=True)
class Ensemble:
    """What the traces say of one part's unknowns."""

    modes: Array  # (modes, unknowns), the best first
    covariances: Array  # (modes, unknowns, unknowns)
    members: Array  # (members, unknowns); the first is the best mode
    misfits: dict[str, float]  # by signal, in units of its spread

    def samples(self, least_spread: float) -> Array:
        is_smooth = self.covariances[0].diagonal() > 0
        covariances = self.covariances + least_spread**2 * np.diag(is_smooth)
        rng, count = np.random.default_rng(0), SAMPLES // len(self.modes)
        drawn = [rng.multivariate_normal(*each, count) for each in zip(self.modes, covariances, strict=True)]
        return np.clip(np.vstack(drawn), 0.0, 1.0)


class Calibration:
    """Of one part. `groups` numbers each residual's signal. A choice stays as it was at a descent's start."""

    def __init__(self, part: Part, residuals: Residuals, groups: Indices, rng: np.random.Generator) -> None:
        self._residuals, self._groups, self._least_spread, self._rng = residuals, groups, part.least_spread, rng
        self._smooth = np.array([not each.choices for each in part.unknowns.dimensions])
        self._sizes = np.bincount(groups)
        self._narrowest = np.zeros(len(self._smooth))  # grows where a difference showed nothing, as within one tick

    def run(self, earlier: Array, evaluations: int, member_count: int, names: Sequence[str]) -> Ensemble:
        """From the `earlier` modes, of which there may be none, and from the best of some draws."""
        width, per_step = len(self._smooth), int(self._smooth.sum()) + len(DAMPINGS)
        count = int(np.clip(evaluations // (STEPS_PER_DESCENT * per_step), 1, MOST_DESCENTS))
        draws = max(round(DRAWN_SHARE * evaluations / (2 if len(earlier) else 1)), 4)
        starts = np.vstack([earlier, np.full(width, 0.5), self._rng.beta(1.5, 1.5, (draws, width))])
        descents = self._varied([each for each in self._visit(starts) if np.isfinite(each.loss)])[: 2 * count - 1]
        if not descents:
            raise FitError("no rollout could be compared with the traces")
        left, steps = evaluations - len(starts), 0
        while (moving := [each for each in descents if each.idle < 2]) and (left > 0 or steps < 3):
            self._step(moving)
            left, steps = left - len(moving) * per_step, steps + 1
            if steps % 4 == 0:
                descents = self._varied(descents)[: max(2 * len(descents) // 3, (count + 1) // 2)]
        best = (descents := _best_first(descents))[0]
        modes = [each for each in descents if each.loss < best.loss + RIVAL_LOSS][:member_count]
        covariances = np.array([np.linalg.inv(each.precision) * np.outer(*[self._smooth] * 2) for each in modes])
        misfits = np.sqrt(np.bincount(self._groups, best.residuals**2) / self._sizes)
        points = np.array([each.point for each in modes])
        members = self._members(points, covariances, best.loss, member_count)
        return Ensemble(points, covariances, members, dict(zip(names, misfits.tolist(), strict=True)))

    def _varied(self, descents: Sequence[_Descent]) -> list[_Descent]:
        """The best of each set of choices, then the second of each, and so on: a wrong form is often quicker to fit."""
        places: Counter[bytes] = Counter()

        def place(descent: _Descent) -> int:
            places[form := (descent.point[~self._smooth] < 0.5).tobytes()] += 1
            return places[form]

        return sorted(_best_first(descents), key=place)

    def _visit(self, points: Array) -> list[_Descent]:
        failed = np.full(len(self._groups), LARGEST_RESIDUAL)
        return [
            _Descent(point, failed, np.inf) if found is None else _Descent(point, found, self._loss(point, found))
            for point, found in zip(points, self._residuals(points), strict=True)
        ]

    def _variances(self, residuals: Array) -> Array:
        """Each signal's own, so that one which cannot be matched does not spoil the fit to the others."""
        squares = ROBUST_SCALE**2 * np.log1p((residuals / ROBUST_SCALE) ** 2)
        return np.asarray(np.bincount(self._groups, squares) / self._sizes + LEAST_MISFIT**2)

    def _loss(self, point: Array, residuals: Array) -> float:
        """The negative log posterior."""
        prior = PRIOR_PRECISION * np.square(point - 0.5)[self._smooth].sum()
        return float(INDEPENDENT_SAMPLES * np.log(self._variances(residuals)).mean() + prior) / 2

    def _step(self, descents: Sequence[_Descent]) -> None:
        axes = np.eye(len(self._smooth))[self._smooth]
        probes = []
        for each in descents:
            sides = self._rng.choice([-1.0, 1.0], len(axes)) * np.maximum(
                each.difference, self._narrowest[self._smooth]
            )
            sides *= np.where(np.abs(each.point[self._smooth] + sides - 0.5) > 0.5, -1, 1)
            probes.append(each.point + sides[:, None] * axes)
        probed = _in_rows(self._visit(np.vstack(probes)), len(axes))
        steps = np.vstack([self._steps(each, around) for each, around in zip(descents, probed, strict=True)])
        for each, around, ahead in zip(descents, probed, _in_rows(self._visit(steps), len(DAMPINGS)), strict=True):
            best = _best_first([each, *around, *ahead])[0]
            moved, is_narrow = np.abs(best.point - each.point).max(), each.difference < 4 * NARROWEST_DIFFERENCE
            each.idle = each.idle + is_narrow if each.loss - best.loss < SETTLED else 0
            each.difference = float(
                np.clip(moved / 3, max(each.difference / 2.5, NARROWEST_DIFFERENCE), each.difference)
            )
            each.point, each.residuals, each.loss = best.point, best.residuals, best.loss

    def _steps(self, descent: _Descent, around: Sequence[_Descent]) -> Array:
        point, residuals = descent.point, descent.residuals
        slopes = np.zeros((len(point), len(residuals)))
        for column, probe in zip(np.flatnonzero(self._smooth), around, strict=True):
            if np.isfinite(probe.loss):
                difference = probe.point[column] - point[column]
                slopes[column] = (probe.residuals - residuals) / difference
                if not slopes[column].any():
                    self._narrowest[column] = min(3 * abs(difference), LONGEST_STEP)
        weights = (INDEPENDENT_SAMPLES / (self._variances(residuals) * self._sizes * len(self._sizes)))[self._groups]
        weighted = slopes * weights / (1 + (residuals / ROBUST_SCALE) ** 2)
        precision = weighted @ slopes.T + PRIOR_PRECISION * np.eye(len(point))
        if not descent.precision.size or descent.difference >= SMOOTH_DIFFERENCE:  # narrower ones see mostly roughness
            descent.precision = precision
        gradient = (weighted @ residuals + PRIOR_PRECISION * (point - 0.5)) * self._smooth
        free = self._smooth & ~(((point <= 0) & (gradient > 0)) | ((point >= 1) & (gradient < 0)))
        steps = np.zeros((len(DAMPINGS), len(point)))
        for step, damping in zip(steps, DAMPINGS, strict=True):
            step[free] = -np.linalg.solve(precision[np.ix_(free, free)] + damping * np.eye(free.sum()), gradient[free])
        steps /= np.maximum(np.abs(steps).max(axis=1, keepdims=True) / LONGEST_STEP, 1.0)
        return np.clip(point + steps, 0.0, 1.0)

    def _members(self, modes: Array, covariances: Array, least: float, count: int) -> Array:
        """Drawn around the modes. Valleys bend, so one that no longer explains the traces is drawn in."""
        which = np.arange(count) % len(modes)
        offsets = np.array([self._rng.multivariate_normal(0 * modes[0], covariances[mode]) for mode in which])
        doubtful = np.arange(1, count)
        for _ in range(SHRINKINGS):
            visited = self._visit(np.clip(modes[which] + offsets, 0.0, 1.0)[doubtful])
            doubtful = doubtful[[each.loss > least + RIVAL_LOSS + self._smooth.sum() for each in visited]]
            offsets[doubtful] /= 2
            if not len(doubtful):
                break
        offsets += self._least_spread * self._rng.standard_normal(offsets.shape) * self._smooth
        offsets[0] = 0.0
        return np.clip(modes[which] + offsets, 0.0, 1.0)


def _best_first(descents: Sequence[_Descent]) -> list[_Descent]:
    return sorted(descents, key=lambda each: each.loss)


def _in_rows(visited: list[_Descent], size: int) -> list[list[_Descent]]:
    return [visited[start : start + size] for start in range(0, len(visited), size)]
