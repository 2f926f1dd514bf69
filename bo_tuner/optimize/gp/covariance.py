"""GPyTorch kernels whose raw parameters are standard normal a priori, so that zeros give each prior's median.

At our sizes the time goes to the number of tensor operations. GPyTorch's own `MaternKernel`, `LinearKernel`,
`ScaleKernel` and `AdditiveKernel` take several times as many, so these stand in for them, and tests hold them equal.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from gpytorch.kernels import Kernel
from torch import Tensor


class LogNormal(NamedTuple):
    """A positive hyperparameter's prior. With no spread it is fixed."""

    median: Any  # a number; or an array: a length for each column, or a fixed variance for each process of a batch
    spread: float = 0.0  # the standard deviation of its logarithm


class Positives(torch.nn.Module):
    """Called, it gives medians * exp(spreads @ raw), where `spreads` is (values, raw parameters)."""

    def __init__(self, medians: Any, spreads: Any) -> None:
        super().__init__()
        self._medians, self._spreads = (torch.tensor(np.array(given, float)) for given in (medians, spreads))
        self._logs, self._is_fixed = self._medians.log(), not np.any(spreads)
        if not self._is_fixed:
            self.raw = torch.nn.Parameter(self._spreads.new_zeros(self._spreads.shape[1]), requires_grad=False)

    def __call__(self) -> Tensor:
        return self._medians if self._is_fixed else torch.addmv(self._logs, self._spreads, self.raw).exp()


class Matern(Kernel):
    """Matern 5/2 on some columns. Their length scales share one factor, and each has its own `departure` from it."""

    def __init__(self, columns: slice, variance: LogNormal, length: LogNormal, departure: float = 0.0) -> None:
        super().__init__()
        self._columns, width = columns, columns.stop - columns.start
        self.variance = Positives(np.array(variance.median)[..., None], [[variance.spread]])
        spreads = np.column_stack([np.full(width, length.spread), departure * np.eye(width)])
        self.rates = Positives(np.sqrt(5) / length.median * np.ones(width), -spreads)  # sqrt(5) / length

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **_: Any) -> Tensor:
        variance = self.variance()
        if diag:
            return variance.expand(*variance.shape[:-1], len(x1))
        rates = self.rates()
        scaled = x1[:, self._columns] * rates
        r = torch.cdist(scaled, scaled if x2 is x1 else x2[:, self._columns] * rates)
        return variance.unsqueeze(-1) * (torch.addcmul(r + 1, r, r, value=1 / 3) * (-r).exp())


class Linear(Kernel):
    """Random weights on groups of columns, with a variance for each group. Inputs have `width` columns in all."""

    def __init__(self, width: int, groups: Sequence[tuple[slice, LogNormal]]) -> None:
        super().__init__()
        medians, spreads = np.zeros((*np.shape(groups[0][1].median), width)), np.zeros((width, len(groups)))
        for index, (columns, variance) in enumerate(groups):
            medians[..., columns], spreads[columns, index] = np.array(variance.median)[..., None], variance.spread
        self.variances = Positives(medians, spreads)

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **_: Any) -> Tensor:
        return self.variances() @ (x1 * x2).T if diag else (x1 * self.variances().unsqueeze(-2)) @ x2.T


class WithinGroups(Kernel):
    """Another kernel between rows of one group, and zero between groups. The `columns` mark a row's group with a 1."""

    def __init__(self, kernel: Kernel, columns: slice) -> None:
        super().__init__()
        self.kernel, self._columns = kernel, columns

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **_: Any) -> Tensor:
        one, other = x1[:, self._columns], x2[:, self._columns]
        return self.kernel.forward(x1, x2, diag=diag) * ((one * other).sum(-1) if diag else one @ other.T)


class KernelSum(Kernel):
    """The sum of kernels, as one dense matrix."""

    def __init__(self, *kernels: Kernel) -> None:
        super().__init__()
        self.kernels = torch.nn.ModuleList(kernels)

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **_: Any) -> Tensor:
        first, *others = (kernel.forward(x1, x2, diag=diag) for kernel in self.kernels)
        return sum(others, first)
