"""What the simulator would say of any point, learnt from whichever of fell, cost and features its table has."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bo_tuner.core import Array, Mask, SearchSpace, SimulationTable
from bo_tuner.optimize import coordinates
from bo_tuner.optimize.networks.network import Learnt, Network, learn_once
from bo_tuner.optimize.networks.trainer import Schedule, train
from bo_tuner.optimize.table_rows import RowValues, Standardiser, columns
from bo_tuner.optimize.warp import Warp

RECIPE = 1  # raise it when a change here makes cached networks stale
HIDDEN = (64, 64)
SHAKE = 0.04
COMPONENTS = 3  # of the features
COST_BEND = 3.0
LEAST_SHARE_OF_SUCCESSES = 0.25  # in a training batch
WIDEST_MARGIN = 4.0
FURTHEST = 4.0  # deviations; a network's extrapolation is not to be followed further
PROBES = 512
FAVOURITES = 100
FALLS_AT_FULL_NOISE = 0.3  # the share of the network's favourite rows that fall where label noise is full
# Beside a steadiness score, margin beyond the first probit counts for little.
ENOUGH_MARGIN, EXCESS_WEIGHT = 1.0, 0.25
STEADINESS_WEIGHT = 1.4
GOOD_STEADINESS, SUSPECT_STEADINESS = 0.7, 1.5  # deviations above the simulator's average success
SUSPICION = 1.3  # above 1, so that under full label noise a still higher score speaks against a point
OFF_TABLE_WEIGHT = 1.5


class Emulator:
    """Called with coordinates, it gives the columns: margin, cost, steadiness, the features' components, and penalty.

    The margin, in probits, is how surely the point succeeds when its parameters are shaken. The cost is warped, and
    standardised over the simulator's successes. A column that the table says nothing about is zero.

    A network smooths rare successes over their failing neighbours. `label_noise`, from 0 to 1, says how often its
    favourite rows fell. The penalty is that off the table, 0 at a row that succeeded, and twice that at one that fell.
    """

    def __init__(self, space: SearchSpace, table: SimulationTable) -> None:
        succeeded = ~table.ranking.fell
        self.success_share = float(succeeded.mean())
        self.knows_falls = 0 < self.success_share < 1
        self.knows_cost = table.cost is not None and succeeded.sum() > 1 and bool(np.ptp(table.cost[succeeded]) > 0)
        cost = np.full(len(table), np.nan)
        if self.knows_cost and table.cost is not None:
            low, high = np.quantile(table.cost[succeeded], [0.001, 0.99])
            cost[succeeded] = Warp(np.clip(table.cost[succeeded], low, high)).bend(torch.tensor(COST_BEND))[0].numpy()
        steadiness = _steadiness(table, succeeded)
        self.knows_steadiness = bool(np.nan_to_num(steadiness).any())
        targets = np.column_stack([succeeded, cost, steadiness, _components(table, succeeded)])
        self.width = targets.shape[1]

        position = coordinates(space, table.points)
        recipe = (RECIPE, SHAKE, space.dimensions)
        learnt = learn_once(table, "emulator", recipe, targets, lambda: _learn(position, targets))
        self._network, self._figures = Network(learnt), learnt.figures
        self.relevance: Array = learnt.arrays["relevance"]

        outputs = self._outputs(learnt.arrays["row_outputs"].astype(float))
        count = min(FAVOURITES, succeeded.sum() // 4 + 1)
        favourites = np.argsort(-outputs[:, 0] - outputs[:, 2], kind="stable")[:count]
        fallen = float(np.mean(~succeeded[favourites])) * self.knows_falls
        self.label_noise = min(fallen / FALLS_AT_FULL_NOISE, 1.0)
        self._penalty = RowValues(position, np.where(succeeded, 0.0, 2 * self.label_noise), elsewhere=self.label_noise)
        self.row_outputs: Array = np.column_stack([outputs, self._penalty(position)])

    def __call__(self, position: Array) -> Array:
        return np.column_stack([self._outputs(self._network(position)), self._penalty(position)])

    def feasibility_prior(self, outputs: Array) -> Array:
        """In probits, how much these outputs speak for a success.

        A short rollout can survive by chance or by hardly moving, so steadiness, where it is known, weighs most. Under
        label noise, the very highest scores are those of motions that only just hold together.
        """
        margin, steadiness = outputs[:, 0], outputs[:, 2]
        prior = margin - OFF_TABLE_WEIGHT * outputs[:, -1]
        if self.knows_steadiness:
            believed = steadiness - SUSPICION * self.label_noise * np.maximum(steadiness - SUSPECT_STEADINESS, 0.0)
            prior += STEADINESS_WEIGHT * (believed - GOOD_STEADINESS)
            prior -= (1 - EXCESS_WEIGHT) * np.maximum(margin - ENOUGH_MARGIN, 0.0)
        return np.asarray(prior)

    def _outputs(self, raw: Array) -> Array:
        margin = (raw[:, 0] - self._figures["logit_offset"]) * self._figures["margin_scale"]
        raw[:, 0] = self.knows_falls * WIDEST_MARGIN * np.tanh(margin / WIDEST_MARGIN)
        raw[:, 1] *= self.knows_cost
        raw[:, 2] *= self.knows_steadiness
        raw[:, 1:] = FURTHEST * np.tanh(raw[:, 1:] / FURTHEST)
        return raw


def _steadiness(table: SimulationTable, succeeded: Mask) -> Array:
    """Standardised over the successes. A fall counts as no better than the worst of them."""
    if table.steadiness is None or succeeded.sum() < 2:
        return np.full(len(table), np.nan)
    scores = columns(table, (table.steadiness,))
    standard = Standardiser(scores[succeeded])(scores)[:, 0]
    return np.where(succeeded, standard, np.minimum(standard, np.quantile(standard[succeeded], 0.05)))


def _components(table: SimulationTable, succeeded: Mask) -> Array:
    """How the successes differ: the leading principal components of their features, each with variance 1."""
    if not table.summaries or succeeded.sum() < 2:
        return np.empty((len(table), 0))
    values = columns(table, table.summaries)[succeeded]
    values = Standardiser(values)(values)
    variances, axes = np.linalg.eigh(values.T @ values / len(values))
    kept = np.flatnonzero(variances > 0.05)[::-1][:COMPONENTS]
    components = np.full((len(table), len(kept)), np.nan)
    # Rounded, so that the cache's key does not hang on the last bit of a decomposition.
    components[succeeded] = np.round(values @ axes[:, kept] / np.sqrt(variances[kept]), 4)
    return components


def _learn(position: Array, targets: Array) -> Learnt:
    def loss(outputs: Tensor, wanted: Tensor) -> Tensor:
        known = ~wanted[:, 1:].isnan()
        errors = functional.smooth_l1_loss(outputs[:, 1:], wanted[:, 1:].nan_to_num(), reduction="none") * known
        errors = errors.sum(0) / known.sum(0).clamp(min=1)
        falls = functional.binary_cross_entropy_with_logits(outputs[:, 0], wanted[:, 0])
        return falls + 0.5 * errors[:2].sum() + 0.1 * errors[2:].sum()

    count, succeeded = len(position), targets[:, 0] > 0
    repeats = _repeats_of_successes(succeeded)
    rows = np.repeat(np.arange(count), np.where(succeeded, repeats, 1))
    steps = int(np.clip(25 * np.sqrt(count), 300, 8000))
    schedule = Schedule(HIDDEN, steps, rate=1e-2, decay=0.05, shake=SHAKE, sparsity=0.05 / np.sqrt(count))
    arrays = train("Learning from the simulation", position, targets, rows, loss, schedule)
    network = Network(Learnt(arrays, {}))
    outputs = np.vstack([network(chunk) for chunk in np.array_split(position, count // 8192 + 1)])
    offset = float(np.log(repeats))
    deep = float(np.quantile(outputs[succeeded, 0], 0.9)) - offset if succeeded.any() else 0.0
    # A logit is 1.7 probits. Where the simulator is never unsure, its surest successes set the scale.
    figures = {"logit_offset": offset, "margin_scale": 1 / max(1.7, deep / 3)}
    relevance = _relevance(network, position[np.argsort(~succeeded, kind="stable")[:PROBES]])
    return Learnt(arrays | {"row_outputs": outputs.astype(np.float32), "relevance": relevance}, figures)


def _repeats_of_successes(succeeded: Mask) -> int:
    wanted = LEAST_SHARE_OF_SUCCESSES / (1 - LEAST_SHARE_OF_SUCCESSES) * (~succeeded).sum() / max(succeeded.sum(), 1)
    return int(np.clip(wanted, 1, 20))


def _relevance(network: Network, probes: Array) -> Array:
    """How much each coordinate decides what succeeds, with a mean square of 1. None is ruled out."""
    base = network(probes)[:, 0]
    effects = np.array([np.mean((network(probes + step)[:, 0] - base) ** 2) for step in 0.05 * np.eye(probes.shape[1])])
    return np.asarray(np.sqrt(0.25 + 0.75 * (effects + 1e-12) / (effects + 1e-12).mean()))
