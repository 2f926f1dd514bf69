"""Our Gaussian process and kernels against GPyTorch's and BoTorch's own, sampling, and finite differences."""

import numpy as np
import pytest
import torch
from botorch.acquisition.analytic import _log_ei_helper
from botorch.models import SingleTaskGP
from gpytorch import kernels, likelihoods, means
from gpytorch.mlls import ExactMarginalLogLikelihood
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import Bounds
from scipy.special import ndtr
from support import toy_plant

from bo_tuner.core import Ranking
from bo_tuner.optimize.acquisition_search import log_expected_improvement
from bo_tuner.optimize.baselines.paper_gp import PaperGp, log_lengths
from bo_tuner.optimize.gp import CostModel, GaussianProcess, ModelInputs, fit
from bo_tuner.optimize.gp.covariance import KernelSum, Linear, LogNormal, Matern
from bo_tuner.optimize.gp.expectation_propagation import propagate
from bo_tuner.optimize.networks.emulator import Emulator
from bo_tuner.optimize.warp import Warp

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


def test_the_process_and_its_kernels_are_gpytorchs():
    matern, departures = Matern(slice(0, 3), LogNormal(1.3), LogNormal(0.6, 2.0), departure=1.0), [0.3, -0.2, 0.5]
    matern.rates.raw[:] = torch.tensor([0.1, *departures], dtype=torch.float64)
    kernel = KernelSum(matern, Linear(3, [(slice(0, 2), LogNormal(0.5))]))
    ours = GaussianProcess(kernel, X, Y, np.full(15, 0.02))
    linear = kernels.LinearKernel(active_dims=[0, 1]).double()
    linear.variance = torch.tensor(0.5, dtype=torch.float64)
    lengths = 0.6 * np.exp(0.2 + np.array(departures))
    stock = stock_model(scaled(kernels.MaternKernel(2.5, ard_num_dims=3), lengths, 1.3) + linear, Y, 0.02)
    evidence = ExactMarginalLogLikelihood(stock.likelihood, stock)(stock(*stock.train_inputs), stock.train_targets)
    assert ours.negative_log_evidence().item() / 15 + np.log(2 * np.pi) / 2 == pytest.approx(-evidence.item())
    theirs = stock.posterior(torch.tensor(NEW))
    np.testing.assert_allclose(
        ours.predict(NEW), [theirs.mean.detach()[:, 0], theirs.variance.detach()[:, 0]], atol=1e-6
    )
    without_first = GaussianProcess(kernel, X[1:], Y[1:], np.full(14, 0.02))
    assert ours.leave_one_out()[0][0] == pytest.approx(Y[0] - without_first.predict(X[:1])[0][0])
    np.testing.assert_allclose(without_first.given(X[:1], Y[:1], np.full(1, 0.02)).predict(NEW), ours.predict(NEW))


def test_a_batch_of_processes_equals_each_alone():
    def process(variance, targets, noise):
        matern = Matern(slice(0, 3), LogNormal(variance), LogNormal(0.6))
        return GaussianProcess(KernelSum(matern, Linear(3, [(slice(1, 3), LogNormal(variance))])), X, targets, noise)

    variances, targets, noise = np.array([0.5, 3.0]), np.array([Y, Y**2]), np.outer([0.1, 0.2], np.ones(15))
    alone = [process(*each).predict(NEW) for each in zip(variances, targets, noise, strict=True)]
    np.testing.assert_allclose(process(variances, targets, noise).predict(NEW), np.swapaxes(alone, 0, 1))


def test_a_repeated_point_without_noise_can_still_be_conditioned_on():
    process = GaussianProcess(Matern(slice(0, 3), LogNormal(1.0), LogNormal(1.0)), X[[0] * 5], Y[[0] * 5], np.zeros(5))
    assert process.predict(X[:1])[0] == pytest.approx(Y[:1], abs=1e-4)


def test_the_papers_model_is_single_task_gp():
    ours = PaperGp(kernels.RBFKernel(ard_num_dims=3, **log_lengths()), torch.tensor(X), Y, fitted=False)
    theirs = stock_model(scaled(kernels.RBFKernel(ard_num_dims=3), np.ones(3), 1.0), Y, 0.01)
    batch = torch.tensor(NEW[:, None])
    for part in ("mean", "variance"):
        wanted = getattr(theirs.posterior(batch), part).detach()
        np.testing.assert_allclose(getattr(ours.posterior(batch), part), wanted, atol=1e-8)


@pytest.mark.parametrize("raw", [0.4, -4.5], ids=["usual", "at the bounds"])
def test_the_cost_models_gradient_matches_finite_differences(raw):
    inputs = ModelInputs(toy_plant.cube(3), Emulator(toy_plant.cube(3), toy_plant.table(3)))
    model = CostModel(inputs, inputs(X), np.exp(2 * Y))
    for parameter in model.parameters:
        parameter.fill_(raw).requires_grad_(True)
    loss = model.loss_of_first(15)
    assert torch.autograd.gradcheck(lambda *_: loss(), model.parameters, eps=1e-5, atol=1e-3, rtol=1e-3)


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
    warp, bend = Warp(unit * (Y + offset)), torch.tensor(bend, dtype=torch.float64)
    targets = warp.bend(bend)[0].numpy()
    np.testing.assert_allclose(targets, Warp(Y).bend(bend)[0], atol=1e-6)
    np.testing.assert_allclose(warp.costs(targets) / unit, Y + offset, atol=1e-8)


@given(st.lists(st.tuples(st.floats(-1e6, 1e6), st.sampled_from(["walk", "fall", "no cost"])), min_size=1))
def test_every_fall_ranks_behind_every_walk(trials):
    costs = np.array([np.nan if kind == "no cost" else round(cost, 3) for cost, kind in trials])
    fell = np.array([kind != "walk" for _, kind in trials])
    numbers = Ranking(costs, fell, np.zeros_like(fell)).penalised
    np.testing.assert_array_equal(numbers[~fell], costs[~fell])
    assert np.isfinite(numbers).all()
    assert numbers[fell].min(initial=np.inf) > numbers[~fell].max(initial=-np.inf)


@pytest.mark.parametrize(("count", "wanted"), [(7, 6.0), (50, 0.0)])
def test_a_failed_fit_goes_on_with_the_hyperparameters_of_the_trial_before(count, wanted):
    value = torch.zeros(1, dtype=torch.float64)

    def loss_of_first(used):
        return lambda: (value.sum() - used) ** 2 * (np.nan if used >= 7 else 1.0)

    fit([value], loss_of_first, count, Bounds(-9, 9), 20, prior=False)
    assert value.item() == pytest.approx(wanted, abs=0.01)
