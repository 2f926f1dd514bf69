"""Will it walk? Gaussian process classifiers under several hypotheses, averaged by their evidence."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import log_ndtr, logsumexp, ndtr, ndtri

from bo_tuner.core import Array, Mask
from bo_tuner.optimize.gp.covariance import Covariance, Linear, LogNormal, Matern
from bo_tuner.optimize.gp.design import DESIGN, Design
from bo_tuner.optimize.gp.inputs import ModelInputs, feasibility_prior
from bo_tuner.optimize.gp.posterior import Posterior, whitener


class SimulatorError(NamedTuple):
    """In probits."""

    chance: float
    offset: float
    variance: float
    local_variance: float = 0.0  # of a part that only very near points share


# It is close to the robot, or it is optimistic and rough.
SIMULATOR_ERRORS = (SimulatorError(0.45, -0.5, 1.0), SimulatorError(0.45, -2.0, 6.0))
# Or it is right on the whole, and luck decides each trial. This one's chance is scaled by the emulator's `luck`.
LUCK = SimulatorError(2.0, -2.2, 0.05, local_variance=1.0)
CHANCE_ALONE = 0.15  # of each hypothesis in which the simulator says nothing
# Length scales are shares of the box's diagonal.
LENGTHS_ALONE = (0.2, 0.5)
LENGTH_OF_ERROR, LOCAL_LENGTH = 0.3, 0.04
# Bounds are drawn around what is plausible, so their corners are the least likely to walk.
EDGE_ALONE, EDGE_WITH_SIMULATOR = 1.5, 0.15
NEAR_A_WALK = 0.04  # the RMS distance within which a walk on the robot lifts the emulator's doubt
SWEEPS = 12
NEGLIGIBLE_WEIGHT = 0.02


@dataclass(frozen=True)
class Hypothesis:
    """A point walks if its prior mean, a draw from the covariance and standard normal noise sum to more than 0."""

    chance: float
    covariance: Covariance
    offset: float
    edge: float
    trusts: bool = False


class FallModel:
    def __init__(self, inputs: ModelInputs, rows: Array, fell: Mask, design: Design = DESIGN) -> None:
        self._inputs, self._design, self._successes = inputs, design, rows[~fell][:, inputs.position]
        fitted = []
        for hypothesis in _hypotheses(inputs, design):
            values = np.zeros(hypothesis.covariance.size)
            gram = hypothesis.covariance.between(values, rows, rows)
            targets, noise, evidence = propagate(gram, self._prior_mean(hypothesis, rows), np.where(fell, -1.0, 1.0))
            posterior = Posterior(hypothesis.covariance, values, rows, targets, noise)
            fitted.append((hypothesis, posterior, evidence + np.log(hypothesis.chance)))
        total = logsumexp([weight for *_, weight in fitted])
        self._parts = [(hypothesis, posterior, np.exp(weight - total)) for hypothesis, posterior, weight in fitted]
        # While all has fallen, an unlikely hypothesis may still hold the best hope.
        if not fell.all():
            self._parts = [part for part in self._parts if part[2] > NEGLIGIBLE_WEIGHT]

    def success_chance(self, rows: Array) -> Array:
        return np.clip(self.chance_by_source(rows).sum(axis=0), 1e-12, 1.0)

    def chance_by_source(self, rows: Array) -> Array:
        """The chance to walk in two lines that sum to it: if the simulator says nothing, and if it says something."""
        chances = np.zeros((2, len(rows)))
        for hypothesis, posterior, weight in self._parts:
            mean, variance = posterior.at(rows)
            chance = ndtr((mean + self._prior_mean(hypothesis, rows)) / np.sqrt(1 + variance))
            chances[int(hypothesis.trusts)] += weight * chance
        return np.asarray(chances / sum(weight for *_, weight in self._parts))

    def _prior_mean(self, hypothesis: Hypothesis, rows: Array) -> Array:
        inputs = self._inputs
        mean = hypothesis.offset - hypothesis.edge * inputs.eccentricity(rows)
        if inputs.emulator and hypothesis.trusts:
            outputs = rows[:, inputs.emulated].copy()
            distances = cdist(rows[:, inputs.position], self._successes).min(axis=1, initial=np.inf)
            outputs[:, -1] *= -np.expm1(-((distances / NEAR_A_WALK) ** 2) / len(inputs.space))
            mean += feasibility_prior(inputs.emulator, outputs, self._design)
        return mean


def propagate(gram: Array, prior_mean: Array, signs: Array) -> tuple[Array, Array, float]:
    """Expectation propagation for a probit likelihood, all sites at once (Rasmussen and Williams, section 3.6).

    Returns the Gaussian observations that stand in for the signs, less the prior mean, their variances, and the
    log evidence.
    """
    if not len(signs):
        return np.empty(0), np.empty(0), 0.0
    precision, shift = np.full(len(signs), 1e-4), np.zeros(len(signs))
    for sweep in range(SWEEPS + 1):
        noise, targets = 1 / precision, shift / precision
        root = whitener(gram + np.diag(noise))
        whitened = root @ targets
        left_out = 1 / np.einsum("ij,ij->j", root, root)
        mean, variance = targets - root.T @ whitened * left_out, np.maximum(left_out - noise, 1e-9)
        spread = np.sqrt(1 + variance)
        z = signs * (mean + prior_mean) / spread
        log_chance = log_ndtr(z)
        ratio = np.exp(-z * z / 2 - log_chance) / np.sqrt(2 * np.pi)
        shrink = ratio * (z + ratio) / (1 + variance)
        wanted = np.maximum(shrink / (1 - variance * shrink), 1e-4)
        wanted_shift = wanted * mean + signs * ratio / spread * (1 + variance * wanted)
        if sweep == SWEEPS or (sweep and np.abs(wanted_shift - shift).max() < 0.01):
            break
        precision, shift = precision + 0.7 * (wanted - precision), shift + 0.7 * (wanted_shift - shift)
    sites = log_chance + np.log(left_out) / 2 + (targets - mean) ** 2 / left_out / 2
    return targets, noise, float(sites.sum() + np.log(root.diagonal()).sum() - whitened @ whitened / 2)


def _hypotheses(inputs: ModelInputs, design: Design) -> list[Hypothesis]:
    emulator = inputs.emulator
    # Even a simulator that is wrong about where the robot walks hints at how rare walking is.
    share = float(np.clip(emulator.success_share, 0.01, 0.5)) if emulator else 0.5
    alone = [_without_simulator(inputs, length, share) for length in LENGTHS_ALONE]
    if emulator is None or not (emulator.knows_falls or emulator.knows_cost or emulator.knows_gait):
        return alone
    errors = [*SIMULATOR_ERRORS, LUCK._replace(chance=LUCK.chance * emulator.luck)]
    trusting = [_with_simulator(inputs, emulator.relevance, error, design) for error in errors if error.chance]
    return trusting + alone if design.fading else trusting


def _without_simulator(inputs: ModelInputs, length: float, success_share: float) -> Hypothesis:
    local, level = 9.0, 4.0  # variances; far above the likelihood's 1, since a point mostly repeats its outcome
    terms: list[Linear | Matern] = [
        Matern(inputs.position, LogNormal(local), LogNormal(length * np.sqrt(len(inputs.space)))),
        Linear(inputs.constant, LogNormal(level)),
    ]
    offset = float(ndtri(success_share) * np.sqrt(1 + local + level))
    return Hypothesis(CHANCE_ALONE, Covariance(terms), offset, edge=EDGE_ALONE)


def _with_simulator(inputs: ModelInputs, relevance: Array, error: SimulatorError, design: Design) -> Hypothesis:
    length, local = (LogNormal(share * np.sqrt(len(inputs.space))) for share in (LENGTH_OF_ERROR, LOCAL_LENGTH))
    terms: list[Linear | Matern] = [
        Matern(inputs.position, LogNormal(error.variance), length, relevance=relevance),
        Linear(inputs.constant, LogNormal(min(error.variance, 1.0))),
    ]
    if error.local_variance and design.locality:
        terms.append(Matern(inputs.position, LogNormal(error.local_variance), local))
    if design.behaviour:
        terms.append(Matern(inputs.behaviour, LogNormal(error.variance / 2), LogNormal(2.5)))
        terms.append(Linear(inputs.behaviour, LogNormal(error.variance / 50)))
    return Hypothesis(error.chance, Covariance(terms), error.offset, EDGE_WITH_SIMULATOR, trusts=True)
