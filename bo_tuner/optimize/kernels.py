"""The simulation-informed kernels of Rai et al. (2019), as GPyTorch modules for any GPyTorch or BoTorch model.

    kernel = FeatureKernel(TableFeatures(points, gait_scores), features=1)
    model = SingleTaskGP(train_x, train_y, covar_module=ScaleKernel(kernel))

A transform is any function from points `... x n x d` to features `... x n x k`.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import torch
from gpytorch.kernels import Kernel, RBFKernel
from numpy.typing import ArrayLike
from torch import Tensor

from bo_tuner.optimize.gp import GaussianProcess

Transform = Callable[[Tensor], Tensor]
Adjustment = Literal["append", "subtract"]

DISTANCES_AT_ONCE = 4_000_000


class FeatureKernel(Kernel):
    """Eq. 1 and 3: a squared-exponential kernel on `transform(x)`, with a length scale per feature."""

    def __init__(self, transform: Transform, features: int, **options: Any) -> None:
        super().__init__()
        self.transform = transform
        self.base_kernel = RBFKernel(ard_num_dims=features, **options)

    def embed(self, x: Tensor, simulated: Tensor | None = None) -> Tensor:
        """The inputs of `base_kernel`. Give `simulated` where `transform(x)` is known already."""
        return self.transform(x) if simulated is None else simulated

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **options: Any) -> Tensor:
        return self.base_kernel.forward(self.embed(x1), self.embed(x2), diag=diag, **options)


class AdjustedKernel(FeatureKernel):
    """Takes in `mismatch(x)`, the expected excess of the simulated features over the robot's.

    `append` makes it further inputs (eq. 4). `subtract` corrects the features by it (section 3.2.1).
    """

    def __init__(
        self, transform: Transform, mismatch: Transform, features: int, how: Adjustment = "append", **options: Any
    ) -> None:
        super().__init__(transform, 2 * features if how == "append" else features, **options)
        self.mismatch, self.how = mismatch, how

    def embed(self, x: Tensor, simulated: Tensor | None = None) -> Tensor:
        features, mismatch = super().embed(x, simulated), self.mismatch(x)
        return torch.cat([features, mismatch], dim=-1) if self.how == "append" else features - mismatch


class Mismatch(torch.nn.Module):
    """The posterior mean of a zero-mean GP with a squared-exponential kernel of variance 1 (section 3.2).

    `differences`, `n x k`, are the simulated features less the robot's at the `n x d` points.
    """

    def __init__(self, points: Tensor, differences: Tensor, length: float = 1.0, noise: float = 0.01) -> None:
        super().__init__()
        self.kernel = RBFKernel().to(points).requires_grad_(False)
        self.kernel.lengthscale = points.new_tensor(length)
        process = GaussianProcess(self.kernel, points, differences.T, points.new_full([len(points)], noise))
        self.register_buffer("points", points)
        self.register_buffer("weights", process.weights.T)

    def forward(self, x: Tensor) -> Tensor:
        """From `... x n x d` to `... x n x k`."""
        return self.kernel.forward(x, self.points) @ self.weights


class TableFeatures(torch.nn.Module):
    """The features of the nearest simulated point. They have no gradient, so choose among the table's rows.

    `points` is `rows x d`, and `features` is `rows` or `rows x k`.
    """

    def __init__(self, points: ArrayLike, features: ArrayLike) -> None:
        super().__init__()
        self.register_buffer("points", torch.as_tensor(points, dtype=torch.float64))
        self.register_buffer("features", torch.as_tensor(features, dtype=torch.float64).reshape(len(self.points), -1))

    def forward(self, x: Tensor) -> Tensor:
        flat = x.detach().reshape(-1, x.shape[-1]).to(self.points)
        squares = torch.linalg.vector_norm(self.points, dim=1).square()
        chunks = flat.split(DISTANCES_AT_ONCE // len(self.points) + 1)
        rows = torch.cat([(squares - 2 * chunk @ self.points.T).argmin(dim=1) for chunk in chunks])
        return self.features[rows].reshape(*x.shape[:-1], self.features.shape[1]).to(x)


class NetworkFeatures(torch.nn.Module):
    """A trained network's outputs: ReLU layers, each an `inputs x outputs` weight and a bias. It is not trained on."""

    def __init__(self, layers: Sequence[tuple[ArrayLike, ArrayLike]], centre: float = 0.5) -> None:
        super().__init__()
        self.depth, self.centre = len(layers), centre
        for index, (weight, bias) in enumerate(layers):
            self.register_buffer(f"weight_{index}", torch.as_tensor(weight))
            self.register_buffer(f"bias_{index}", torch.as_tensor(bias))

    def forward(self, x: Tensor) -> Tensor:
        values = (x - self.centre).to(self.weight_0)
        for index in range(self.depth):
            weight, bias = self.get_buffer(f"weight_{index}"), self.get_buffer(f"bias_{index}")
            values = (values.relu() if index else values) @ weight + bias
        return values.to(x)
