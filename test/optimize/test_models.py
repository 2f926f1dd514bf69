"""Our dense models against GPyTorch, BoTorch, quadrature and finite differences."""

import numpy as np
import pytest
import torch
from bo_tuner.optimize.gp.posterior import Posterior
from botorch.acquisition.analytic import _log_ei_helper
from botorch.models import SingleTaskGP
from gpytorch import kernels, likelihoods, means
from gpytorch.mlls import ExactMarginalLogLikelihood
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import Bounds, approx_fprime
from scipy.special import ndtr
from support import toy_plant

from bo_tuner.core import Ranking
from bo_tuner.optimize.baselines.paper_gp import DenseGp, log_lengths
from bo_tuner.optimize.gp.acquisition import log_expected_improvement
from bo_tuner.optimize.gp.cost_model import CostModel
from bo_tuner.optimize.gp.covariance import Covariance, Linear, LogNormal, Matern
from bo_tuner.optimize.gp.expectation_propagation import propagate
from bo_tuner.optimize.gp.hyperparameters import fit
from bo_tuner.optimize.gp.inputs import ModelInputs
from bo_tuner.optimize.gp.warp import Warp
from bo_tuner.optimize.networks.emulator import Emulator

RNG = np.random.default_rng(0)
X, NEW = RNG.random((15, 3)), RNG.random((6, 3))
Y = np.sin(4 * X[:, 0]) + X[:, 1] ** 2 + 0.05 * RNG.normal(size=15)

pytestmark = pytest.mark.filterwarnings("ignore::botorch.exceptions.InputDataWarning")


def stock_model(kernel, targets, noise):
    likelihood = likelihoods.GaussianLikelihood().double()
    likelihood.noise = torch.tensor(noise, dtype=torch.float64)
    options = {"covar_module": kernel, "mean_module": means.ZeroMean(), "outcome_transform": None}
    return SingleTaskGP(torch.tensor(X), torch.tensor(targets[:, None]), likelihood=likelihood, **options)


def scaled(kernel, lengths, variance):
    kernel.double().lengthscale = torch.as_tensor(lengths)
    outer = kernels.ScaleKernel(kernel).double()
    outer.outputscale = torch.tensor(variance, dtype=torch.float64)
    return outer


def test_the_numpy_posterior_is_gpytorchs():
    matern = Matern(slice(0, 3), LogNormal(1.3), LogNormal(0.6), departure=1.0)
    values = np.array([0.0, 0.0, 0.3, -0.2, 0.5, 0.0])
    ours = Posterior(Covariance([matern, Linear(slice(0, 3), LogNormal(0.5))]), values, X, Y, np.full(15, 0.02))
    linear = kernels.LinearKernel().double()
    linear.variance = torch.tensor(0.5, dtype=torch.float64)
    kernel = scaled(kernels.MaternKernel(2.5, ard_num_dims=3), 0.6 * np.exp(values[2:5]), 1.3) + linear
    theirs = stock_model(kernel, Y, 0.02).posterior(torch.tensor(NEW))
    np.testing.assert_allclose(ours.at(NEW), [theirs.mean.detach()[:, 0], theirs.variance.detach()[:, 0]], atol=1e-6)
    without_first = Posterior(ours.covariance, values, X[1:], Y[1:], np.full(14, 0.02))
    assert ours.left_out()[0][0] == pytest.approx(Y[0] - without_first.at(X[:1])[0][0])


def test_the_dense_botorch_model_is_single_task_gp():
    ours = DenseGp(kernels.RBFKernel(ard_num_dims=3, **log_lengths()), torch.tensor(X), Y)
    values = np.log([1.0, 1.3, 0.02, 0.4, 0.7, 2.0])
    loss, gradient = ours.loss(15)(values)
    np.testing.assert_allclose(gradient, approx_fprime(values, lambda v: ours.loss(15)(v)[0]), atol=1e-5)
    stock = stock_model(scaled(kernels.RBFKernel(ard_num_dims=3), np.exp(values[3:]), 1.3), Y, 0.02)
    evidence = ExactMarginalLogLikelihood(stock.likelihood, stock)(stock(*stock.train_inputs), stock.train_targets)
    assert loss + np.log(2 * np.pi) / 2 == pytest.approx(-evidence.item())

    ours = DenseGp(kernels.RBFKernel(ard_num_dims=3, **log_lengths()), torch.tensor(X), Y)
    theirs = stock_model(scaled(kernels.RBFKernel(ard_num_dims=3), np.ones(3), 1.0), Y, 0.01)
    batch = torch.tensor(NEW[:, None])
    for part in ("mean", "variance"):
        wanted = getattr(theirs.posterior(batch), part).detach()
        np.testing.assert_allclose(getattr(ours.posterior(batch), part), wanted, atol=1e-8)


def test_the_cost_models_gradient_matches_finite_differences():
    inputs = ModelInputs(toy_plant.cube(3), Emulator(toy_plant.cube(3), toy_plant.table(3)))
    model = CostModel(inputs, inputs(X), np.exp(2 * Y))
    values, loss = 0.4 * RNG.normal(size=len(model.posterior.values) + 2), model.loss(15)
    np.testing.assert_allclose(loss(values)[1], approx_fprime(values, lambda v: loss(v)[0], 1e-6), atol=1e-3)


def test_expectation_propagation_agrees_with_sampling():
    gram = 4 * np.exp(-(np.subtract.outer(*[np.array([0.0, 0.4, 0.7, 1.5])] * 2) ** 2))
    prior, signs = np.array([0.5, 0.0, -1.0, 0.3]), np.array([1.0, 1.0, -1.0, 1.0])
    draws = RNG.multivariate_normal(np.zeros(4), gram, 200_000)
    weights = ndtr(signs * (draws + prior)).prod(axis=1)
    targets, noise, evidence = propagate(gram, prior, signs)
    assert evidence == pytest.approx(np.log(weights.mean()), abs=0.02)
    mean = gram @ np.linalg.solve(gram + np.diag(noise), targets)
    np.testing.assert_allclose(mean, weights @ draws / weights.sum(), atol=0.04)


def test_log_expected_improvement_is_botorchs_far_into_the_tail():
    z = np.array([-900.0, -40.0, -5.0, -1.0, -0.3, 0.0, 2.0, 50.0])
    wanted = _log_ei_helper(torch.tensor(z)).numpy() + np.log(2.0)
    np.testing.assert_allclose(log_expected_improvement(1 - 2 * z, np.full(8, 2.0), 1.0), wanted, rtol=1e-8)


@given(st.floats(1e-3, 1e3), st.floats(1e-9, 1e9), st.floats(-100, 100))
def test_the_warp_inverts_and_ignores_unit_and_offset(bend, unit, offset):
    costs = unit * (Y + offset)
    warp = Warp(costs, bend)
    np.testing.assert_allclose(warp.targets, Warp(Y, bend).targets, atol=1e-6)
    np.testing.assert_allclose(warp.costs(warp.targets) / unit, Y + offset, atol=1e-8)


@given(st.lists(st.tuples(st.floats(-1e6, 1e6), st.sampled_from(["walk", "fall", "no cost"])), min_size=1))
def test_every_fall_ranks_behind_every_walk(trials):
    costs = np.array([np.nan if kind == "no cost" else round(cost, 3) for cost, kind in trials])
    fell = np.array([kind != "walk" for _, kind in trials])
    numbers = Ranking(costs, fell).penalised
    np.testing.assert_array_equal(numbers[~fell], costs[~fell])
    assert np.isfinite(numbers).all()
    assert numbers[fell].min(initial=np.inf) > numbers[~fell].max(initial=-np.inf)


@pytest.mark.parametrize("failure", [np.linalg.LinAlgError, torch.linalg.LinAlgError, None])
def test_a_failed_fit_goes_on_with_the_hyperparameters_of_the_trial_before(failure):
    def loss_of_first(count):
        def loss(values):
            if count >= 7 and failure:
                raise failure("not positive definite")
            return np.nan if count >= 7 else float((values[0] - count) ** 2), 2 * (values - count)

        return loss

    assert fit(loss_of_first, 7, np.zeros(1), Bounds(-9, 9), 20) == pytest.approx([6.0], abs=0.01)
    assert fit(loss_of_first, 50, np.zeros(1), Bounds(-9, 9), 20) == [0.0]
