"""The one Gaussian process: exact, on any GPyTorch kernel, and differentiable.

It factorises a dense matrix itself, since on a few dozen trials `ExactGP` spends its time on lazy tensors.
"""

import torch
from gpytorch.kernels import Kernel
from torch import Tensor

from bo_tuner.core import Array

JITTERS = (1e-8, 1e-5, 1e-2, 1.0)  # shares of each variance, tried in turn where a factorisation fails


class GaussianProcess:
    """Conditioned on `targets` at `inputs`, with a prior mean of zero (Rasmussen and Williams, algorithm 2.1).

    `inputs` is (points, columns). `targets` and the variances `noise` are (..., points): the leading dimensions, and
    those of the kernel, make a batch of processes.
    """

    def __init__(self, kernel: Kernel, inputs: Tensor | Array, targets: Tensor | Array, noise: Tensor | Array) -> None:
        self.kernel = kernel
        self.inputs, self.targets, self.noise = map(torch.as_tensor, (inputs, targets, noise))
        gram = kernel.forward(self.inputs, self.inputs) + torch.diag_embed(self.noise)
        self._factor, failed = torch.linalg.cholesky_ex(gram)
        for jitter in JITTERS:
            if not failed.any():
                break
            self._factor, failed = torch.linalg.cholesky_ex(gram + jitter * torch.diag_embed(gram.diagonal(0, -2, -1)))
        self._whitened = self._whiten(self.targets.unsqueeze(-1))

    def negative_log_evidence(self) -> Tensor:
        """Less its constant, which is points / 2 * log(2 pi)."""
        whitened = self._whitened.squeeze(-1)
        return torch.addcmul(self._factor.diagonal(0, -2, -1).log(), whitened, whitened, value=0.5).sum()

    @property
    def weights(self) -> Tensor:
        """(..., points): the posterior mean at x is their product with kernel(x, inputs)."""
        return torch.linalg.solve_triangular(self._factor.mT, self._whitened, upper=True).squeeze(-1)

    @torch.inference_mode()
    def predict(self, inputs: Tensor | Array) -> tuple[Array, Array]:
        """The function's mean and variance, without noise, each (..., len(inputs))."""
        inputs = torch.as_tensor(inputs)
        whitened = self._whiten(self.kernel.forward(self.inputs, inputs))
        variance = self.kernel.forward(inputs, inputs, diag=True) - whitened.square().sum(-2)
        return (self._whitened.mT @ whitened).squeeze(-2).numpy(), variance.clamp(min=1e-12).numpy()

    @torch.inference_mode()
    def leave_one_out(self) -> tuple[Array, Array]:
        """Each target's error and its variance, when it is predicted from all the others (their eq. 5.12)."""
        variance = 1 / torch.cholesky_inverse(self._factor).diagonal(0, -2, -1)
        return (self.weights * variance).numpy(), variance.numpy()

    @torch.inference_mode()
    def leaning(self, column: int) -> float:
        """By how many deviations the targets rise with a column that the kernel ignores: a score test."""
        whitened = self._whiten(self.inputs[:, [column]])
        return (self._whitened.mT @ whitened / whitened.norm().clamp(min=1e-12)).item()

    @torch.inference_mode()
    def slope(self, column: int, variance: float) -> tuple[float, float]:
        """The mean and the variance of the weight on a column that the kernel is linear in, with this `variance`."""
        whitened = variance * self._whiten(self.inputs[:, [column]])
        return (self._whitened.mT @ whitened).item(), max(variance - whitened.square().sum().item(), 1e-12)

    def given(self, inputs: Tensor | Array, targets: Array, noise: Array) -> "GaussianProcess":
        """With these further observations."""
        pairs = zip((self.inputs, self.targets, self.noise), (inputs, targets, noise), strict=True)
        return GaussianProcess(self.kernel, *(torch.cat([old, torch.as_tensor(new)]) for old, new in pairs))

    def _whiten(self, columns: Tensor) -> Tensor:
        return torch.linalg.solve_triangular(self._factor, columns, upper=False)
