"""The kernels against their equations in Rai et al. (2019), computed here with loops."""

import numpy as np
import pytest
import torch
from botorch.acquisition import LogExpectedImprovement
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from gpytorch.kernels import ScaleKernel
from gpytorch.mlls import ExactMarginalLogLikelihood
from support import toy_plant

from bo_tuner.optimize.kernels import AdjustedKernel, FeatureKernel, Mismatch, NetworkFeatures, TableFeatures
from bo_tuner.optimize.networks.trajectory import TrajectoryNetwork

RNG = np.random.default_rng(0)
ROWS, FEATURES = RNG.random((12, 3)), RNG.normal(size=(12, 2))
TRIED, DIFFERENCES = RNG.random((4, 3)), RNG.normal(size=(4, 2))
LOOKUP = TableFeatures(ROWS, FEATURES)
MISMATCH = Mismatch(torch.tensor(TRIED), torch.tensor(DIFFERENCES), length=0.5, noise=0.01)


def squared_exponential(left, right, lengths):
    inverse = np.diag(np.asarray(lengths, dtype=float) ** -2)
    return np.array([[np.exp(-0.5 * (a - b) @ inverse @ (a - b)) for b in right] for a in left])


def expected_mismatch(points):
    gram = squared_exponential(TRIED, TRIED, [0.5] * 3) + 0.01 * np.eye(4)
    return squared_exponential(points, TRIED, [0.5] * 3) @ np.linalg.inv(gram) @ DIFFERENCES


def gram_of(kernel, lengths):
    kernel.double().base_kernel.lengthscale = torch.tensor(lengths, dtype=torch.float64)
    return kernel(torch.tensor(ROWS[:5]), torch.tensor(ROWS)).to_dense().detach().numpy()


def test_the_feature_kernel_is_equation_1():
    wanted = squared_exponential(FEATURES[:5], FEATURES, [0.7, 2.0])
    np.testing.assert_allclose(gram_of(FeatureKernel(LOOKUP, 2), [0.7, 2.0]), wanted, atol=1e-12)


def test_the_network_kernel_is_equation_3():
    layers = [(RNG.normal(size=(3, 6)), RNG.normal(size=6)), (RNG.normal(size=(6, 2)), RNG.normal(size=2))]
    outputs = np.maximum((ROWS - 0.5) @ layers[0][0] + layers[0][1], 0) @ layers[1][0] + layers[1][1]
    wanted = squared_exponential(outputs[:5], outputs, [0.7, 2.0])
    np.testing.assert_allclose(gram_of(FeatureKernel(NetworkFeatures(layers), 2), [0.7, 2.0]), wanted, atol=1e-12)


def test_the_appending_kernel_is_equation_4():
    stacked, lengths = np.hstack([FEATURES, expected_mismatch(ROWS)]), [0.7, 2.0, 1.5, 0.9]
    wanted = squared_exponential(stacked[:5], stacked, lengths)
    np.testing.assert_allclose(gram_of(AdjustedKernel(LOOKUP, MISMATCH, 2, "append"), lengths), wanted, atol=1e-10)


def test_the_subtracting_kernel_is_the_expansion_in_section_3_2_1():
    mismatch, lengths = expected_mismatch(ROWS), np.array([0.7, 2.0])
    stacked = np.hstack([FEATURES, mismatch])
    cross = ((FEATURES[:5, None] - FEATURES) * (mismatch[:5, None] - mismatch) / lengths**2).sum(-1)
    wanted = np.exp(cross) * squared_exponential(stacked[:5], stacked, [*lengths, *lengths])
    found = gram_of(AdjustedKernel(LOOKUP, MISMATCH, 2, "subtract"), lengths.tolist())
    np.testing.assert_allclose(found, wanted, atol=1e-10)


def test_a_point_between_rows_takes_the_nearest_rows_features():
    np.testing.assert_array_equal(LOOKUP(torch.tensor(ROWS[None, [7, 2]] + 1e-3)), FEATURES[None, [7, 2]])


@pytest.mark.filterwarnings("ignore")
def test_a_botorch_user_can_fit_and_differentiate_the_trained_kernel():
    table = toy_plant.table(2)
    trained = TrajectoryNetwork(toy_plant.cube(2), table)
    features, x = NetworkFeatures(trained.network.layers), torch.tensor(table.points[:30])
    np.testing.assert_allclose(features(x), trained.network(table.points[:30] - 0.5), atol=1e-4)
    model = SingleTaskGP(x, -torch.tensor(table.cost[:30, None]), covar_module=ScaleKernel(FeatureKernel(features, 2)))
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    candidates = torch.tensor([[toy_plant.CENTRE], [(0.9, 0.1)]], dtype=torch.float64, requires_grad=True)
    walker, faller = LogExpectedImprovement(model, best_f=-2.0)(candidates)
    assert walker > faller
    assert torch.autograd.grad(walker, candidates)[0].abs().sum() > 0
