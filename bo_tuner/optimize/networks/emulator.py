"""What the simulator would say of any point, learnt from whichever of fell, cost and features its table has."""

from typing import Any

import numpy as np

from bo_tuner.core import Array, Mask, SearchSpace, SimulationTable
from bo_tuner.optimize.coordinates import coordinates
from bo_tuner.optimize.gp.design import DESIGN, Design
from bo_tuner.optimize.networks.network import Learnt, Network, learn_once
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
FALLS_OF_PURE_LUCK = 0.3  # the share of the network's favourite rows that fall where luck counts fully


class Emulator:
    """Called with coordinates, it gives the columns: margin, cost, gait score, the features' components, and doubt.

    The margin, in probit units, is how surely the point walks when its parameters are shaken. The cost is warped,
    and standardised over the simulator's walks. A column that the table says nothing about is zero.

    Where walks are rare, the network invents some. `luck`, from 0 to 1, says how often its favourite rows fell.
    The doubt is `luck` off the table, 0 at a row that was seen to walk, and twice `luck` at one that fell.
    """

    def __init__(self, space: SearchSpace, table: SimulationTable, design: Design = DESIGN) -> None:
        succeeded = ~table.ranking.fell
        self.success_share = float(succeeded.mean())
        self.knows_falls = 0 < self.success_share < 1
        self.knows_cost = table.cost is not None and succeeded.sum() > 1 and bool(np.ptp(table.cost[succeeded]) > 0)
        cost = np.full(len(table), np.nan)
        if self.knows_cost and table.cost is not None:
            low, high = np.quantile(table.cost[succeeded], [0.001, 0.99])
            cost[succeeded] = Warp(np.clip(table.cost[succeeded], low, high), COST_BEND).targets
        gait = _gait(table, succeeded)
        self.knows_gait = bool(np.nan_to_num(gait).any())
        targets = np.column_stack([succeeded, cost, gait, _components(table, succeeded)])
        self.width = targets.shape[1]

        position = coordinates(space, table.points)
        recipe = (RECIPE, SHAKE, space.dimensions)
        learnt = learn_once(table, "emulator", recipe, targets, lambda: _learn(position, targets))
        self._network, self._figures = Network(learnt), learnt.figures
        self.relevance: Array = learnt.arrays["relevance"]

        outputs = self._outputs(learnt.arrays["row_outputs"].astype(float))
        count = min(FAVOURITES, succeeded.sum() // 4 + 1)
        favourites = np.argsort(-outputs[:, 0] - outputs[:, 2], kind="stable")[:count]
        fallen = float(np.mean(~succeeded[favourites])) * (self.knows_falls and design.luck)
        self.luck = min(fallen / FALLS_OF_PURE_LUCK, 1.0)
        self._doubt = RowValues(position, np.where(succeeded, 0.0, 2 * self.luck), elsewhere=self.luck)
        self.row_outputs: Array = np.column_stack([outputs, self._doubt(position)])

    def __call__(self, position: Array) -> Array:
        return np.column_stack([self._outputs(self._network(position)), self._doubt(position)])

    def _outputs(self, raw: Array) -> Array:
        margin = (raw[:, 0] - self._figures["logit_offset"]) * self._figures["margin_scale"]
        raw[:, 0] = self.knows_falls * WIDEST_MARGIN * np.tanh(margin / WIDEST_MARGIN)
        raw[:, 1] *= self.knows_cost
        raw[:, 2] *= self.knows_gait
        raw[:, 1:] = FURTHEST * np.tanh(raw[:, 1:] / FURTHEST)
        return raw


def _gait(table: SimulationTable, succeeded: Mask) -> Array:
    """Standardised over the walks. A fall counts as no better than the worst of them."""
    if table.steadiness is None or succeeded.sum() < 2:
        return np.full(len(table), np.nan)
    scores = columns(table, (table.steadiness,))
    standard = Standardiser(scores[succeeded])(scores)[:, 0]
    return np.where(succeeded, standard, np.minimum(standard, np.quantile(standard[succeeded], 0.05)))


def _components(table: SimulationTable, succeeded: Mask) -> Array:
    """How the walks differ: the leading principal components of their features, each with variance 1."""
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
    from torch.nn import functional  # a cached emulator needs no torch

    from bo_tuner.optimize.networks.trainer import Schedule, train

    def loss(outputs: Any, wanted: Any) -> Any:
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
    # A logit is 1.7 probits. Where the simulator is never in doubt, its surest walkers set the scale.
    figures = {"logit_offset": offset, "margin_scale": 1 / max(1.7, deep / 3)}
    relevance = _relevance(network, position[np.argsort(~succeeded, kind="stable")[:PROBES]])
    return Learnt(arrays | {"row_outputs": outputs.astype(np.float32), "relevance": relevance}, figures)


def _repeats_of_successes(succeeded: Mask) -> int:
    wanted = LEAST_SHARE_OF_SUCCESSES / (1 - LEAST_SHARE_OF_SUCCESSES) * (~succeeded).sum() / max(succeeded.sum(), 1)
    return int(np.clip(wanted, 1, 20))


def _relevance(network: Network, probes: Array) -> Array:
    """How much each coordinate decides who walks, with a mean square of 1. None is ruled out."""
    base = network(probes)[:, 0]
    effects = np.array([np.mean((network(probes + step)[:, 0] - base) ** 2) for step in 0.05 * np.eye(probes.shape[1])])
    return np.asarray(np.sqrt(0.25 + 0.75 * (effects + 1e-12) / (effects + 1e-12).mean()))
