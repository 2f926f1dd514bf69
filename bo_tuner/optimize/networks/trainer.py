"""Trains a fully connected network with torch, on a GPU if there is one."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from bo_tuner.core import Array, Indices
from bo_tuner.optimize import UNIT_VARIANCE, one_thread
from bo_tuner.system import progress_bar

BATCH = 256
HELD_OUT_SHARE = 0.1
MOST_HELD_OUT = 10_000


@dataclass(frozen=True)
class Schedule:
    """A network's hidden layers, and how it is trained."""

    hidden: tuple[int, ...]
    steps: int
    rate: float
    decay: float = 0.0
    shake: float = 0.0  # noise on the inputs, as a share of their range
    sparsity: float = 0.0  # a penalty on each input's weights, so that inputs without effect drop out


def split(count: int) -> tuple[Indices, Indices]:
    """The rows to train on, and those to hold out."""
    rows = np.random.default_rng(0).permutation(count)
    held_out = max(min(int(count * HELD_OUT_SHARE), MOST_HELD_OUT), 1)
    return rows[held_out:] if count > 1 else rows, rows[:held_out]


def train(
    label: str,
    inputs: Array,
    targets: Array,
    rows: Indices,
    loss: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
    schedule: Schedule,
) -> dict[str, Array]:
    """The weights and biases, for `Network`. A row that `rows` lists twice is drawn twice as often.

    Its random numbers are its own, so it repeats and leaves torch's global generator alone.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    rng, noise = np.random.default_rng(0), torch.Generator(device).manual_seed(0)

    def tensor(values: Array) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=device)

    with one_thread(), torch.enable_grad(), progress_bar(label, schedule.steps) as advance:
        sizes = list(itertools.pairwise([inputs.shape[1], *schedule.hidden, targets.shape[1]]))
        weights = [tensor(rng.uniform(-1, 1, size) / np.sqrt(size[0])).requires_grad_() for size in sizes]
        biases = [tensor(rng.uniform(-1, 1, size[1]) / np.sqrt(size[0])).requires_grad_() for size in sizes]
        x, y = tensor(inputs) * UNIT_VARIANCE, tensor(targets)
        optimiser = torch.optim.AdamW(weights + biases, weight_decay=schedule.decay, fused=True)
        for step in range(schedule.steps):
            batch = torch.as_tensor(rows[rng.integers(len(rows), size=BATCH)], device=device)
            shaken = x[batch]
            if schedule.shake:
                shaken += schedule.shake * UNIT_VARIANCE * torch.randn(shaken.shape, generator=noise, device=device)
            value = loss(_forward(shaken, weights, biases), y[batch])
            if schedule.sparsity:
                value = value + schedule.sparsity * weights[0].norm(dim=1).sum()
            done = (step + 0.5) / schedule.steps
            optimiser.param_groups[0]["lr"] = schedule.rate * min(done / 0.05, (1 - done) / 0.95)
            optimiser.zero_grad()
            value.backward()
            optimiser.step()
            advance(1)
    arrays = {
        f"{kind}_{index}": layer.detach().cpu().numpy()
        for kind, layers in (("weight", weights), ("bias", biases))
        for index, layer in enumerate(layers)
    }
    return arrays | {"weight_0": arrays["weight_0"] * np.float32(UNIT_VARIANCE)}


def _forward(values: torch.Tensor, weights: Sequence[torch.Tensor], biases: Sequence[torch.Tensor]) -> torch.Tensor:
    for index, (weight, bias) in enumerate(zip(weights, biases, strict=True)):
        values = torch.addmm(bias, values.relu() if index else values, weight)
    return values
