"""The chance of a success: Gaussian process classifiers under several hypotheses, averaged by their evidence."""

import functools
from typing import NamedTuple

import numpy as np
import torch
from gpytorch.kernels import Kernel
from scipy.spatial.distance import cdist
from scipy.special import ndtr, ndtri, softmax

from bo_tuner.core import Array, Mask
from bo_tuner.optimize.gp.covariance import KernelSum, Linear, LogNormal, Matern, WithinGroups
from bo_tuner.optimize.gp.exact import GaussianProcess
from bo_tuner.optimize.gp.expectation_propagation import propagate
from bo_tuner.optimize.gp.inputs import ModelInputs
from bo_tuner.optimize.gp.margin_model import MarginModel


class Hypothesis(NamedTuple):
    """A point succeeds if its prior mean, a draw from the kernels and standard normal noise sum to more than 0."""

    chance: float
    offset: float  # probits
    variances: dict[str, float]  # by term of the kernel
    trusts: bool = True  # whether the simulator's feasibility prior adds to its mean
    edge: float = 0.15  # probits that a typical point lies below the safest one


def simulator_error(chance: float, offset: float, variance: float, local: float = 0.0) -> Hypothesis:
    variances = {"error": variance, "level": min(variance, 1.0), "behaviour": variance / 2, "linear": variance / 50}
    return Hypothesis(chance, offset, variances | {"local": local})


# It is close to the robot, or it is optimistic and rough.
SIMULATOR_ERRORS = (simulator_error(0.45, -0.5, 1.0), simulator_error(0.45, -2.0, 6.0))
# Or it is right on the whole, and each trial is a toss. The emulator's `label_noise` scales this one's chance.
NOISY_LABELS = simulator_error(2.0, -2.2, 0.05, local=1.0)
CHANCE_ALONE = 0.15  # of each hypothesis in which the simulator says nothing
# Far above the likelihood's variance of 1, since a point mostly repeats its outcome.
VARIANCE_ALONE, LEVEL_ALONE = 9.0, 4.0
CONDITION_LEVEL, CONDITION_SHAPE = 1.0, 3.0  # the variances of how much harder a condition is: everywhere, and here
LENGTHS = {"rough": 0.2, "smooth": 0.5, "error": 0.3, "local": 0.04}  # shares of the box's diagonal
BEHAVIOUR_LENGTH = 2.5
# Bounds are drawn around what is plausible, so their corners are the least likely to succeed.
EDGE_ALONE = 1.5
# Once something works, these take their place, centred on it. Outcomes repeat, with a ragged edge or a smooth one; or
# the chance of a fall grows with the distance; or nothing falls. They were fitted to runs of `bench tuning`.
AROUND_A_SUCCESS = (
    Hypothesis(0.15, 0.0, {"level": 0.5, "rough": 150.0, "plane": 10.0}, False, 1.0),
    Hypothesis(0.01, 1.0, {"level": 4.0, "smooth": 20.0, "plane": 100.0}, False, 0.5),
    Hypothesis(0.08, -5.0, {"level": 0.1, "plane": 140.0}, False, 6.2),
    Hypothesis(0.07, 5.0, {"level": 0.1}, False, 0.0),
)
NEAR_A_SUCCESS = 0.04  # the RMS distance within which a success on the robot lifts the off-table penalty
NEGLIGIBLE_WEIGHT = 0.02


class FallModel:
    """Conditioned on which of `rows`, which are `inputs(points)`, `fell`. It is one batch: a process a hypothesis."""

    def __init__(self, inputs: ModelInputs, rows: Array, fell: Mask, margins: Array | None = None) -> None:
        self._inputs, self._successes = inputs, rows[~fell][:, inputs.position]
        self._hypotheses, kernel = _prior(inputs, not fell.all(), bool(rows[:, inputs.context].any()))
        self._margins = None
        if margins is not None and (known := (margins[~fell] > 0).all(axis=0)).any() and not fell.all():
            self._margins = MarginModel(inputs, rows[~fell], margins[~fell][:, known], rows[fell])
        self._trusts = np.array([hypothesis.trusts for hypothesis in self._hypotheses])
        grams, signs = kernel.forward(*[torch.as_tensor(rows)] * 2).numpy(), np.where(fell, -1.0, 1.0)
        sites = (propagate(gram, mean, signs) for gram, mean in zip(grams, self._prior_means(rows), strict=True))
        targets, noise, evidence = map(np.array, zip(*sites, strict=True))
        self._process = GaussianProcess(kernel, rows, targets, noise)
        self._weights = softmax(evidence + np.log([hypothesis.chance for hypothesis in self._hypotheses]))
        # While all has fallen, an unlikely hypothesis may still hold the best hope.
        if not fell.all():
            self._weights[self._weights <= NEGLIGIBLE_WEIGHT] = 0.0

    def success_chance(self, rows: Array) -> Array:
        chance = self.chance_by_source(rows).sum(axis=0)
        if self._margins:
            within = self._margins.chance(rows)
            chance = self._margins.trust * within + (1 - self._margins.trust) * np.minimum(chance, within)
        return np.clip(chance, 1e-12, 1.0)

    def overall_chance(self, points: Array) -> Array:
        """Of a success under the hardest condition."""
        return np.asarray(self._inputs.by_condition(self.success_chance(self._inputs.under_each(points))).min(axis=0))

    def chance_by_source(self, rows: Array) -> Array:
        """(2, rows), which sum to the chance of a success: if the simulator says nothing, and if it says something."""
        means, variances = self._process.predict(rows)
        chances = ndtr((means + self._prior_means(rows)) / np.sqrt(1 + variances))
        return np.asarray(np.array([~self._trusts, self._trusts]) * self._weights @ chances / self._weights.sum())

    def _prior_means(self, rows: Array) -> Array:
        inputs = self._inputs
        offsets, edges = np.array([(hypothesis.offset, hypothesis.edge) for hypothesis in self._hypotheses]).T
        eccentricity = np.tile(inputs.eccentricity(rows, np.zeros(inputs.position.stop)), (len(edges), 1))
        if len(self._successes):
            eccentricity[~self._trusts] = inputs.eccentricity(rows, self._successes[0])
        means = offsets[:, None] - edges[:, None] * eccentricity
        if inputs.emulator:
            outputs = rows[:, inputs.emulated].copy()
            distances = cdist(rows[:, inputs.position], self._successes).min(axis=1, initial=np.inf)
            outputs[:, -1] *= -np.expm1(-((distances / NEAR_A_SUCCESS) ** 2) / len(inputs.space))
            means[self._trusts] += inputs.emulator.feasibility_prior(outputs)
        return np.asarray(means)


@functools.lru_cache(maxsize=4)
def _prior(inputs: ModelInputs, has_success: bool, has_context: bool) -> tuple[list[Hypothesis], KernelSum]:
    emulator = inputs.emulator
    # Even a simulator that is wrong about where the robot succeeds hints at how rare that is.
    share = np.clip(emulator.success_share, 0.01, 0.5) if emulator else 0.5
    offset = float(ndtri(share) * np.sqrt(1 + VARIANCE_ALONE + LEVEL_ALONE))
    alone = ({name: VARIANCE_ALONE, "level": LEVEL_ALONE} for name in ("rough", "smooth"))
    hypotheses = [Hypothesis(CHANCE_ALONE, offset, variances, False, EDGE_ALONE) for variances in alone]
    hypotheses = list(AROUND_A_SUCCESS) if has_success else hypotheses
    if emulator and (emulator.knows_falls or emulator.knows_cost or emulator.knows_steadiness):
        noisy = NOISY_LABELS._replace(chance=NOISY_LABELS.chance * emulator.label_noise)
        hypotheses += [hypothesis for hypothesis in (*SIMULATOR_ERRORS, noisy) if hypothesis.chance]

    def variance(term: str) -> LogNormal:
        return LogNormal([hypothesis.variances.get(term, 0.0) for hypothesis in hypotheses])

    linear = [(inputs.constant, variance("level")), (inputs.behaviour, variance("linear"))]
    linear.append((inputs.context, LogNormal([CONDITION_LEVEL] * len(hypotheses))))
    linear.append((inputs.position, LogNormal(np.array(variance("plane").median) / len(inputs.space))))
    kernels: list[Kernel] = [Linear(inputs.width, linear)]
    for term, share in LENGTHS.items():
        length = share * np.sqrt(len(inputs.space)) / (emulator.relevance if emulator and term == "error" else 1.0)
        if any(variance(term).median):
            kernels.append(Matern(inputs.position, variance(term), LogNormal(length)))
    if has_context or inputs.has_conditions:
        length = LENGTHS["rough"] * np.sqrt(len(inputs.space))
        own = Matern(inputs.position, LogNormal([CONDITION_SHAPE] * len(hypotheses)), LogNormal(length))
        kernels.append(WithinGroups(own, inputs.context))
    if any(variance("behaviour").median):
        kernels.append(Matern(inputs.behaviour, variance("behaviour"), LogNormal(BEHAVIOUR_LENGTH)))
    return hypotheses, KernelSum(*kernels)
