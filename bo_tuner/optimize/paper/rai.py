"""What Rai's strategies share (appendix A): one GP over walks and falls alike, and expected improvement."""

import numpy as np
import torch
from botorch.acquisition import LogExpectedImprovement
from gpytorch.kernels import Kernel
from torch import Tensor

from bo_tuner.optimize.models.neighbourhood import modelled
from bo_tuner.optimize.paper.dense_gp import DenseGp
from bo_tuner.optimize.search import mutate
from bo_tuner.optimize.situation import Situation
from bo_tuner.spec.trace import Array

RANDOM_STARTS = 512
NEARBY_STARTS = 128


def paper_model(kernel: Kernel, inputs: Tensor, costs: Array, walked: bool) -> DenseGp:
    """The hyperparameters are learnt only once something has walked."""
    model = DenseGp(kernel, inputs, costs)
    if walked and len(costs) > 1:
        model.fit()
    return model


def expected_improvement(model: DenseGp, inputs: Tensor, best: float | Array) -> Array:
    """Its logarithm, which has the same maximum and does not round to zero. `best` may differ by candidate."""
    threshold = torch.as_tensor(best, dtype=torch.float64).reshape(-1, 1)
    acquisition = LogExpectedImprovement(model, threshold, maximize=False)
    return np.asarray(acquisition(inputs.unsqueeze(-2)))


def starts(situation: Situation) -> Array:
    """Where a search of the whole box begins."""
    trials = modelled(situation.trials)
    nearby = mutate(situation, trials.points[np.argsort(trials.penalised)[:3]], 0.05, NEARBY_STARTS)
    return np.vstack([situation.random_points(RANDOM_STARTS), nearby])
