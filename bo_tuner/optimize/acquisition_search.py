"""Log expected improvement, and the search for an acquisition's maximum: candidates, mutations, then gradient steps."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import erfcx, ndtr

from bo_tuner.core import Array
from bo_tuner.optimize.proposal_context import ProposalContext

Score = Callable[[Array], Array]

MUTATION_SIZES = (0.1, 0.03)  # shares of the box
MUTANTS = 128
PARENTS = 8
MUTATED_PARAMETERS = 8  # on average; changing all of many at once rarely helps
CLIMBERS = 2
CLIMBING_STEPS = 20
DIFFERENCE = 1e-6


def log_expected_improvement(mean: Array, deviation: Array, best: float) -> Array:
    """Of a cost, below `best`. It is stable far into the tail (Ament et al. 2023), and quicker than BoTorch's."""
    z = (best - mean) / deviation
    near, far = np.maximum(z, -1.0), np.clip(-z, 1.0, 1e3)
    body = np.log(near * ndtr(near) + np.exp(-near * near / 2) / np.sqrt(2 * np.pi))
    tail = np.log1p(-far * np.sqrt(np.pi / 2) * erfcx(far / np.sqrt(2))) - z * z / 2 - np.log(2 * np.pi) / 2
    return np.asarray(np.log(deviation) + np.where(z > -1, body, tail))


def search(
    score: Score, context: ProposalContext, starts: Array, box: tuple[Array, Array] | None = None, climb: bool = True
) -> tuple[Array, Array]:
    """Allowed points and their scores, among them the best that could be found within `box`."""
    if (listed := context.every_point()) is not None:
        return listed, score(listed)
    low, high = box or (context.low, context.high)
    points = context.allowed(np.clip(starts, low, high))
    scores = score(points)
    widths = context.stretch(high) - context.stretch(low)
    for size in MUTATION_SIZES:
        parents = points[np.argsort(-scores)[:PARENTS]]
        mutants = context.allowed(np.clip(mutate(context, parents, size * widths, MUTANTS), low, high))
        points, scores = np.vstack([points, mutants]), np.concatenate([scores, score(mutants)])
    if climb:
        peaks = context.allowed(_climb(score, context, points[np.argsort(-scores)[:CLIMBERS]], low, high))
        points, scores = np.vstack([points, peaks]), np.concatenate([scores, score(peaks)])
    return points, scores


def mutate(context: ProposalContext, parents: Array, size: Array | float, count: int) -> Array:
    """Random steps of about `size`, stretched. Now and then a grid's value moves by one, or a category changes."""
    rng, width = context.rng, parents.shape[1]
    mutants = context.stretch(parents)[np.arange(count) % len(parents)]
    changed = rng.random((count, width)) < MUTATED_PARAMETERS / width
    mutants = context.stretch.inverse(mutants + changed * size * rng.standard_normal((count, width)))
    for column, dimension in enumerate(context.space.dimensions):
        if dimension.spacing:
            moved = rng.random(count) < min(0.5, 1.5 / width)
            neighbours = dimension.moved(mutants[:, column], rng.choice([-1, 1], count))
            mutants[moved, column] = (rng.random(count) if dimension.is_categorical else neighbours)[moved]
    return mutants


def _climb(score: Score, context: ProposalContext, starts: Array, low: Array, high: Array) -> Array:
    """L-BFGS on the continuous parameters. At these sizes a batch of differences costs about one evaluation."""
    free = np.flatnonzero([not dimension.spacing for dimension in context.space.dimensions] & (high > low))
    if not len(free):
        return starts
    # In units of a tenth of the box, since the first step of L-BFGS has length 1.
    unit = 0.1 * (high - low)[free]
    offsets = np.zeros((len(free) + 1, starts.shape[1]))
    offsets[np.arange(1, len(free) + 1), free] = 10 * DIFFERENCE * unit

    def placed(flat: Array) -> Array:
        points = starts.copy()
        points[:, free] = low[free] + flat.reshape(len(starts), -1) * unit
        return points

    def loss(flat: Array) -> tuple[float, Array]:
        values = score((placed(flat)[:, None] + offsets).reshape(-1, starts.shape[1])).reshape(len(starts), -1)
        if not np.isfinite(values).all():
            return 1e300, np.zeros_like(flat)
        return -values[:, 0].sum(), -(values[:, 1:] - values[:, :1]).ravel() / (10 * DIFFERENCE)

    first = ((starts - low)[:, free] / unit).ravel()
    options = {"maxiter": CLIMBING_STEPS, "maxfun": CLIMBING_STEPS, "ftol": 1e-4}
    bounds = Bounds(np.zeros(len(first)), np.full(len(first), 10.0))
    return placed(minimize(loss, first, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x)
